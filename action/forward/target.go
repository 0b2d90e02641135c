package forward

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
)

// A target is the URL of a request. Its scheme and host are parsed once, so no
// event can change them.
type target struct {
	base     *url.URL  // The whole URL, or all before the path if that is a template.
	template *template // Of the path and query. Nil if they are fixed.
}

const exampleURL = "such as https://example.com/ready"

// valueMark stands before each value in a filled-in URL, until the path has been
// checked. No URL may hold it otherwise.
const valueMark = "\x00"

func parseTarget(text string, s secrets) (*target, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, setting.Errorf("url", "it is missing; give the address to POST to, %s", exampleURL)
	}
	if !render.IsTemplate(text) {
		u, err := parseURL(text)
		return &target{base: u}, err
	}

	origin, rest := cutOrigin(text)
	if render.IsTemplate(origin) {
		return nil, setting.Errorf("url", "the part before its path cannot be a template; "+
			"write one such as https://example.com/jobs/{{ .Key }}")
	}
	base, err := parseURL(origin)
	if err != nil {
		return nil, err
	}
	t, err := render.ParseURL[render.Data]("url", rest, escapeValue)
	if err != nil {
		return nil, setting.Errorf("url", "%w", s.certain.HideInError(err))
	}
	pieces, _ := render.Constants(rest)
	if _, err := parseURL(origin + strings.Join(pieces, "x")); err != nil {
		return nil, err
	}
	if strings.Contains(strings.Join(pieces, ""), "#") {
		return nil, setting.Errorf("url", "what follows # is never sent; to send a #, write %%23")
	}
	return &target{base: base, template: t}, nil
}

var originPattern = regexp.MustCompile(`^[^/?]*(//[^/?]*)?`)

// cutOrigin splits a URL where its path or query begins.
func cutOrigin(text string) (origin, rest string) {
	origin = originPattern.FindString(text)
	return origin, text[len(origin):]
}

// parseURL keeps the URL out of its errors, and so quotes none of package url.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil, strings.Contains(u.RawQuery, " "):
		const hint = "percent-encode spaces, and any of / ? # % in a password"
		return nil, setting.Errorf("url", "it is not a URL %s; %s", exampleURL, hint)
	case u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, setting.Errorf("url", "it must start with http:// or https:// and a host, %s", exampleURL)
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil && u.Port() != "" {
		return nil, setting.Errorf("url", "its port is over 65535")
	}
	return u, nil
}

// escapeValue spells a value so that it means the same in a path and in a query.
func escapeValue(value string) string {
	return valueMark + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

// fill returns the URL of an attempt. Its errors are permanent.
func (t *target) fill(ctx context.Context, data render.Data) (*url.URL, error) {
	if t.template == nil {
		return t.base, nil
	}
	text, err := t.template.Render(ctx, data)
	if err != nil {
		return nil, err
	}
	path, _, _ := strings.Cut(text, "?")
	for segment := range strings.SplitSeq(path, "/") {
		if err := checkSegment(segment); err != nil {
			return nil, hookonce.Permanent(err)
		}
	}
	// Package url would spell a path anew for one character that it must encode, and
	// turn each %2F into a slash. So those are encoded first.
	text = notInURL.ReplaceAllStringFunc(strings.ReplaceAll(text, valueMark, ""), url.PathEscape)
	u, err := url.ParseRequestURI("/" + strings.TrimPrefix(text, "/"))
	if err != nil {
		return nil, hookonce.Permanent(errors.New("the url template did not give a valid path"))
	}
	u.Scheme = t.base.Scheme
	u.Host = t.base.Host
	return u, nil
}

var notInURL = regexp.MustCompile(`[^\w\-.~%/?:@!$&'()*+,;=\[\]]`)

// checkSegment refuses a segment of a path that a value has made lead elsewhere.
// Escaping is not enough for that: ".." has no safe spelling, /jobs/ is not a job,
// and some proxies decode %2F before they resolve the dots.
func checkSegment(segment string) error {
	if !strings.Contains(segment, valueMark) {
		return nil
	}
	decoded, _ := url.PathUnescape(strings.ReplaceAll(segment, valueMark, ""))
	if leadsElsewhere.MatchString(decoded) {
		return fmt.Errorf("a part of the url's path came out as %q, which would lead elsewhere", safetext.Clip(decoded, 120))
	}
	return nil
}

// leadsElsewhere matches what is empty but for slashes, or has "." or ".." between
// them. Some servers take \ for /, and ignore what follows a ; in a segment.
var leadsElsewhere = regexp.MustCompile(`^[/\\]*$|(^|[/\\])\.\.?($|[/\\;])`)
