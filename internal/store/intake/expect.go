package intake

import (
	"context"
	"maps"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// An expectRequest is a call of [Expect], and its result.
type expectRequest struct {
	expectations.New
	stored  *expectations.Row
	outcome store.Outcome
}

var expecting = store.Operation[expectRequest]{Kind: store.Expectations, Apply: expectAll}

// Expect stores an expectation unless its job has one, and returns the one that the job has
// now. The outcome is Accepted if it is new, Duplicate if the job had the same one, and
// otherwise Conflict. If the job's event has come already, the expectation is met at once.
func Expect(ctx context.Context, s *store.Store, n expectations.New) (expectations.Expectation, store.Outcome, error) {
	request := &expectRequest{New: n}
	if err := expecting.Submit(ctx, s, request); err != nil {
		return expectations.Expectation{}, "", err
	}
	return request.stored.Expectation, request.outcome, nil
}

func expectAll(t *store.Txn, requests []*expectRequest) error {
	jobs := make([]expectations.Job, len(requests))
	for i, r := range requests {
		jobs[i] = r.Job
	}
	found, err := expectations.Lock(t, jobs)
	if err != nil {
		return err
	}

	var added, known []*expectations.Row
	for _, r := range requests {
		r.outcome = store.Duplicate
		if x := found[r.Job]; x == nil {
			r.outcome = store.Accepted
			found[r.Job] = r.Row(t.Now())
			added = append(added, found[r.Job])
		} else if x.Context == nil {
			known = append(known, x)
		}
		r.stored = found[r.Job]
	}
	if err := expectations.ReadContexts(t, known...); err != nil {
		return err
	}
	for _, r := range requests {
		if r.outcome == store.Duplicate && !r.IsSameAs(r.stored) {
			r.outcome = store.Conflict
		}
	}
	expectations.Insert(t, added)
	return joinEarlierEvents(t, added)
}

// joinEarlierEvents joins new expectations to the events that came before them. Those events
// get the labels, and their runs that wait for a context, or have died for want of one, go on.
func joinEarlierEvents(t *store.Txn, added []*expectations.Row) error {
	var names []store.Name
	for _, x := range added {
		names = append(names, x.EventNames()...)
	}
	ids, err := t.FindForWrite(names)
	if err != nil {
		return err
	}

	bound, err := expectations.TicketsOf(t, slices.Collect(maps.Values(ids)))
	if err != nil {
		return err
	}

	var earlier []int64
	var arrivals expectations.Arrivals
	labels := map[int64]map[string]string{}
	for _, x := range added {
		for _, name := range x.EventNames() {
			id, hasCome := ids[name]
			if !hasCome {
				continue
			}
			earlier = append(earlier, id)
			if _, isAnothers := bound[id]; len(x.Labels) > 0 && !isAnothers {
				labels[id] = x.Labels
			}
			arrivals.AddByID(x, store.Ref{ID: id, Name: name}, t.Now())
		}
	}
	arrivals.Record(t)
	runs.ReleaseFromContext(t, earlier)
	return events.AddLabels(t, labels)
}
