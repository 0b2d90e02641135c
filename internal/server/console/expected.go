package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/story"
)

// providerTimeout is how long a provider has to answer for one job.
const providerTimeout = 20 * time.Second

// An expectedList is the data of the page that lists the jobs which have not come.
type expectedList struct {
	api.ExpectationPage
	Newer, Older string
}

func (c console) expected(_ http.ResponseWriter, r *http.Request) (*view, error) {
	f, err := parseFilter(withoutBlanks(r.URL.Query(), "cursor", "trail"))
	if err != nil {
		return nil, err
	}
	f.Limit = cmp.Or(f.Limit, eventsPerPage)
	found, err := c.ops.Expectations(r.Context(), api.ListRequest{Filter: f, Cursor: r.FormValue("cursor")})
	data := expectedList{ExpectationPage: found}
	data.Newer, data.Older = neighbours("expected", r.URL.Query(), found.NextCursor)
	return &view{name: "expected", Title: "Expected", Data: data}, err
}

// A jobPage is the data of the page about an id that is no event's key, or is the application's own.
type jobPage struct {
	ID       string
	Expected *api.Expected
	Timeline []timelineEntry
	Askable  []string
}

// job shows what is known of an id, other than the event that has it as its key.
func (c console) job(_ http.ResponseWriter, r *http.Request) (*view, error) {
	source, id := r.FormValue("source"), r.FormValue("key")
	found, err := c.expectationsOf(r.Context(), source, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		data := jobPage{ID: id, Askable: c.local().askable(source)}
		return &view{name: "job", Status: http.StatusNotFound, Title: id, Data: data}, nil
	}
	x := &found[0]
	data := jobPage{ID: x.ID, Expected: x}
	if x.IsByID() {
		data.Askable = c.local().askable(x.Source)
	}
	data.Timeline = withLinks(story.OfExpectation(&x.Expectation), api.EventName{}, nil)
	return &view{name: "job", Title: x.ID, Data: data}, nil
}

// jobLink returns the address of an expectation's page. An own id may equal the key of another job's event.
func jobLink(x api.Expectation) string {
	if x.IsByID() {
		return link("event", "source", x.Source, "key", x.ID)
	}
	return link("job", "source", x.Source, "key", x.ID)
}

// expectationsOf returns the expectations with an id, in any state, of one source or, if that is empty, of all.
func (c console) expectationsOf(ctx context.Context, source, id string) (found []api.Expected, err error) {
	sources := []string{source}
	if source == "" {
		cluster, err := c.ops.Cluster(ctx)
		if err != nil {
			return nil, err
		}
		sources = cluster.Sources
	}
	for _, source := range sources {
		switch x, err := c.ops.Expectation(ctx, api.ExpectationRequest{Job: api.Job{Source: source, ID: id}}); {
		case err == nil:
			found = append(found, x)
		case !errors.Is(err, api.ErrNotFound):
			return nil, err
		}
	}
	return found, nil
}

// askable returns the sources whose providers can be asked: any, or only the one that is named.
func (l Local) askable(source string) []string {
	return slices.DeleteFunc(slices.Clone(l.Askable), func(name string) bool { return source != "" && name != source })
}

// ask asks a provider for a job, and leads to its event.
func (c console) ask(w http.ResponseWriter, r *http.Request) (*view, error) {
	source := r.FormValue("source")
	if !slices.Contains(c.local().Askable, source) {
		return nil, api.ErrInvalid.Errorf("this node has no API key with which to ask the provider of %.64q", source)
	}
	key := r.FormValue("key")
	if key == "" {
		return nil, api.ErrInvalid.Errorf("the job's id is empty")
	}
	liftWriteTimeout(w)
	report, err := c.ops.Reconcile(r.Context(), api.ReconcileRequest{Source: source, Key: key})
	switch {
	case errors.Is(err, api.ErrNotFound):
		return errorView(http.StatusNotFound, "The provider has no such job", err.Error()), nil
	case err != nil:
		return errorView(http.StatusBadGateway, "The job was not fetched", err.Error()), nil
	}
	for _, job := range report.Found {
		key = job.Key // It may differ from the id.
	}
	Redirect(w, link("event", "source", source, "key", key))
	return nil, nil
}
