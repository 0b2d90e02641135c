package ops

import (
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/wire"
)

// unsettled lists the states of the runs that retry or skip may still change.
var unsettled = []store.State{store.Waiting, store.Running, store.Dead}

// checkFilter refuses a filter with an empty value, which would select more than was meant.
func checkFilter(f api.Filter) error {
	if err := wire.CheckNotEmpty(f); err != nil {
		return invalid("%v", err)
	}
	if f.Limit < 0 {
		return invalid("the limit cannot be negative")
	}
	if f.HasRun && f.Flow == "" {
		return invalid("has_run needs the name of a flow")
	}
	return nil
}

// filtersBesides returns the names of the filters that are set in f, except for some.
func filtersBesides(f api.Filter, except ...string) []string {
	return slices.DeleteFunc(wire.Given(f), func(name string) bool { return slices.Contains(except, name) })
}

// runStates returns the states that a run which f selects can be in, or nil for any.
func runStates(f api.Filter) []store.State {
	switch {
	case f.State != "":
		return []store.State{store.State(f.State)}
	case f.Problem != "":
		return unsettled
	case f.Step != "" || f.Error != "":
		return append(slices.Clip(unsettled), store.Skipped)
	default:
		return nil
	}
}

// selectsRun reports whether r is one of the runs by which f selects events.
func selectsRun(f api.Filter, r views.RunSummary) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	states := runStates(f)
	return is(f.Flow, r.Flow) && is(f.Step, r.Step) && is(f.Problem, r.Problem) &&
		strings.Contains(r.Error, f.Error) && (states == nil || slices.Contains(states, r.State))
}

func namesEvents(f api.Filter) bool { return len(f.Keys)+len(f.Events) > 0 }

// resolve checks a filter, looks up its keys, and returns what to read from the store.
func resolve(v store.View, f api.Filter) (s selection, err error) {
	if err := checkFilter(f); err != nil {
		return s, err
	}
	if f.State != "" && !slices.Contains(api.States(), f.State) {
		return s, invalid("there is no state %.32q; the states are %q", f.State, api.States())
	}
	s.match = f.Match
	s.search = views.Search{
		Source:      f.Source,
		Type:        f.Type,
		Labels:      f.Labels,
		LabelValues: f.LabelValues,
		Since:       f.Since,
		Until:       f.Until,
		Flow:        f.Flow,
		States:      runStates(f),
		Step:        f.Step,
		Error:       f.Error,
		Problem:     f.Problem,
	}
	if s.search.IDs, err = namedIDs(v, f); err != nil || f.Search == "" {
		return s, err
	}
	s.search, err = withSearchText(v, s.search, strings.TrimSpace(f.Search))
	return s, err
}

// namedIDs returns the ids of the events that f names, newest first.
func namedIDs(v store.View, f api.Filter) (ids []int64, err error) {
	for _, key := range f.Keys {
		id, err := lookUp(v, f.Source, key)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	for _, name := range f.Events {
		source, key, _ := strings.Cut(name, "/")
		if source == "" || key == "" {
			return nil, invalid("write the event %.200q as source/key", name)
		}
		id, err := lookUp(v, source, key)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return views.NewestFirst(ids), nil
}

// findKey returns the events with a key, in one source or, if that is empty, in all.
func findKey(v store.View, source, key string) ([]store.Ref, error) {
	found, err := v.Find(event.TypedKey(key))
	return slices.DeleteFunc(found, func(r store.Ref) bool { return source != "" && r.Source != source }), err
}

// lookUp returns the id of the one event with a key.
func lookUp(v store.View, source, key string) (int64, error) {
	if key == "" {
		return 0, errNoKey
	}
	found, err := findKey(v, source, key)
	switch {
	case err != nil:
		return 0, err
	case len(found) == 0 && source != "":
		return 0, notFound("source %.200q has no event with the key %.200q", source, key)
	case len(found) == 0:
		return 0, notFound("there is no event with the key %.200q", key)
	case len(found) > 1:
		return 0, inSeveralSources(key, convertAll(found, func(r store.Ref) string { return r.Source }))
	}
	return found[0].ID, nil
}

var errNoKey = invalid("the key is empty")

func inSeveralSources(key string, sources []string) error {
	slices.Sort(sources)
	return invalid("the key %.200q stands in several sources (%s); say which with --source",
		key, strings.Join(sources, ", "))
}
