package render

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/safetext"
)

// A Condition is a template that must come out as true or false.
type Condition struct {
	name     string
	template *Template[Data]
}

// ParseCondition returns the condition in the named setting.
func ParseCondition(name, text string) (*Condition, error) {
	t, err := newTemplate[Data](name, text, dialect{print: printTruth})
	if err != nil {
		return nil, err
	}
	c := &Condition{name: name, template: t}
	if !IsTemplate(text) {
		// It comes out the same for every event, so a mistake can be reported now.
		if _, err := c.Holds(&hookonce.Attempt{}); err != nil {
			return nil, fmt.Errorf(`%q is not true, false or a template, such as "{{ gt .Body.amount 100 }}"`, text)
		}
	}
	return c, nil
}

// printTruth prints a value as true or false, by the same test as {{ if }}. But a text such
// as "no" is printed as it is, and a list or an object not at all, so that they are errors.
func printTruth(v value) (any, error) {
	if _, isBoolean := v.boolean(); isBoolean || !v.isTrue() || v.number() != nil {
		return strconv.FormatBool(v.isTrue()), nil
	}
	return v.printed()
}

// Holds reports whether the condition comes out as true, surrounding space aside.
// Anything but true or false is a permanent error.
func (c *Condition) Holds(a *hookonce.Attempt) (bool, error) {
	text, err := c.template.Render(context.Background(), DataOf(a))
	if err != nil {
		return false, err
	}
	switch result := strings.TrimSpace(text); result {
	case "true":
		return true, nil
	case "false":
		return false, nil
	default:
		err := fmt.Errorf("%s came out as %q, and must be true or false", c.name, safetext.Clip(result, maxQuoted))
		return false, hookonce.Permanent(err)
	}
}
