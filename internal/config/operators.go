package config

import (
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/setting"
)

func (a *Admin) readOperators(list value) {
	for _, entry := range list.entries() {
		if err := setting.CheckName(entry.name); err != nil {
			entry.fail("operator %.64q: %v", entry.name, err)
		}
		if entry.name == caller.Admin {
			entry.fail("the name admin stands for the admin token; give this operator another")
		}
		in := entry.section()
		o := login.Operator{Name: entry.name, ReadOnly: in.get("read_only").bool()}
		if token := in.need("token", `"${ONCALL_TOKEN}"`); token.isSet() {
			o.Token = a.readToken(token, "the token of operator "+entry.name)
			isTaken := func(other login.Operator) bool { return other.Token == o.Token }
			if o.Token != "" && (slices.Contains(a.AppTokens, o.Token) || slices.ContainsFunc(a.Operators, isTaken)) {
				token.fail("operator %s has the token of an application or of another operator; give it its own", o.Name)
			}
		}
		in.done()
		a.Operators = append(a.Operators, o)
	}
	if a.Off && a.Operators != nil {
		list.warn("the tokens of operators open nothing, since admin is off")
	}
}

// readToken reads a token of an application or an operator. Its errors call it what.
func (a *Admin) readToken(v value, what string) string {
	errorsBefore := len(v.r.errors)
	token := strings.TrimSpace(v.secret())
	switch {
	case len(v.r.errors) > errorsBefore:
	case looksLikeTemplate.MatchString(v.text):
		v.fail(`%s would be taken as text; a variable is written "${NAME}"`, what)
	case len(token) < minToken:
		v.fail("%s is short enough to be guessed; use %d characters or more", what, minToken)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' }):
		v.fail("%s must be one token, in ASCII with no space or comma; for app_tokens, write several as a list", what)
	case token == a.Token:
		v.fail("%s is the admin token, and must be one of its own", what)
	}
	return token
}
