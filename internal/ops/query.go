package ops

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

// ParseFilter reads a filter from the query of a URL, whose names are those of
// the flags. A name that is neither one of those nor among others is an error:
// a misspelt filter would select too much.
func ParseFilter(rawQuery string, others ...string) (f Filter, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return f, invalid("%v", err)
	}
	for name, values := range query {
		for _, value := range values {
			if slices.Contains(others, name) {
				continue
			}
			if strings.TrimSpace(value) == "" {
				return f, invalid("%.40s is empty; give it a value, or leave it out", name)
			}
			if err := f.Set(name, value); err != nil {
				return f, invalid("%.40s: %v", name, err)
			}
		}
	}
	return f, nil
}

// Set gives f the value of one parameter.
func (f *Filter) Set(name, value string) (err error) {
	switch name {
	case "key":
		f.Keys = append(f.Keys, value)
	case "search":
		f.Search = strings.TrimSpace(value)
	case "source":
		f.Source = value
	case "flow":
		f.Flow = value
	case "state":
		f.State = store.State(value)
	case "step":
		f.Step = value
	case "error":
		f.Error = value
	case "problem":
		f.Problem = value
	case "type":
		f.Type = value
	case "label":
		return f.AddLabel(value)
	case "since":
		f.Since, err = units.Time(value, time.Now())
	case "until":
		f.Until, err = units.Time(value, time.Now())
	case "limit":
		if f.Limit, err = strconv.Atoi(value); err != nil {
			return errors.New("write a whole number")
		}
	default:
		return errors.New("there is no such parameter")
	}
	return err
}

// AddLabel narrows f to a label that is written name=value.
func (f *Filter) AddLabel(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write a label as name=value")
	}
	if f.Labels == nil {
		f.Labels = map[string]string{}
	}
	f.Labels[name] = value
	return nil
}
