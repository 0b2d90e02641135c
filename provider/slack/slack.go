// Package slack receives Slack's events, slash commands and interactions.
//
// An event's key is its event_id, and its type is that of the event inside, such
// as "app_mention". The other two have no id, so their key is the hash of the
// body. A command's type is its name, such as "/deploy", and an interaction's is
// its type, such as "block_actions".
package slack

import (
	"cmp"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/signature"
)

// Provider is the [hookonce.Provider] for Slack. Its secret is the app's signing secret.
type Provider struct{}

var scheme = signature.Scheme{
	Header:     "X-Slack-Signature",
	Prefix:     "v0=",
	TimeHeader: "X-Slack-Request-Timestamp",
	Signed:     "v0:{timestamp}:{body}",
}

// Profile implements [hookonce.Provider].
func (Provider) Profile() hookonce.Profile { return hookonce.Profile{Patience: 3 * time.Second} }

// Verifier implements [hookonce.Provider].
func (Provider) Verifier(secret string) (hookonce.Verifier, error) { return scheme.Verifier(secret) }

// Identify implements [hookonce.Provider].
func (p Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	if p.IsProbe(d) {
		return hookonce.Identity{Reply: []byte{}}
	}
	body := event.BodyOf(d.Header.Get("Content-Type"), d.Body)
	id := hookonce.Identity{
		Key:  body.ID("event_id"),
		Type: cmp.Or(body.ID("event.type"), body.ID("command"), body.ID("type")),
	}
	switch {
	case id.Type == "url_verification":
		id.Reply = []byte(body.ID("challenge"))
	case id.Key == "" && id.Type != "":
		id.Key = event.HashKey(d.Body) // A command or an interaction.
	}
	return id
}

// IsProbe reports whether d is Slack's check of the endpoint's certificate: a small form with
// ssl_check=1. It may come unsigned, wants an empty 200, and holds a token that must not be stored.
func (Provider) IsProbe(d hookonce.Delivery) bool {
	const maxProbe = 1024 // Anyone can send d, so do not parse a large body.
	return len(d.Body) <= maxProbe && event.BodyOf(d.Header.Get("Content-Type"), d.Body).ID("ssl_check") == "1"
}

// Sign sets the headers with which Slack would send d at the given time.
func (Provider) Sign(d hookonce.Delivery, secret string, at time.Time) error {
	return scheme.Sign(d, secret, at)
}
