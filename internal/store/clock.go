package store

import (
	"context"
	"time"
)

// clockSlack is how far ahead a time that was "now" when it was written may be
// before it shows that the clock has been put back.
const clockSlack = time.Minute

// MendFutureTimes brings back the unfinished runs that were last written at a time
// which is yet to come, and returns how many there were. A waiting run keeps the
// wait that it was given. A running one, whose lease cannot be longer than term,
// gets a few seconds in which a living holder renews it. An open expectation gets
// its whole time again, from now.
func (s *Store) MendFutureTimes(ctx context.Context, term time.Duration) (mended int, err error) {
	status, err := s.QueueStatus(ctx)
	if err != nil {
		return 0, err
	}
	for q := range status.FirstDue {
		for {
			n, err := s.mendQueue(ctx, q, term)
			mended += n
			if err != nil {
				return mended, err
			}
			if n == 0 {
				break
			}
		}
	}
	for {
		n, err := s.mendExpectations(ctx)
		mended += n
		if err != nil || n == 0 {
			return mended, err
		}
	}
}

type retimedRow struct {
	Job
	CreatedAt time.Time `db:"created_at"`
	Deadline  time.Time `db:"deadline"`
}

var retimeExpectations = newStatement[retimedRow](Bulk{
	Kind: Update, Table: "expectations", Set: `created_at = :created_at, deadline = :deadline, check_at = :deadline`,
	Where: isJob,
})

// mendExpectations mends some of the open expectations that were made, or last looked into, in the future.
func (s *Store) mendExpectations(ctx context.Context) (mended int, err error) {
	jobs, err := Read(ctx, s, func(v View) ([]Job, error) {
		horizon := v.Now().Add(clockSlack).UnixMicro()
		return Select(v.tx, `SELECT source, id FROM expectations
			WHERE check_at > ? AND (created_at > ? OR check_at > deadline) LIMIT 1000`, []any{horizon, horizon},
			func(job *Job) []any { return []any{SourceInto(&job.Source), &job.ID} })
	})
	if err != nil || len(jobs) == 0 {
		return 0, err
	}
	defer Yield(ctx, time.Now())
	return len(jobs), s.write(ctx, func(t *txn) error {
		found, err := lockExpectations(t, jobs)
		var open []*expectation
		for _, job := range jobs {
			if x := found[job]; x != nil && x.State == Open {
				open = append(open, x)
			}
		}
		deleteExpectationLabels.send(t, expectationLabelRows(open), nil) // Their index holds the time of making.
		rows := make([]retimedRow, len(open))
		for i, x := range open {
			if ahead := x.CreatedAt.Sub(t.Now()); ahead > 0 {
				x.CreatedAt = x.CreatedAt.Add(-ahead)
				x.Deadline = x.Deadline.Add(-ahead)
			}
			rows[i] = retimedRow{Job: x.Job, CreatedAt: x.CreatedAt, Deadline: x.Deadline}
		}
		retimeExpectations.send(t, rows, nil)
		insertExpectationLabels.send(t, expectationLabelRows(open), nil)
		return err
	})
}

// A futureRun is a run with times from before the clock was put back.
type futureRun struct {
	releaseRow
	state State
}

func (s *Store) mendQueue(ctx context.Context, q Queue, term time.Duration) (mended int, err error) {
	// Nearly always there is none, and a long queue is looked through without a write lock.
	found, err := Read(ctx, s, func(v View) ([]futureRun, error) { return findFutureRuns(v.tx, q, term, ` LIMIT 1`) })
	if err != nil || len(found) == 0 {
		return 0, err
	}
	defer Yield(ctx, time.Now())
	err = s.write(ctx, func(t *txn) error {
		runs, err := findFutureRuns(t, q, term, ` LIMIT 1000 FOR UPDATE SKIP LOCKED`)
		rows := make([]releaseRow, len(runs))
		for i, run := range runs {
			rows[i] = run.broughtBackTo(t.Now())
		}
		releaseRuns.send(t, rows, nil)
		t.wakeAll()
		mended = len(rows)
		return err
	})
	return mended, err
}

func findFutureRuns(tx Tx, q Queue, term time.Duration, ending string) ([]futureRun, error) {
	horizon := tx.Now().Add(clockSlack).UnixMicro()
	return Select(tx, `SELECT event_id, flow, state, due_at, since, waits_for, tried_at FROM runs
		WHERE flow = ? AND step = ? AND due_at > ?
		AND (tried_at > ? OR waits_for = '' AND since > ? OR state = 'running' AND due_at > ?)`+ending,
		[]any{q.Flow, q.Step, horizon, horizon, horizon, horizon + term.Microseconds()},
		func(r *futureRun) []any {
			return []any{&r.Event, &r.Flow, &r.state, Time(&r.DueAt), Time(&r.Since), &r.WaitsFor, Time(&r.At)}
		})
}

func (r futureRun) broughtBackTo(now time.Time) releaseRow {
	const renewWithin = 5 * time.Second
	row := releaseRow{RunID: r.RunID, WaitsFor: r.WaitsFor, DueAt: now, Since: now, At: now}
	switch {
	case r.state == Running:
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
