package store

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"
)

// erasePage keeps each transaction short, so that deliveries wait little.
const erasePage = 100

// ErasedError stands in place of the error of an erased attempt.
const ErasedError = "erased"

// Erased says what [Store.Erase] has done.
type Erased struct {
	Events       int
	Expectations int
	SkippedRuns  int
}

// errUnsettled means that a run has been replayed, or has died, since the runs were skipped.
var errUnsettled = errors.New("its runs keep being started again")

// Erase removes all that events hold but their keys, types and times, and the expectations of
// the events and of jobs. It first skips their runs that are waiting, running or dead. Removed
// is given the outputs that each commit has removed. After an error, the result says how far it got.
//
// The bytes may stay in the database's files until [Store.Scrub].
func (s *Store) Erase(ctx context.Context, events []Ref, jobs []Job, removed func([]Outputs)) (Erased, error) {
	var total Erased
	if err := s.skipUnsettled(ctx, events, &total); err != nil {
		return total, err
	}
	var pages []erasure
	for page := range slices.Chunk(events, erasePage) {
		pages = append(pages, erasure{events: page})
	}
	for page := range slices.Chunk(jobs, erasePage) {
		pages = append(pages, erasure{jobs: page})
	}
	for _, page := range pages {
		start := time.Now()
		err := s.write(ctx, page.apply)
		for tries := 0; errors.Is(err, errUnsettled) && tries < 3; tries++ {
			if err = s.skipUnsettled(ctx, page.events, &total); err == nil {
				err = s.write(ctx, page.apply)
			}
		}
		if err != nil {
			return total, err
		}
		total.Events += len(page.events)
		total.Expectations += page.expectations
		removed(page.outputs)
		Yield(ctx, start)
	}
	return total, nil
}

// skipUnsettled skips runs in one change, so that none of them gets its turn when the one before it goes.
func (s *Store) skipUnsettled(ctx context.Context, events []Ref, total *Erased) error {
	var change string
	for page := range slices.Chunk(events, changePage) {
		runs, err := Read(ctx, s, func(v View) ([]CountedRun, error) { return unsettledRuns(v.tx, page, "") })
		if err == nil && len(runs) > 0 && change == "" {
			change, err = s.OpenChange(ctx, Skip, noRequest, Flow{})
		}
		if err == nil && len(runs) > 0 {
			err = s.CountRuns(ctx, change, runs, nil)
		}
		if err != nil {
			return err
		}
	}
	if change == "" {
		return nil
	}
	if err := s.EndCount(ctx, change); err != nil {
		return err
	}
	if err := s.ConfirmChange(ctx, change); err != nil {
		return err
	}
	done, err := s.CarryOut(ctx, change, nil)
	total.SkippedRuns += done.Changed
	if err != nil {
		return err
	}
	return s.MarkChangeReported(ctx, change)
}

func unsettledRuns(tx Tx, events []Ref, locking string) ([]CountedRun, error) {
	in, args := inEvents(events)
	runs, err := Select(tx, `SELECT event_id, flow, token, state FROM runs WHERE event_id `+in+locking, args,
		func(r *CountedRun) []any { return []any{&r.Event, &r.Flow, &r.Token, &r.State} })
	names := map[int64]Name{}
	for _, e := range events {
		names[e.ID] = e.Name
	}
	for i := range runs {
		runs[i].Of = names[runs[i].Event]
	}
	return slices.DeleteFunc(runs, func(r CountedRun) bool { return r.State == Done || r.State == Skipped }), err
}

func inEvents(events []Ref) (in string, args []any) {
	ids := make([]int64, len(events))
	for i, e := range events {
		ids[i] = e.ID
	}
	return inList(ids)
}

// An erasure is one commit of [Store.Erase], with room for what it removed.
type erasure struct {
	events []Ref
	jobs   []Job

	expectations int
	outputs      []Outputs
}

func (e *erasure) apply(t *txn) error {
	if err := checkRefs(t, e.events); err != nil {
		return err
	}
	if err := e.removeExpectations(t); err != nil {
		return err
	}
	if err := setSetting(t, scrubDue, rand.Text()); err != nil || len(e.events) == 0 {
		return err
	}
	if err := e.removeLabels(t); err != nil {
		return err
	}

	// A replay locks the body too, so once that is gone no run can start.
	in, args := inEvents(e.events)
	if _, err := t.Exec(`DELETE FROM bodies WHERE event_id `+in, args...); err != nil {
		return err
	}
	unsettled, err := unsettledRuns(t, e.events, ` FOR UPDATE`)
	if err != nil {
		return err
	}
	if len(unsettled) > 0 {
		return errUnsettled
	}
	if e.outputs, err = (View{tx: t}).OutputsOf(e.events); err != nil {
		return err
	}
	for _, statement := range []string{
		eraseRuns + ` WHERE`,
		`DELETE FROM conflicts WHERE`,
		`UPDATE attempts SET error = '` + ErasedError + `' WHERE error <> '' AND`,
		`UPDATE run_history SET outputs = '{}' WHERE`,
		`UPDATE change_runs SET grp = '' WHERE change_id IN (SELECT id FROM changes) AND`,
	} {
		if _, err := t.Exec(statement+` event_id `+in, args...); err != nil {
			return err
		}
	}
	return nil
}

func (e *erasure) removeExpectations(t *txn) error {
	jobs := slices.Clone(e.jobs)
	for _, event := range e.events {
		jobs = append(jobs, jobsOf(event.Name)...)
	}
	found, err := lockExpectations(t, jobs)
	var doomed []*expectation
	for job, x := range found {
		hasEvent := slices.ContainsFunc(e.events, func(event Ref) bool { return found.of(event.Name) == x })
		if hasEvent || slices.Contains(e.jobs, job) {
			doomed = append(doomed, x)
		}
	}
	removeExpectations(t, doomed)
	e.expectations = len(doomed)
	return err
}

var deleteLabels = newStatement[labelRow](Bulk{
	Kind: Delete, Table: "labels", Where: `value = :value AND event_id = :event_id AND name = :name`,
})

// removeLabels also marks the events as erased, so that no later delivery adds anything to them.
func (e *erasure) removeLabels(t *txn) error {
	in, args := inEvents(e.events)
	var rows []labelRow
	err := t.Query(`SELECT id, labels FROM events WHERE id `+in+` FOR UPDATE`, args, func(row Row) error {
		var id int64
		var labels map[string]string
		err := row.Scan(&id, JSON(&labels))
		rows = append(rows, labelRowsOf(id, labels)...)
		return err
	})
	if err != nil {
		return err
	}
	deleteLabels.send(t, rows, nil)
	_, err = t.Exec(`UPDATE events SET labels = '{}', erased_at = coalesce(erased_at, ?) WHERE id `+in,
		append([]any{t.Now().UnixMicro()}, args...)...)
	return err
}

// OutputsOf returns the outputs of the events' runs, with those that replays have replaced.
func (v View) OutputsOf(events []Ref) ([]Outputs, error) {
	in, args := inEvents(events)
	return Select(v.tx, `SELECT outputs FROM runs WHERE event_id `+in+`
		UNION ALL SELECT outputs FROM run_history WHERE event_id `+in, slices.Concat(args, args),
		func(o *Outputs) []any { return []any{JSON(o)} })
}

// ExpectedAs returns the jobs of any source that have an id and an expectation.
func (v View) ExpectedAs(id string) (jobs []Job, err error) {
	return Select(v.tx, `SELECT source, id FROM expectations WHERE id = ? ORDER BY source`, []any{id},
		func(job *Job) []any { return []any{SourceInto(&job.Source), &job.ID} })
}
