package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/units"
)

// A value is a node that is being read as a setting. Its methods return zero for
// one that is absent or wrong, and report what is wrong to the reader.
type value struct {
	r *reader
	*node
	name string
}

func (v value) isSet() bool { return v.kind != null }

func (v value) fail(format string, args ...any) {
	v.r.errors = append(v.r.errors, v.r.remark(v, fmt.Sprintf(format, args...)))
}

func (v value) warn(format string, args ...any) {
	v.r.warnings = append(v.r.warnings, v.r.remark(v, fmt.Sprintf(format, args...)))
}

// or returns the flag's text in place of v, if there is any: flag beats file.
func (v value) or(flag, text string) value {
	if text != "" {
		v.node = &node{kind: scalar, text: text, flag: flag}
	}
	return v
}

// literal returns the text as it is written.
func (v value) literal() string {
	switch {
	case v.kind == mapping && len(v.fields) == 1 && v.fields[0].name == "":
		v.fail(`%s is a template, which must be in quotes: "{{ … }}"`, v.name)
	case v.kind == mapping && len(v.fields) == 1 && v.fields[0].value.kind == null:
		v.fail("%s must be a single value; put one that starts with { in quotes", v.name)
	case v.kind == mapping || v.kind == list:
		v.fail("%s must be a single value", v.name)
	}
	return v.text
}

// string returns the text with its variables expanded. That of a flag is the shell's to expand.
func (v value) string() string {
	if v.flag != "" {
		return v.literal()
	}
	text, errs := expand(v.literal())
	for _, err := range errs {
		v.fail("%s %v", v.name, err)
	}
	return text
}

// filled is string for a setting in which a reference that is left over can only be a mistake.
func (v value) filled() string {
	text := v.string()
	if isReference(text) || v.flag != "" && bracedReference.MatchString(text) {
		v.fail("%s holds %s", v.name, unexpanded)
	}
	return text
}

// plain is filled for a setting that is no template either.
func (v value) plain() string {
	errorsBefore := len(v.r.errors)
	text := v.filled()
	switch {
	case len(v.r.errors) > errorsBefore:
	case looksLikeTemplate.MatchString(text):
		v.fail("%s: cannot be a template; remove the {{ … }}", v.name)
	default:
		v.warnOfUnread()
	}
	return text
}

// warnOfUnread warns of what may be meant as a variable or a template, and is taken as text.
func (v value) warnOfUnread() {
	if otherReference.MatchString(v.text) {
		v.warn("%s has a $NAME or %%NAME%%, which is taken as text; write ${NAME} in the file for a variable", v.name)
	}
	if looksLikeTemplate.MatchString(v.text) {
		v.warn("%s is not a template, so {{ … }} is taken as text", v.name)
	}
}

// secret is filled for a value that commands must not inherit.
func (v value) secret() string {
	v.hideVariables()
	text := v.filled()
	v.r.hidden.values = append(v.r.hidden.values, text)
	return text
}

// path is plain for a file or folder. One in the file is relative to the file.
func (v value) path() string {
	errorsBefore := len(v.r.errors)
	path := v.filled()
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = filepath.Join(home, path[1:])
	}
	switch {
	case len(v.r.errors) > errorsBefore:
	case strings.Contains(path, "-----BEGIN"):
		v.fail("%s must be the path of a file, and not what the file holds", v.name)
	case looksLikeTemplate.MatchString(path):
		v.fail("%s: cannot be a template; remove the {{ … }}", v.name)
	case otherReference.MatchString(path):
		v.fail("%s holds %s", v.name, unexpanded)
	case path == "~", strings.HasPrefix(path, "~") && strings.Contains(path, "/"):
		v.fail("%s starts with a home folder that is not known; write the whole path", v.name)
	}
	if path == "" || v.flag != "" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return filepath.Join(v.r.dir(), path)
}

// each returns the items of a list. A single value is a list of one.
func (v value) each() (items []value) {
	if v.kind == scalar {
		return []value{v}
	}
	if v.kind == mapping {
		v.fail("%s must be a list, with - before each entry", v.name)
	}
	for _, item := range v.items {
		items = append(items, value{r: v.r, node: item, name: v.name})
	}
	return items
}

// entries returns the values of a mapping whose keys the user chooses, named by their keys.
func (v value) entries() (entries []value) {
	s := v.section()
	for _, f := range s.fields {
		entries = append(entries, s.get(f.name))
	}
	return entries
}

// parse returns what read makes of v's text.
func parse[T any](v value, read func(string) (T, error)) (result T) {
	before := len(v.r.errors)
	text := v.filled()
	if !v.isSet() || len(v.r.errors) > before {
		return result
	}
	result, err := read(strings.TrimSpace(text))
	if err != nil {
		v.fail("%s is %.40q: %v", v.name, v.text, err) // As written, so no variable's value is shown.
	}
	return result
}

func (v value) size() int64 { return parse(v, units.Size) }

func (v value) duration() time.Duration {
	return parse(v, func(text string) (time.Duration, error) {
		d, err := units.Duration(text)
		if err == nil && d == 0 {
			err = fmt.Errorf("it must be more than 0; leave %s out for its default", v.name)
		}
		return d, err
	})
}

// durationOrZero reads a duration that may be 0. The library takes 0 for its
// default, so 0 becomes the shortest time that there is.
func durationOrZero(text string) (time.Duration, error) {
	d, err := units.Duration(text)
	return max(d, time.Nanosecond), err
}

func (v value) count(limit int) int {
	return parse(v, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > limit {
			return 0, fmt.Errorf("write a whole number from 1 to %d", limit)
		}
		return n, nil
	})
}

func (v value) bool() bool {
	return parse(v, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return false, fmt.Errorf("write %s: true or %[1]s: false", v.name)
	})
}

func (v value) oneOf(choices ...string) string {
	return parse(v, func(text string) (string, error) {
		text = strings.ToLower(text)
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("it must be one of: %s", strings.Join(choices, ", "))
		}
		return text, nil
	})
}
