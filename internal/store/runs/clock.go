package runs

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// A futureRun is an unfinished run with times from before the clock was put back.
type futureRun struct {
	releaseRow
	state store.State
}

// FixFutureTimes corrects some of the runs in q that were last written while the clock was ahead, and
// returns how many. A waiting run keeps the length of its wait. A running run whose lease ends more
// than term from now gets a few seconds, in which a holder that is alive renews it.
func FixFutureTimes(ctx context.Context, s *store.Store, q store.Queue, term time.Duration) (fixed int, err error) {
	// There is nearly always none, so a long queue is first searched without a write lock.
	found, err := store.Read(ctx, s, func(v store.View) ([]futureRun, error) {
		return findFutureRuns(v, q, term, ` LIMIT 1`)
	})
	if err != nil || len(found) == 0 {
		return 0, err
	}
	err = s.Write(ctx, func(t *store.Txn) error {
		found, err := findFutureRuns(t.View, q, term, ` LIMIT 1000 FOR UPDATE SKIP LOCKED`)
		rows := make([]releaseRow, len(found))
		for i, run := range found {
			rows[i] = run.corrected(t.Now())
		}
		releaseRuns.Send(t, rows, nil)
		t.WakeAll()
		fixed = len(rows)
		return err
	})
	return fixed, err
}

func findFutureRuns(v store.View, q store.Queue, term time.Duration, ending string) ([]futureRun, error) {
	horizon := v.Now().Add(store.ClockSlack).UnixMicro()
	return store.Select(v, `SELECT event_id, flow, state, due_at, since, waits_for, tried_at FROM runs
		WHERE flow = ? AND step = ? AND due_at > ?
		AND (tried_at > ? OR waits_for = '' AND since > ? OR state = 'running' AND due_at > ?)`+ending,
		[]any{q.Flow, q.Step, horizon, horizon, horizon, horizon + term.Microseconds()},
		func(r *futureRun) []any {
			return []any{
				&r.Event, &r.Flow, &r.state, store.Time(&r.DueAt), store.Time(&r.Since), &r.WaitsFor, store.Time(&r.At),
			}
		})
}

func (r futureRun) corrected(now time.Time) releaseRow {
	const renewWithin = 5 * time.Second
	row := releaseRow{ID: r.ID, WaitsFor: r.WaitsFor, DueAt: now, Since: now, At: now}
	switch {
	case r.WaitsFor == routing.ForRename:
		row.DueAt = neverDue
		return row
	case r.state == store.Running:
		row.DueAt = now.Add(renewWithin)
	case r.At.After(now):
		row.DueAt = now.Add(max(r.DueAt.Sub(r.At), 0))
	}
	if r.WaitsFor != "" {
		row.Since = row.DueAt
	} else if r.Since.Before(now) {
		row.Since = r.Since
	}
	return row
}
