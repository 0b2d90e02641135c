package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/match"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
	"github.com/hookonce/hookonce/provider/sume"
)

const maxConcurrency = 10_000

func (c *Config) readFlows(v value, f Flags) {
	entries := v.entries()
	if flow := defaultFlow(f); flow != nil {
		entries = slices.DeleteFunc(entries, func(e value) bool { return e.name == "default" })
		entries = append(entries, value{r: v.r, node: flow, name: "default"})
	}
	for _, entry := range entries {
		c.Flows = append(c.Flows, c.readFlow(entry))
	}
}

// defaultFlow writes the flow that --save, --exec and --forward make as the file
// would have it. It is nil without any of them.
func defaultFlow(f Flags) *node {
	text := func(flag, text string) *node { return &node{kind: scalar, text: text, flag: flag} }
	steps := &node{kind: list}
	add := func(action string, settings ...field) {
		if settings[0].value.text != "" {
			flag := "--" + action
			settings := &node{kind: mapping, fields: settings, flag: flag}
			step := &node{kind: mapping, fields: []field{{name: action, value: settings}}, flag: flag}
			steps.items = append(steps.items, step)
		}
	}
	save := []field{{name: "to", value: text("--save", f.Save)}}
	if f.AllowPrivate {
		save = append(save, field{name: "allow_private", value: text("--allow-private", "true")})
	}
	add("save", save...)
	add("exec", field{name: "command", value: text("--exec", f.Exec)})
	add("forward", field{name: "url", value: text("--forward", f.Forward)})
	if steps.items == nil {
		return nil
	}
	events := text("--events", sume.JobCompleted)
	if f.Events != nil {
		events.text = strings.Join(f.Events, ",")
	}
	fields := []field{{name: "events", value: events}, {name: "steps", value: steps}}
	return &node{kind: mapping, flag: steps.items[0].flag, fields: fields}
}

func (c *Config) readFlow(v value) hookonce.Flow {
	flow := hookonce.Flow{Name: v.name}
	v.name = "flow " + v.name
	in := v.section()
	v.r.parts[part{flow: flow.Name}] = in

	source := c.readFlowSources(in)
	if len(source) == 1 {
		flow.Source = source[0].Name
	} else {
		flow.Sources = source.names()
	}
	flow.Events = readEvents(in.need("events", `[job.completed], or ["*"] for all`), source.likelyTypes())
	flow.Match = readMatch(in.get("match"))
	c.noteMatch(flow.Name, in.get("match"))
	flow.Serial = in.get("serial").selectors()
	if serial := in.get("serial"); serial.kind == list && flow.Serial == nil {
		serial.fail("serial is empty; say where the group is, as in body:data.customer, or leave it out")
	}

	items := in.need("steps", "[{exec: ./work.sh}]").each()
	flow.Steps = make([]hookonce.Step, len(items))
	ctx := stepContext{config: c, source: source}
	for i, item := range items {
		v.r.parts[part{flow: flow.Name, stepNumber: i + 1}] = readStep(item, &flow.Steps[i], ctx)
		c.noteSettings(store.Queue{Flow: flow.Name, Step: flow.Steps[i].Name}, item)
		ctx.earlier = append(ctx.earlier, flow.Steps[i].Name)
	}
	in.done()
	return flow
}

// readEvents reads patterns of event types, and warns of any that matches none of the likely types.
func readEvents(v value, likely []string) (events []string) {
	for _, item := range v.each() {
		for glob := range strings.FieldsFuncSeq(item.plain(), func(r rune) bool { return r == ',' || r == ' ' }) {
			events = append(events, glob)
			switch {
			case likely != nil && !slices.ContainsFunc(likely, func(t string) bool { return match.Match(t, glob) }):
				item.warn("%q matches none of the types that this source is known to have: %s",
					glob, strings.Join(likely, ", "))
			case strings.ContainsAny(glob, "|^$[]{}()!"):
				item.warn("in %q only * and ? are patterns, and the rest is taken as text; write a list for several", glob)
			}
		}
	}
	return events
}

func readMatch(v value) map[string]string {
	entries := v.entries()
	if len(entries) == 0 {
		return nil
	}
	wanted := map[string]string{}
	for _, entry := range entries {
		path := strings.TrimPrefix(entry.name, "$.")
		wanted[path] = entry.string()
		if !entry.isSet() {
			wanted[path] = "null"
		}
		entry.mayHoldSecrets()
		entry.warnOfUnread()
		if strings.HasPrefix(entry.text, "*") || strings.HasSuffix(entry.text, "*") {
			entry.warn("match compares whole values, so the * in %s is taken as text", entry.name)
		}
		if strings.Contains(path, "[") || strings.Contains(path, "${") || looksLikeTemplate.MatchString(path) {
			entry.fail("write a path with dots alone, such as payload.artifacts.0.type")
		}
		entry.warnOfForeignPath(path)
	}
	return wanted
}

