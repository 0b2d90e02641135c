package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// erasePage keeps each transaction short, so that deliveries wait little.
const erasePage = 100

// Erased says what [Erase] has done.
type Erased struct {
	Events       int
	Expectations int
	SkippedRuns  int
}

// errRunsActive means that a run has been replayed, or has died, since the runs were skipped.
var errRunsActive = errors.New("its runs keep being started again")

// Erase removes everything that events hold, except their keys, types and times. It also removes
// their expectations, and those of jobs. It first skips their runs that are waiting, running
// or dead. The removal of their saved files becomes due. After an error,
// the result says how far it got. Each commit adds what it erases to entry, in the audit.
//
// The bytes may stay in the database's files until [Scrub].
func Erase(
	ctx context.Context, s *store.Store, refs []store.Ref, jobs []expectations.Job, entry audit.Entry,
) (Erased, error) {
	var total Erased
	if err := skipActiveRuns(ctx, s, refs, &total); err != nil {
		return total, err
	}
	var pages []erasure
	for page := range slices.Chunk(refs, erasePage) {
		pages = append(pages, erasure{events: page})
	}
	for page := range slices.Chunk(jobs, erasePage) {
		pages = append(pages, erasure{jobs: page})
	}
	for _, page := range pages {
		start := time.Now()
		apply := func(t *store.Txn) error {
			if err := page.apply(t); err != nil {
				return err
			}
			return audit.Record(t, entry, len(page.events)+page.expectations)
		}
		err := s.Write(ctx, apply)
		for tries := 0; errors.Is(err, errRunsActive) && tries < 3; tries++ {
			if err = skipActiveRuns(ctx, s, page.events, &total); err == nil {
				err = s.Write(ctx, apply)
			}
		}
		if err != nil {
			return total, err
		}
		total.Events += len(page.events)
		total.Expectations += page.expectations
		store.Yield(ctx, start)
	}
	return total, nil
}

// skipActiveRuns skips the runs of events that are waiting, running or dead. It makes one change
// of them all, so that none gets its turn in a group when the run before it is skipped.
func skipActiveRuns(ctx context.Context, s *store.Store, refs []store.Ref, total *Erased) error {
	var change string
	for page := range slices.Chunk(refs, changes.PageSize) {
		active, err := store.Read(ctx, s, func(v store.View) ([]changes.CountedRun, error) {
			return activeRuns(v, page, "")
		})
		if err == nil && len(active) > 0 && change == "" {
			change, err = changes.Open(ctx, s, changes.Skip, changes.NoRequest, routing.Flow{})
		}
		if err == nil && len(active) > 0 {
			err = changes.AddRuns(ctx, s, change, active, nil)
		}
		if err != nil {
			return err
		}
	}
	if change == "" {
		return nil
	}
	if err := changes.EndCount(ctx, s, change); err != nil {
		return err
	}
	if err := changes.Confirm(ctx, s, change, nil); err != nil {
		return err
	}
	done, err := changes.CarryOut(ctx, s, change, nil)
	total.SkippedRuns += done.Changed
	if err != nil {
		return err
	}
	return changes.MarkReported(ctx, s, change)
}

// activeRuns returns the runs of events that are neither done nor skipped. Locking ends the query.
func activeRuns(v store.View, refs []store.Ref, locking string) ([]changes.CountedRun, error) {
	in, args := store.InList(events.IDsOf(refs))
	all, err := store.Select(v, `SELECT event_id, flow, token, state FROM runs WHERE event_id `+in+locking, args,
		func(r *changes.CountedRun) []any { return []any{&r.Event, &r.Flow, &r.Token, &r.State} })
	names := map[int64]store.Name{}
	for _, ref := range refs {
		names[ref.ID] = ref.Name
	}
	for i := range all {
		all[i].Of = names[all[i].Event]
	}
	hasEnded := func(r changes.CountedRun) bool { return r.State == store.Done || r.State == store.Skipped }
	return slices.DeleteFunc(all, hasEnded), err
}

// An erasure is one commit of [Erase], and what it removed.
type erasure struct {
	events []store.Ref
	jobs   []expectations.Job

	expectations int
}

func (e *erasure) apply(t *store.Txn) error {
	if err := events.CheckRefs(t, e.events); err != nil {
		return err
	}
	if err := e.removeExpectations(t); err != nil {
		return err
	}
	if err := MarkScrubDue(t); err != nil || len(e.events) == 0 {
		return err
	}

	// A replay locks the body too, so once that is deleted no run can start.
	ids := events.IDsOf(e.events)
	if err := events.Erase(t, ids); err != nil {
		return err
	}
	active, err := activeRuns(t.View, e.events, ` FOR UPDATE`)
	if err != nil {
		return err
	}
	if len(active) > 0 {
		return errRunsActive
	}
	if err := files.Erase(t, ids); err != nil {
		return err
	}
	if err := runs.Erase(t, ids); err != nil {
		return err
	}
	return changes.Erase(t, ids)
}

func (e *erasure) removeExpectations(t *store.Txn) error {
	jobs := slices.Clone(e.jobs)
	for _, event := range e.events {
		jobs = append(jobs, expectations.JobsOf(event.Name)...)
	}
	found, err := expectations.Lock(t, jobs)
	var toRemove []*expectations.Row
	for job, x := range found {
		hasEvent := slices.ContainsFunc(e.events, func(event store.Ref) bool { return found.Of(event.Name) == x })
		if hasEvent && x.IsByID() || slices.Contains(e.jobs, job) {
			toRemove = append(toRemove, x)
		}
	}
	expectations.Remove(t, toRemove)
	e.expectations = len(toRemove)
	return err
}
