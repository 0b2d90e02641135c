// Package secret takes secrets out of the text that people read: errors, logs and
// shown settings. Bodies and outputs never pass through it.
//
// Whoever knows a secret adds it to a [Set], which alone knows how to find it again:
// whole, escaped, or cut in two by something that shortened the text.
package secret

import (
	"cmp"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Hidden is shown in place of a secret that has no name.
const Hidden = "[hidden]"

const (
	// minLength keeps a value such as "true" or "8080" from hiding ordinary text.
	minLength = 6
	// minActionLength is lower, since an action's set sees only that action's errors.
	minActionLength = 4
	// fragmentLength is the length from which a part of a generated token is recognised by itself.
	fragmentLength = 8
)

// A Set holds secrets. The zero value is empty, and it is safe for concurrent use.
// Secrets are never removed: one that was rotated out may still be valid elsewhere.
type Set struct {
	mu sync.RWMutex
	// Both map what to look for to what is shown in its place.
	spellings map[string]string
	fragments map[string]string
}

// Of returns a set of the secrets of one action.
func Of(secrets ...string) *Set {
	s := new(Set)
	s.add(Hidden, minActionLength, secrets)
	return s
}

// Add adds secrets, which will be shown as [Hidden].
func (s *Set) Add(secrets ...string) { s.add(Hidden, minLength, secrets) }

// AddVariable adds the value of an environment variable, which will be shown as ${name}.
func (s *Set) AddVariable(name, value string) {
	secrets := InValue(value)
	if u, err := url.Parse(value); err == nil && len(u.RequestURI()) > 1 {
		secrets = append(secrets, value) // The path of a URL can be a secret in plain words.
	}
	s.add("${"+name+"}", minLength, secrets)
}

func (s *Set) add(shown string, shortest int, secrets []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spellings == nil {
		s.spellings = map[string]string{}
		s.fragments = map[string]string{}
	}
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) < shortest || s.spellings[secret] != "" {
			continue
		}
		for _, spelling := range spellingsOf(secret) {
			s.spellings[spelling] = shown
		}
		for _, fragment := range fragmentsOf(secret) {
			s.fragments[fragment] = shown
		}
	}
}

// spellingsOf returns a secret as it stands in plain text, a URL, a page and JSON.
func spellingsOf(secret string) []string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(secret) // Any string can be encoded.
	inJSON := strings.TrimSuffix(quoted.String()[1:], "\"\n")
	withEscapedSlashes := strings.ReplaceAll(inJSON, "/", `\/`)
	return []string{secret, url.QueryEscape(secret), html.EscapeString(secret), inJSON, withEscapedSlashes}
}

// fragmentsOf returns the parts of a secret that would not turn up in a text by chance.
func fragmentsOf(secret string) (fragments []string) {
	if isURL(secret) {
		return nil // Its host is no secret. InValue lists the parts that are.
	}
	for _, run := range tokenCharacters.FindAllString(secret, -1) {
		for end := fragmentLength; end <= len(run); end++ {
			if fragment := run[end-fragmentLength : end]; looksGenerated(fragment) {
				fragments = append(fragments, fragment)
			}
		}
	}
	return fragments
}

// Hide returns text without the secrets.
func (s *Set) Hide(text string) string {
	var clean strings.Builder
	done := 0
	for _, m := range s.find(text) {
		if m.start >= done { // Otherwise it overlaps the last match, and only extends it.
			clean.WriteString(text[done:m.start])
			clean.WriteString(m.shown)
		}
		done = max(done, m.end)
	}
	return clean.String() + text[done:]
}

// A match is the place of a secret in a text.
type match struct {
	start, end int
	shown      string
}

// find returns every match in order. Of those that start together, the longest is first.
func (s *Set) find(text string) (matches []match) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for spelling, shown := range s.spellings {
		for from := 0; ; {
			offset := strings.Index(text[from:], spelling)
			if offset < 0 {
				break
			}
			start := from + offset
			from = start + len(spelling)
			matches = append(matches, match{start: start, end: from, shown: shown})
		}
	}
	for end := fragmentLength; end <= len(text); end++ {
		if shown, found := s.fragments[text[end-fragmentLength:end]]; found {
			matches = append(matches, match{start: end - fragmentLength, end: end, shown: shown})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return matches
}

// HideInError returns an error whose text lacks the secrets. It wraps err, so it is
// still permanent if err was, for example. It returns nil for nil.
func (s *Set) HideInError(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	if clean := s.Hide(text); clean != text {
		return &cleanError{text: clean, cause: err}
	}
	return err
}

type cleanError struct {
	text  string
	cause error
}

func (e *cleanError) Error() string { return e.text }
func (e *cleanError) Unwrap() error { return e.cause }
