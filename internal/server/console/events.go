package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
)

const (
	eventsPerPage = 50
	maxLimit      = 250
	// expectedShown is how many expected jobs stand above the events that a search has found.
	expectedShown = 10
)

// formFields lists the filters that have a field of their own. Any other is shown beside them.
var formFields = []string{
	"source", "flow", "step", "state", "error", "type", "label", "match", "since", "until", "zone",
}

// An eventList is the data of the page that lists events.
type eventList struct {
	api.EventPage
	Filter  url.Values
	Mistake string // What is wrong with the filter.
	// Newer and Older are the addresses of the pages beside this one, if there are any.
	Newer, Older string

	Sources, Flows, Steps, States []string // What the form offers.
	Replayable                    []string // The flows that could take these events.

	// These are for a search.
	Expected    []api.Expectation
	AllExpected string   // The address of the whole list, if Expected is only its start.
	IsHidden    bool     // It finds events, and the other filters leave none of them.
	Askable     []string // The sources whose providers can be asked.
}

func (c console) events(w http.ResponseWriter, r *http.Request) (*view, error) {
	query := r.URL.Query()
	data := eventList{Filter: withoutBlanks(query, "cursor", "trail")}
	if data.Filter.Has("search") {
		data.Filter.Set("search", strings.TrimSpace(query.Get("search")))
	}
	if !data.Filter.Has("since") && !data.Filter.Has("until") {
		data.Filter.Del("zone")
	}
	cluster, err := c.ops.Cluster(r.Context())
	if err != nil {
		return nil, err
	}
	data.offerChoices(cluster)

	v := &view{name: "events", Title: "Events", Data: &data}
	switch err := c.list(r, &data); {
	case errors.Is(err, api.ErrInvalid), errors.Is(err, api.ErrNotFound), errors.Is(err, api.ErrStaleCursor):
		v.Status = api.CodeOf(err).HTTPStatus()
		data.Mistake = err.Error()
	case err != nil:
		return nil, err
	}
	if only := data.onlyResult(); only != "" && !query.Has("cursor") {
		Redirect(w, only)
		return nil, nil
	}
	return v, nil
}

func (c console) list(r *http.Request, data *eventList) error {
	f, err := parseFilter(data.Filter)
	if err != nil {
		return err
	}
	if f.Limit > maxLimit {
		return api.ErrInvalid.Errorf("limit: a page holds at most %d", maxLimit)
	}
	isLimited := f.Limit != 0
	if !isLimited {
		f.Limit = eventsPerPage
	}
	request := api.ListRequest{Filter: f, Cursor: r.FormValue("cursor")}
	if data.EventPage, err = c.ops.Events(r.Context(), request); err != nil {
		return err
	}
	if isLimited && len(data.Events) == f.Limit {
		data.NextCursor = ""
	}
	data.Newer, data.Older = neighbours("events", r.URL.Query(), data.NextCursor)
	if r.FormValue("cursor") != "" {
		return nil
	}
	if err := c.findExpected(r.Context(), f, data); err != nil {
		return err
	}
	if f.Search == "" || len(data.Events)+len(data.Expected) > 0 {
		return nil
	}
	return c.explainNoResult(r, f, data)
}

// findExpected adds the jobs without an event that have the text or the labels which f looks for.
func (c console) findExpected(ctx context.Context, f api.Filter, data *eventList) error {
	wanted := api.Filter{Search: f.Search, Labels: f.Labels, Source: f.Source, Limit: expectedShown}
	if wanted.Search == "" && len(f.LabelValues) == 1 {
		wanted.Search = f.LabelValues[0]
	}
	if wanted.Search == "" && wanted.Labels == nil {
		return nil
	}
	page, err := c.ops.Expectations(ctx, api.ListRequest{Filter: wanted})
	data.Expected = page.Expectations
	if page.NextCursor != "" {
		labels := url.Values{}
		for name, value := range wanted.Labels {
			labels.Add("label", name+"="+value)
		}
		slices.Sort(labels["label"])
		data.AllExpected = linkWith("expected", labels, "search", wanted.Search, "source", wanted.Source)
	}
	return err
}

