// Package login issues and checks the tickets that login links and sessions consist of.
package login

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/caller"
)

// These settings in the store are how servers tell "hookonce console" what it needs for a login link.
// That gives nothing away: whoever can open the store can already do all that the console can.
// A backup leaves out the settings that start with "admin_".
const (
	URLSetting   = "admin_url"
	KeySetting   = "admin_key"
	TokenSetting = "admin_token" // It is set only if the token was generated.
)

// A Ticket lets its holder act as someone until it expires or is spent.
type Ticket struct {
	ID      string    `json:"id"` // It names the ticket in the store, and opens nothing.
	Expires time.Time `json:"expires"`
	Name    string    `json:"name"`
	Grant   string    `json:"grant,omitempty"` // See [caller.Caller].
}

// NewTicket returns a ticket for c.
func NewTicket(c caller.Caller, lifetime time.Duration) Ticket {
	expires := time.Now().Add(lifetime).UTC().Truncate(time.Second)
	return Ticket{ID: rand.Text()[:16], Expires: expires, Name: c.Name, Grant: c.Grant}
}

// A Signer is a secret key.
type Signer string

// Sign returns the signature of text.
func (s Signer) Sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// Issue returns the signed text of a ticket, which is safe in a URL and in a cookie.
func (s Signer) Issue(t Ticket) string {
	fields, _ := json.Marshal(t) // Nothing in a ticket can fail to be encoded.
	signed := base64.RawURLEncoding.EncodeToString(fields)
	return signed + "." + s.Sign(signed)
}

// Check returns the ticket in text, and reports whether s has issued it and it has not expired.
func (s Signer) Check(text string) (t Ticket, ok bool) {
	signed, signature, _ := strings.Cut(text, ".")
	if !hmac.Equal([]byte(signature), []byte(s.Sign(signed))) {
		return Ticket{}, false
	}
	fields, err := base64.RawURLEncoding.DecodeString(signed)
	if err != nil || json.Unmarshal(fields, &t) != nil {
		return Ticket{}, false
	}
	return t, time.Now().Before(t.Expires)
}
