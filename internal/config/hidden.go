package config

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/action/exec"
	"github.com/hookonce/hookonce/internal/secret"
)

// hidden is the secrets that a configuration uses. None is shown in an error, the log or a page.
type hidden struct {
	// names are the variables that secrets came from. Commands inherit neither those nor the values.
	names, values []string
	// possible holds, by name, what may be a secret and need not be kept from commands.
	possible map[string]string
}

// variables returns the names of the variables that v uses, but for those that every program needs.
func (v value) variables() (names []string) {
	for _, match := range variable.FindAllStringSubmatch(v.text, -1) {
		if name := match[1]; name != "PATH" && name != "HOME" {
			names = append(names, name)
		}
	}
	return names
}

// hideVariables treats the variables that v uses as secrets.
func (v value) hideVariables() { v.r.hidden.names = append(v.r.hidden.names, v.variables()...) }

// hideTokens treats what is written out in v as a secret, where it looks like one.
func (v value) hideTokens() {
	written := looksLikeTemplate.ReplaceAllString(variable.ReplaceAllString(v.text, " "), " ")
	v.r.hidden.values = append(v.r.hidden.values, secret.Tokens(written)...)
}

// mayHoldSecrets keeps the values of the variables that v uses from being shown.
func (v value) mayHoldSecrets() {
	if v.r.hidden.possible == nil {
		v.r.hidden.possible = map[string]string{}
	}
	for _, name := range v.variables() {
		v.r.hidden.possible[name] = os.Getenv(name)
	}
}

// AddSecretsTo adds the secrets of this configuration to a set. The value of a
// variable will be shown as ${NAME}, which is how the file has it.
func (c *Config) AddSecretsTo(set *secret.Set) {
	for _, name := range c.hidden.names {
		set.AddVariable(name, os.Getenv(name))
	}
	for _, name := range slices.Sorted(maps.Keys(c.hidden.possible)) {
		set.AddVariable(name, c.hidden.possible[name])
	}
	for _, value := range c.hidden.values {
		set.Add(secret.InValue(value)...)
	}
}

// environ returns the environment for commands: this process's, less all that is hidden.
func (h hidden) environ() []string {
	return slices.DeleteFunc(exec.Environ(), func(entry string) bool {
		name, text, _ := strings.Cut(entry, "=")
		return slices.Contains(h.names, name) || slices.ContainsFunc(h.values, func(value string) bool {
			// A short secret could stand in PATH by chance.
			return value != "" && text == value || len(value) >= 12 && strings.Contains(text, value)
		})
	})
}
