package config

import (
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
)

// A builder makes an action whose settings have been read.
type builder func() (hookonce.Action, error)

var actions = []struct {
	name string
	main string // The setting that a single value stands for.
	read func(*section, stepContext) builder
}{
	{name: "save", main: "to", read: readSave},
	{name: "forward", main: "url", read: readForward},
	{name: "exec", main: "command", read: readExec},
	{name: "email", main: "to", read: readEmail},
	{name: "context", main: "within", read: readContext},
	{name: "pull", main: "token", read: readPull},
}

func wantsEnvelope(in *section) bool { return in.get("input").oneOf("body", "envelope") == "envelope" }

// joined reads a list as its items with commas between them.
func (v value) joined() value {
	if v.kind == list {
		var texts []string
		for _, item := range v.each() {
			texts = append(texts, item.literal())
		}
		v.node = &node{kind: scalar, text: strings.Join(texts, ", "), line: v.line}
	}
	return v
}

// template reads a template, and checks that the steps it names come earlier. If its
// output decides where something goes, steers says what it is, such as "a path".
func (v value) template(ctx stepContext, steers string) string {
	text := v.string()
	v.mayHoldSecrets()
	for _, field := range render.Fields(text) {
		switch {
		case field[0] == "Steps" && len(field) > 1 && !slices.Contains(ctx.earlier, field[1]):
			v.fail("the template in %s names step %q, and the steps before this one are %q",
				v.name, field[1], ctx.earlier)
		case field[0] == "Labels" && steers != "":
			v.warn("%s makes %s of a label, which the signature does not cover: "+
				"whoever can repeat a delivery can choose it", v.name, steers)
		}
	}
	return text
}
