package ops

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
)

// States lists the states of a run.
var States = []store.State{store.Waiting, store.Running, store.Done, store.Dead, store.Skipped}

// unsettled lists the states of the runs that retry or skip may still change.
var unsettled = []store.State{store.Waiting, store.Running, store.Dead}

// A Filter selects events. Every field that is set must hold.
type Filter struct {
	// Keys are provider's ids or printed keys. Each must exist, and in one source
	// only, unless Source is set.
	Keys []string
	// Events is like Keys, for events that are written source/key.
	Events []string
	// Search is a key or a label: its value, or its name and value.
	Search string

	Source      string
	Type        string
	Labels      map[string]string
	LabelValues []string // The values of labels of any name.
	Since       time.Time
	Until       time.Time

	// These select events that have one run for which all of them hold.
	Flow    string
	State   store.State
	Step    string // Where it stands. A run that is done stands nowhere, unless State asks for such runs.
	Error   string // A part of its last error.
	Problem string // The id of its problem.
	// HasRun keeps a replay from taking events that its flow has never run for.
	HasRun bool

	// Limit is the most events; 0 is all.
	Limit int
}

// states returns the states that a run of f can be in, or nil for any.
func (f Filter) states() []store.State {
	switch {
	case f.State != "":
		return []store.State{f.State}
	case f.Problem != "":
		return unsettled
	case f.Step != "" || f.Error != "":
		return append(slices.Clip(unsettled), store.Skipped)
	default:
		return nil
	}
}

// SelectsRun reports whether r is one of the runs by which f selects events.
func (f Filter) SelectsRun(r Run) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	states := f.states()
	return is(f.Flow, r.Flow) && is(f.Step, r.Step) && is(f.Problem, r.Problem) &&
		strings.Contains(r.Error, f.Error) && (states == nil || slices.Contains(states, r.State))
}

func (f Filter) namesEvents() bool { return len(f.Keys)+len(f.Events) > 0 }

// search looks up the keys in f, and returns what the store is to search for.
func (f Filter) search(v store.View) (store.Search, error) {
	s := store.Search{
		Source: f.Source, Type: f.Type, Labels: f.Labels, LabelValues: f.LabelValues, Since: f.Since, Until: f.Until,
		Flow: f.Flow, States: f.states(), Step: f.Step, Error: f.Error, Problem: f.Problem,
	}
	if f.State != "" && !slices.Contains(States, f.State) {
		return s, invalid("there is no state %.32q; the states are %q", f.State, States)
	}
	if f.Limit < 0 {
		return s, invalid("the limit cannot be negative")
	}
	if err := checkLabels(f.Labels); err != nil {
		return s, err
	}
	var err error
	if s.IDs, err = f.namedIDs(v); err != nil || f.Search == "" {
		return s, err
	}
	return f.withSearchText(v, s)
}

func checkLabels(labels map[string]string) error {
	for name, value := range labels {
		if strings.TrimSpace(name) == "" || strings.TrimSpace(value) == "" {
			return invalid("the name or the value of the label %.80q is empty", name+"="+value)
		}
	}
	return nil
}

// namedIDs returns the ids of the events that f names, newest first.
func (f Filter) namedIDs(v store.View) (ids []int64, err error) {
	for _, key := range f.Keys {
		id, err := lookUp(v, f.Source, key)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	for _, name := range f.Events {
		source, key, _ := strings.Cut(name, "/")
		id, err := lookUp(v, source, key)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return store.NewestFirst(ids), nil
}

// labelInWords matches the ways in which people write a label: order=17, ?order=17, order: 17 and order 17.
var labelInWords = regexp.MustCompile(`^[?&]?([^=:\s]+)\s*[=:\s]\s*(.*)$`)

// withSearchText narrows s to the events that have f.Search as a label's value, as
// a label's name and value, or as their key. One reading never hides another.
func (f Filter) withSearchText(v store.View, s store.Search) (store.Search, error) {
	either := s
	either.LabelValues = append([]string{f.Search}, s.LabelValues...)

	if words := labelInWords.FindStringSubmatch(f.Search); words != nil {
		name, value := words[1], words[2]
		if other, taken := s.Labels[name]; !taken || other == value {
			byName := s
			byName.Labels = map[string]string{name: value}
			maps.Copy(byName.Labels, s.Labels)
			either.Or = &byName
		}
	}

	found, err := findKey(v, f.Source, f.Search)
	byKey := s
	byKey.IDs = nil
	for _, ref := range found {
		if s.IDs == nil || slices.Contains(s.IDs, ref.ID) {
			byKey.IDs = append(byKey.IDs, ref.ID)
		}
	}
	if byKey.IDs == nil {
		return either, err
	}
	byKey.IDs = store.NewestFirst(byKey.IDs)
	byKey.Or = &either
	return byKey, err
}

// findKey returns the events with a key, in one source or, if that is empty, in all.
func findKey(v store.View, source, typed string) ([]store.Ref, error) {
	found, err := v.Find(event.TypedKey(typed))
	return slices.DeleteFunc(found, func(r store.Ref) bool { return source != "" && r.Source != source }), err
}

// lookUp returns the id of the one event with a key.
func lookUp(v store.View, source, typed string) (int64, error) {
	found, err := findKey(v, source, typed)
	switch {
	case err != nil:
		return 0, err
	case len(found) == 0 && source != "":
		return 0, notFound("source %q has no event with the key %.200q", source, typed)
	case len(found) == 0:
		return 0, notFound("there is no event with the key %.200q", typed)
	case len(found) > 1:
		var sources []string
		for _, m := range found {
			sources = append(sources, m.Source)
		}
		slices.Sort(sources)
		return 0, invalid("the key %.200q stands in several sources (%s); say which with --source",
			typed, strings.Join(sources, ", "))
	}
	return found[0].ID, nil
}
