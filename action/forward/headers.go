package forward

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/setting"
)

// headers are those that the configuration adds to a request.
type headers struct {
	fixed     http.Header
	templates map[string]*template // By canonical name.
}

// headerName matches as much of a text as can be the name of a header.
var headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]*")

// ownHeaders are set by this package or by net/http, and by nobody else.
var ownHeaders = []string{
	"Connection", "Content-Length", "Transfer-Encoding", "Upgrade",
	"Idempotency-Key", "Hookonce-Source", "Hookonce-Key", "Hookonce-Type", "Hookonce-Attempt",
	"Webhook-Id", "Webhook-Timestamp", "Webhook-Signature",
}

func parseHeaders(given map[string]string, s secrets) (*headers, error) {
	h := &headers{fixed: http.Header{}, templates: map[string]*template{}}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := h.add(name, strings.TrimSpace(given[name]), s); err != nil {
			errs = append(errs, setting.Errorf("headers", "%w", err))
		}
	}
	return h, errors.Join(errs...)
}

func (h *headers) add(name, value string, s secrets) error {
	// Quote only the valid start: the rest may be a secret value that slipped into the name.
	if start := headerName.FindString(name); start != name || name == "" {
		return fmt.Errorf("the name that starts with %q is not valid; use letters, digits and '-'", start)
	}
	name = http.CanonicalHeaderKey(name)
	pieces, _ := render.Constants(value)
	switch {
	case slices.Contains(ownHeaders, name):
		return fmt.Errorf("leave it out, as Hookonce sets %s itself", name)
	case h.has(name):
		return fmt.Errorf("%s is given twice", name)
	case slices.ContainsFunc(pieces, hasControl):
		return fmt.Errorf("the value of %s holds a line break or another control character", name)
	case !render.IsTemplate(value):
		h.fixed.Set(name, value)
		return nil
	case name == "Host":
		return errors.New("the value of Host cannot be a template")
	}
	t, err := render.ParseEscaped[render.Data](name, value, escapeControls)
	if err != nil {
		return fmt.Errorf("the value of %s: %w", name, s.certain.HideInError(err))
	}
	h.templates[name] = t
	return nil
}

func (h *headers) has(name string) bool { return h.fixed[name] != nil || h.templates[name] != nil }

// addLogin makes basic authentication of a URL's user, unless there is other authentication.
func (h *headers) addLogin(user *url.Userinfo) {
	if user != nil && h.fixed.Get("Authorization") == "" && h.templates["Authorization"] == nil {
		password, _ := user.Password()
		(&http.Request{Header: h.fixed}).SetBasicAuth(user.Username(), password)
	}
}

// fill returns the configured headers of an attempt. Its errors are permanent.
func (h *headers) fill(ctx context.Context, data render.Data) (http.Header, error) {
	header := maps.Clone(h.fixed)
	for _, name := range slices.Sorted(maps.Keys(h.templates)) {
		value, err := h.templates[name].Render(ctx, data)
		if err != nil {
			return nil, err
		}
		header.Set(name, strings.TrimSpace(value))
	}
	return header, nil
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

var control = regexp.MustCompile(`\p{Cc}`)

// escapeControls percent-encodes what a header cannot hold, such as a line break.
func escapeControls(value string) string { return control.ReplaceAllStringFunc(value, url.PathEscape) }

// notPassedOn matches the names of headers that prove who sent the delivery, or that
// describe its transport. A source may keep such headers because they are signed.
var notPassedOn = regexp.MustCompile(`(?i)signature|hmac|token|secret|api-?key|^(content|proxy|accept|x-forwarded)-|` +
	`^(authorization|cookie|host|forwarded|expect|keep-alive|te|trailer)$`)

// passedOn returns those of an event's headers that its backend gets.
func passedOn(kept map[string]string) http.Header {
	header := http.Header{}
	for name, value := range kept {
		name = http.CanonicalHeaderKey(name)
		if !slices.Contains(ownHeaders, name) && !notPassedOn.MatchString(name) {
			header.Set(name, escapeControls(value))
		}
	}
	return header
}
