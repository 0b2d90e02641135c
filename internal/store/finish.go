package store

import (
	"context"
	"time"
)

// A Result ends a lease, and says how its step went. [Task.Result] starts one.
type Result struct {
	Lease
	Turn
	Attempt
	Progress

	// Delay is how long a run that has failed or snoozed waits.
	Delay time.Duration
	// AwaitsContext, for a snooze, names the run's event. Its expectation ends the snooze.
	AwaitsContext Name

	// The rest is for a run that leaves its step. It goes to the first step of Plan
	// that has no output, counting the steps that other running nodes have too.
	Plan Flow
	Place

	// A run that is given back untried is put back as it was.
	dueAt         time.Time
	cutOffs       int
	contextIsLate bool
}

func (r *Result) leavesStep() bool { return r.Outcome == AttemptDone || r.Outcome == MovedOn }

// A finishing is a result on its way through a commit.
type finishing struct {
	*Result
	held bool
}

// Finish records a result and reports whether its lease still held. If it did
// not, the run is left alone; so after an error it is safe to call again.
func (s *Store) Finish(ctx context.Context, r Result) (held bool, err error) {
	f := &finishing{Result: &r}
	if err := s.submit(ctx, s.writers.results, &write{finish: f}); err != nil {
		return false, err
	}
	return f.held, nil
}

// FinishIn is [Store.Finish] inside a transaction of the caller's, who must call
// committed once that has committed.
func (s *Store) FinishIn(tx Tx, r Result) (held bool, committed func(), err error) {
	t := s.begin(tx)
	f := &finishing{Result: &r}
	if err := finishAll(t, []*write{{finish: f}}); err != nil {
		return false, nil, err
	}
	err = t.Flush()
	return f.held, func() { s.notify(t) }, err
}

func finishAll(t *txn, writes []*write) error {
	var advancing, settling []*finishing
	var attempts []attemptRow
	for _, f := range requests(writes, func(w *write) *finishing { return w.finish }) {
		f.held = false
		if f.leavesStep() {
			advancing = append(advancing, f)
		} else {
			settling = append(settling, f)
		}
		if f.Outcome.WasTried() {
			attempts = append(attempts, attemptRow{Lease: f.Lease, Attempt: f.Attempt})
		}
	}
	expected, err := lockAwaited(t, settling)
	if err != nil {
		return err
	}
	if err := advanceAll(t, advancing); err != nil {
		return err
	}
	settleAll(t, settling, expected)
	insertAttempts.send(t, attempts, nil)
	return nil
}

// advanceAll sends runs on from their steps.
func advanceAll(t *txn, results []*finishing) error {
	rows := make([]advanceRow, len(results))
	var ending []turnRow
	for i, f := range results {
		rows[i] = advanceTo(t.cluster().next(f.Plan, f.Step, f.Place), f.Step, t.Now())
		rows[i].Lease = f.Lease
		if rows[i].State == Done && f.Group != "" {
			ending = append(ending, turnRow{RunID: f.RunID, Turn: f.Turn})
		}
	}
	lockGroups(t, groupsOf(ending))

	var ended []turnRow
	advanceRuns.send(t, rows, func(i int, _ Row) error {
		f := results[i]
		f.held = true
		t.wakeFor(Queue{Flow: f.Flow, Step: rows[i].Step}, rows[i].DueAt)
		if rows[i].State == Done {
			ended = append(ended, turnRow{RunID: f.RunID, Turn: f.Turn})
			t.ended = append(t.ended, f.Event)
		}
		return nil
	})
	if len(ending) == 0 {
		return nil
	}
	if err := t.Flush(); err != nil {
		return err
	}
	return leaveGroups(t, ended)
}

// settleAll leaves runs at their steps.
func settleAll(t *txn, results []*finishing, expected expectations) {
	rows := make([]settleRow, len(results))
	for i, f := range results {
		rows[i] = settleAfter(f.Result, t.Now())
		if expected.of(f.AwaitsContext) != nil { // It has come since the step looked for it.
			rows[i].DueAt = t.Now()
			rows[i].Since = t.Now()
			rows[i].WaitsFor = ""
		}
	}
	settleRuns.send(t, rows, func(i int, _ Row) error {
		f := results[i]
		f.held = true
		t.wakeFor(Queue{Flow: f.Flow, Step: f.Step}, rows[i].DueAt)
		if rows[i].State == Dead {
			t.ended = append(t.ended, f.Event)
		}
		return nil
	})
}