// explainNoResult finds out whether the other filters hide what a search has found, and who could be asked for it.
func (c console) explainNoResult(r *http.Request, f api.Filter, data *eventList) error {
	unfiltered, err := c.ops.Events(r.Context(), api.ListRequest{Filter: api.Filter{Search: f.Search, Limit: 1}})
	data.IsHidden = len(unfiltered.Events) > 0
	if err != nil || data.IsHidden {
		return err
	}
	data.Askable = c.local().askable(f.Source)
	return nil
}

// onlyResult returns the address of the one job that a plain search has found, if it has found just one.
func (l *eventList) onlyResult() string {
	switch {
	case len(l.Filter) != 1 || !l.Filter.Has("search") || len(l.Events)+len(l.Expected) != 1:
		return ""
	case len(l.Events) == 1:
		return link("event", "source", l.Events[0].Source, "key", l.Events[0].Key)
	default:
		return jobLink(l.Expected[0])
	}
}

// offerChoices fills the form's menus. Each has the value that was asked for, even if no node has that any more.
func (l *eventList) offerChoices(cluster api.Cluster) {
	l.Sources = cluster.Sources
	for _, flow := range cluster.Flows {
		l.Flows = append(l.Flows, flow.Name)
		if !l.allows("flow", flow.Name) {
			continue
		}
		l.Steps = append(l.Steps, flow.Steps...)
		if l.allows("source", flow.Sources...) {
			l.Replayable = append(l.Replayable, flow.Name)
		}
	}
	slices.Sort(l.Steps)
	l.Steps = slices.Compact(l.Steps)
	for _, state := range api.States() {
		l.States = append(l.States, string(state))
	}
	menus := map[string]*[]string{"source": &l.Sources, "flow": &l.Flows, "step": &l.Steps, "state": &l.States}
	for name, menu := range menus {
		if !l.allows(name, *menu...) {
			*menu = append(*menu, l.Filter.Get(name))
		}
	}
}

// allows reports whether a filter is not set, or is one of the values.
func (l *eventList) allows(name string, values ...string) bool {
	return !l.Filter.Has(name) || slices.Contains(values, l.Filter.Get(name))
}

// Can reports whether a verb applies to runs in the state that is asked for.
func (l *eventList) Can(verb api.Verb) bool {
	switch verb {
	case api.Retry:
		return l.allows("state", "waiting", "dead")
	case api.Skip:
		return l.allows("state", "waiting", "running", "dead")
	default:
		return l.allows("state", "done", "dead", "skipped")
	}
}

// A menu is a field of the form that offers choices.
type menu struct {
	Label, Name, Chosen string
	Choices             []string
}

// Menu returns the menu with a label.
func (l *eventList) Menu(label string, choices []string) menu {
	name := strings.ToLower(label)
	return menu{Label: label, Name: name, Chosen: l.Filter.Get(name), Choices: choices}
}

// OtherFilters returns the filters that the form has no field for.
func (l *eventList) OtherFilters() url.Values { return withoutBlanks(l.Filter, formFields...) }

// neighbours returns the addresses of the pages before and after one. A cursor leads only to
// older rows, so each address keeps the trail of the cursors that led to it.
func neighbours(page string, query url.Values, nextCursor string) (newer, older string) {
	trail := strings.Fields(query.Get("trail"))
	at := func(trail []string) string {
		if len(trail) == 0 {
			return linkWith(page, query, "cursor", "", "trail", "")
		}
		last := len(trail) - 1
		return linkWith(page, query, "cursor", trail[last], "trail", strings.Join(trail[:last], " "))
	}
	if cursor := query.Get("cursor"); cursor != "" {
		newer = at(trail)
		trail = append(trail, cursor)
	}
	if nextCursor != "" {
		older = at(append(trail, nextCursor))
	}
	return newer, older
}
