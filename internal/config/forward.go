package config

import (
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/forward"
	"github.com/hookonce/hookonce/internal/render"
)

func readForward(in *section, ctx stepContext) builder {
	url := in.need("url", "http://127.0.0.1:3000/ready")
	method := in.get("method")
	envelope := wantsEnvelope(in)
	body := in.get("body")
	secret := in.get("secret")
	c := forward.Config{
		URL:      url.secret(),
		Method:   method.string(),
		Envelope: envelope,
		Body:     body.template(ctx, ""),
		Secret:   secret.secret(),
		Headers:  map[string]string{},
	}
	warnOfBareVariable(url)
	if render.IsTemplate(c.URL) {
		url.template(ctx, "a part of the address")
	}
	// An unset variable also leaves the secret empty, and has been reported already.
	hasOtherMistakes := len(in.r.errors) > in.from
	if secret.isSet() && c.Secret == "" && !hasOtherMistakes {
		secret.fail("secret is empty; leave it out to send no signature")
	}
	for _, header := range in.get("headers").entries() {
		c.Headers[header.name] = readForwardHeader(header, ctx)
	}
	for _, status := range in.get("permanent").each() {
		c.Permanent = append(c.Permanent, status.count(599))
	}
	return func() (hookonce.Action, error) { return forward.New(c) }
}

// readForwardHeader returns a header's value as a template. Braces that come only
// from a variable stay text, since a random token may hold them.
func readForwardHeader(header value, ctx stepContext) string {
	text := header.filled()
	header.hideVariables()
	header.hideTokens()
	if onlyAVariable.MatchString(header.text) {
		header.r.hidden.values = append(header.r.hidden.values, text)
	}
	warnOfBareVariable(header)
	if render.IsTemplate(header.text) {
		return header.template(ctx, "")
	}
	if looksLikeTemplate.MatchString(text) {
		header.warn("%s gets {{ … }} from a variable, and is sent as text; write a template in the file itself",
			header.name)
	}
	return strings.ReplaceAll(text, "{{", `{{ "{{" }}`)
}
