// Package token receives the webhooks of a sender that signs nothing, and proves
// itself by sending a secret back: in the URL that it was given, or in a header.
//
// The key is the hash of the body and there is no type, until
// [hookonce.Source.Key] and [hookonce.Source.Type] say where those are.
package token

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/sender"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/wire"
)

// Provider is the [hookonce.Provider] for such a sender. Its secret is any long,
// random text. Whoever sees one delivery learns it, so take deliveries over HTTPS only.
type Provider struct {
	// Header holds the secret, alone or after "Bearer ". By default the secret is the
	// URL's parameter "token", which never becomes a label.
	Header string
}

const parameter = "token"

var headerName = regexp.MustCompile(`^[\w-]*$`)

// Configure returns the provider that a source in a configuration file describes.
func (Provider) Configure(s sender.Settings) (hookonce.Provider, error) {
	p := Provider{Header: s.Text("header")}
	if !headerName.MatchString(p.Header) {
		return nil, setting.Errorf("header", "it must be the name alone of the header that holds the secret, such as X-Token")
	}
	return p, nil
}

// Profile implements [hookonce.Provider].
func (Provider) Profile() hookonce.Profile { return hookonce.Profile{SecretParameter: parameter} }

// Verifier implements [hookonce.Provider].
func (p Provider) Verifier(secret string) (hookonce.Verifier, error) {
	if secret == "" {
		return nil, errors.New("it is empty")
	}
	isRight := func(given string) bool { return event.IsSecret(given, secret) }
	return func(d hookonce.Delivery) (time.Time, error) {
		tokens, where := tokensInURL(d.URL), "parameter "+parameter+" in its URL"
		if p.Header != "" {
			tokens, where = tokensInHeader(d.Header.Values(p.Header)), p.Header+" header"
		}
		switch {
		case len(tokens) == 0:
			return time.Time{}, fmt.Errorf("%w: it has no %s", hookonce.ErrUnsigned, where)
		case !slices.ContainsFunc(tokens, isRight):
			return time.Time{}, fmt.Errorf("it has another secret in the %s", where)
		}
		return time.Time{}, nil
	}, nil
}

// tokensInURL returns each way to read the token. A secret in base64 is often pasted into
// a URL with its plus signs as they are, so those may be spaces or themselves.
func tokensInURL(u *url.URL) (tokens []string) {
	if u == nil {
		return nil
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if raw, ok := strings.CutPrefix(pair, parameter+"="); ok {
			withSpaces, _ := url.QueryUnescape(raw)
			withPluses, _ := url.PathUnescape(raw)
			tokens = append(tokens, raw, withSpaces, withPluses)
		}
	}
	return tokens
}

func tokensInHeader(values []string) (tokens []string) {
	for _, value := range values {
		tokens = append(tokens, value)
		if token, ok := wire.Bearer(value); ok {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// Identify implements [hookonce.Provider].
func (Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	return hookonce.Identity{Key: event.HashKey(d.Body)}
}

// Sign puts the secret into d's header or URL. The time is not used.
func (p Provider) Sign(d hookonce.Delivery, secret string, _ time.Time) error {
	switch {
	case p.Header != "":
		d.Header.Set(p.Header, secret)
	case d.URL == nil:
		return errors.New("the delivery has no URL to put the token in")
	default:
		d.URL.RawQuery = strings.TrimPrefix(d.URL.RawQuery+"&"+parameter+"="+url.QueryEscape(secret), "&")
	}
	return nil
}
