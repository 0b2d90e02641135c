package config

import (
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/pull"
)

func readPull(in *section, ctx stepContext) builder {
	token := in.get("token")
	files := in.get("token_files")
	if !files.isSet() {
		token = in.need("token", `"${WORKER_TOKEN}"`)
	}
	var c pull.Config
	for _, item := range token.each() {
		c.Tokens = append(c.Tokens, item.secret())
		warnOfBareVariable(item)
	}
	c.Tokens = append(c.Tokens, readTokenFiles(files)...)
	hasMistakes := len(in.r.errors) > in.from
	newSaver := readOwnFiles(in.get("save"), ctx)

	return func() (hookonce.Action, error) {
		c.Save = newSaver()
		if hasMistakes {
			return nil, nil
		}
		admin := ctx.config.Admin
		if admin.Off {
			in.warn("admin is off, so no worker can reach this node to pull the step's tasks")
		}
		for _, text := range c.Tokens {
			if text = strings.TrimSpace(text); text != "" && (text == admin.Token || slices.Contains(admin.AppTokens, text)) {
				token.warn("a token of this step is the admin token or an app token too, so it opens more than the step")
			}
		}
		return pull.New(c)
	}
}

// readTokenFiles returns the tokens in the files that v names. Unlike a variable, a file can change before a reload.
func readTokenFiles(v value) []string {
	files := Secrets{Setting: v.name}
	for _, item := range v.each() {
		files.Files = append(files.Files, item.path())
	}
	tokens, _, err := files.Read()
	if err != nil {
		v.fail("%v", err)
	}
	v.r.hidden.values = append(v.r.hidden.values, tokens...)
	return tokens
}

// HasPulledStep reports whether any step is left to workers.
func (c *Config) HasPulledStep() bool {
	for _, flow := range c.Flows {
		for _, step := range flow.Steps {
			if _, ok := step.Action.(hookonce.PulledAction); ok {
				return true
			}
		}
	}
	return false
}
