// Package render fills in the templates of a step.
//
// They are Go templates whose values are those of JSON: null, booleans, numbers, texts,
// lists and objects. Every function and action gives what a reader of the JSON would
// expect, or an error that names the field. None writes a marker such as "<no value>".
//
// The rules for each kind of value are in value.go, and the limits in execution.go.
// compile.go explains how text/template is made to follow them.
package render

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/hookonce/hookonce"
)

// A Template makes text of a D. It is safe for concurrent use.
type Template[D Input] struct {
	programs sync.Pool // Of *program.
}

// IsTemplate reports whether text holds the start of a template's action.
func IsTemplate(text string) bool { return strings.Contains(text, "{{") }

// Parse returns a template whose output is plain text. Name is the setting that
// holds it. A field that D does not have is an error now, not when it is used.
func Parse[D Input](name, text string) (*Template[D], error) {
	return ParseEscaped[D](name, text, func(text string) string { return text })
}

// ParseEscaped is like [Parse], but each value that the template prints goes
// through escape. The template's own text does not.
func ParseEscaped[D Input](name, text string, escape func(string) string) (*Template[D], error) {
	return newTemplate[D](name, text, escapedDialect(escape))
}

// ParseURL is [ParseEscaped] for an escape that percent-encodes. The function
// urlquery then leaves its value alone, so that nothing is encoded twice.
func ParseURL[D Input](name, text string, escape func(string) string) (*Template[D], error) {
	d := escapedDialect(escape)
	d.functions = map[string]operation{"urlquery": printing(fmt.Sprint)}
	return newTemplate[D](name, text, d)
}

// ParseHTML is like [Parse], but values are escaped for the place in the HTML
// where they stand.
func ParseHTML[D Input](name, text string) (*Template[D], error) {
	return newTemplate[D](name, text, htmlDialect)
}

func escapedDialect(escape func(string) string) dialect {
	return dialect{print: func(v value) (any, error) {
		text, err := v.printed()
		return escape(text), err
	}}
}

func newTemplate[D Input](name, text string, d dialect) (*Template[D], error) {
	_, err := compile(name, text, d)
	errs := []error{err}
	for _, field := range Fields(text) {
		errs = append(errs, checkField(reflect.TypeFor[D](), field))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return &Template[D]{programs: sync.Pool{New: func() any {
		p, _ := compile(name, text, d) // It has compiled once.
		return p
	}}}, nil
}

// Render fills in the template, and stops early if ctx ends. Any other error is
// permanent, since the data will not change.
func (t *Template[D]) Render(ctx context.Context, data D) (string, error) {
	p := t.programs.Get().(*program)
	defer t.programs.Put(p)
	text, err := p.run(ctx, data)
	switch {
	case err == nil:
		return text, nil
	case ctx.Err() != nil:
		return "", err
	default:
		return "", hookonce.Permanent(err)
	}
}