// warnOfForeignPath warns of a JSON path that is written as for jq, a template or a JSON pointer.
func (v value) warnOfForeignPath(path string) {
	if strings.HasPrefix(path, ".") || strings.HasPrefix(path, "/") {
		v.warn("the path %q is unlikely to find anything; start with a field of the body, as in data.object.id", path)
	}
}

// A stepContext is what a step can rely on.
type stepContext struct {
	config  *Config
	source  flowSources
	earlier []string // The names of the steps before it.
}

// readStep fills in step, and returns its section. The action is made later, once everything is read.
func readStep(v value, step *hookonce.Step, ctx stepContext) *section {
	v.name = "a step"
	in := v.section()
	name := in.get("name")
	step.Name = name.string()
	step.Was = in.get("was").plain()

	var found []string
	for _, action := range actions {
		if settings := in.get(action.name); settings.isSet() {
			found = append(found, action.name)
			settings := settings.shorthand(action.main).section()
			build := action.read(settings, ctx)
			settings.done()
			v.r.last = append(v.r.last, func() {
				var err error
				step.Action, err = build()
				settings.blame(err)
			})
		}
	}
	switch {
	case len(found) == 0 && (v.kind == mapping || v.kind == null):
		v.fail("a step needs an action with its settings: save, forward, exec, email, context or pull")
	case len(found) > 1:
		v.fail("a step has one action, and this has %s; start another step with -", strings.Join(found, " and "))
	case len(found) == 1 && !name.isSet():
		step.Name = found[0]
	}

	step.If = readCondition(in, ctx)
	step.Delay = parse(in.get("delay"), units.Duration)
	step.Timeout = in.get("timeout").duration()
	step.Concurrency = in.get("concurrency").count(maxConcurrency)
	step.Rate = parse(in.get("rate"), units.Rate)
	retry := in.get("retry").section()
	step.Retry = hookonce.Retry{
		First: retry.get("first").duration(),
		Max:   retry.get("max").duration(),
		For:   retry.get("for").duration(),
	}
	retry.done()
	in.done()
	return in
}

// readCondition reads a step's if, and returns nil if it has none.
func readCondition(step *section, ctx stepContext) func(*hookonce.Attempt) (bool, error) {
	v := step.get("if")
	if !v.isSet() {
		if slices.ContainsFunc(step.fields, func(f field) bool { return f.name == "if" }) {
			v.fail(`if is empty; write a template in quotes, such as "{{ gt .Body.amount 100 }}", or leave it out`)
		}
		return nil
	}
	errorsBefore := len(v.r.errors)
	text := v.template(ctx, "a decision")
	if len(v.r.errors) > errorsBefore {
		return nil
	}
	condition, err := render.ParseCondition("if", text)
	if err != nil {
		v.fail("if: %v", err)
		return nil
	}
	// Text around a single action, as in "{{ .Body.n }} > 3", could never come out as true or false.
	pieces, _ := render.Constants(text)
	for _, piece := range pieces {
		if word := strings.TrimSpace(piece); word != "" && word != "true" && word != "false" {
			v.fail(`if has the text %.40q outside {{ … }}, and must come out as true or false; `+
				`compare inside the braces, as in "{{ gt .Body.amount 100 }}"`, word)
			break
		}
	}
	return condition.Holds
}

// shorthand reads a single value or list as the one setting that matters most.
func (v value) shorthand(name string) value {
	if v.kind != mapping {
		v.node = &node{kind: mapping, line: v.line, fields: []field{{name: name, line: v.line, value: v.node}}}
	}
	return v
}

// Describe says what a flow does, in a line.
func Describe(f hookonce.Flow) string {
	var steps []string
	for _, step := range f.Steps {
		text := step.Name
		if step.Delay >= time.Second {
			text += " after " + units.Brief(step.Delay)
		} else if step.Delay > 0 {
			text += " after " + step.Delay.String()
		}
		if step.If != nil {
			text += " if its condition holds"
		}
		steps = append(steps, text)
	}
	line := fmt.Sprintf("flow %s: on %s from %s, run %s",
		f.Name, strings.Join(f.Events, " or "), strings.Join(sourcesOf(f), " or "), strings.Join(steps, ", then "))
	if len(f.Serial) > 0 {
		line += "; one at a time for each " + strings.Join(f.Serial, " and ")
	}
	return line
}
