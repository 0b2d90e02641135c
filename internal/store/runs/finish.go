package runs

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// A Result ends a lease, and says how its step went. [Task.Result] makes one.
type Result struct {
	Lease
	Turn
	Attempt
	Progress

	// Delay is how long a run waits after it has failed or snoozed.
	Delay time.Duration
	// AwaitsContext names the run's event, if the run snoozes or dies for want of its expectation.
	// It goes on when that comes.
	AwaitsContext store.Name

	// Plan and Place are for a run that leaves its step. It goes to the first step of Plan
	// that has no output. The steps that only other running nodes have count too.
	Plan routing.Flow
	routing.Place

	// These restore a run that is given back untried.
	dueAt         time.Time
	cutOffs       int
	contextIsLate bool

	hasContextNow bool // See [Result.goOnWithContext].
}

func (r *Result) leavesStep() bool { return r.Outcome == AttemptDone || r.Outcome == MovedOn }

// A finishCall is a call of [Finish], and its result.
type finishCall struct {
	*Result
	held bool
}

var finishing = store.Operation[finishCall]{Kind: store.Results, Apply: finishAll}

// Finish records a result, and reports whether its lease still held. If it did not,
// nothing is changed. So after an error it is safe to call again.
func Finish(ctx context.Context, s *store.Store, r Result) (held bool, err error) {
	call := &finishCall{Result: &r}
	if err := finishing.Submit(ctx, s, call); err != nil {
		return false, err
	}
	return call.held, nil
}

// FinishIn is like [Finish], inside a transaction of the caller's. The caller must call
// committed once that has committed.
func FinishIn(s *store.Store, tx store.Tx, r Result) (held bool, committed func(), err error) {
	t := s.Join(tx)
	call := &finishCall{Result: &r}
	if err := finishAll(t, []*finishCall{call}); err != nil {
		return false, nil, err
	}
	err = t.Flush()
	return call.held, t.Notify, err
}

func finishAll(t *store.Txn, calls []*finishCall) error {
	var awaited []store.Ref
	for _, call := range calls {
		if call.AwaitsContext != (store.Name{}) {
			awaited = append(awaited, call.awaitedEvent())
		}
	}
	// An expectation that is not there now cannot come until this commit is over, and then finds its runs.
	expectations.LockShared(t, awaited)
	expected := expectations.RequestMatches(t, awaited)
	cluster, err := nodes.Cluster(t)
	if err != nil {
		return err
	}

	var leaving, staying []*finishCall
	var attempts []attemptRow
	for _, call := range calls {
		call.held = false
		if call.AwaitsContext != (store.Name{}) && expected.Of(call.awaitedEvent()).Row != nil {
			call.goOnWithContext()
		}
		if call.leavesStep() {
			leaving = append(leaving, call)
		} else {
			staying = append(staying, call)
		}
		if call.Outcome.WasTried() {
			attempts = append(attempts, attemptRow{Lease: call.Lease, Attempt: call.Attempt})
		}
	}
	if err := advanceAll(t, leaving, cluster); err != nil {
		return err
	}
	keepAll(t, staying)
	recordAttempts(t, attempts)
	return nil
}

func (r *Result) awaitedEvent() store.Ref { return store.Ref{ID: r.Event, Name: r.AwaitsContext} }

// goOnWithContext makes the run due at once, because its expectation has come since the step looked for it.
func (r *Result) goOnWithContext() {
	r.Outcome = AttemptSnoozed
	r.Error = ""
	r.Failures = 0
	r.Delay = 0
	r.AwaitsContext = store.Name{}
	r.hasContextNow = true
}

// advanceAll sends runs on from their steps.
func advanceAll(t *store.Txn, calls []*finishCall, cluster *routing.Cluster) error {
	rows := make([]advanceRow, len(calls))
	var mayEnd []turnRow
	for i, call := range calls {
		rows[i] = advanceTo(call.Lease, cluster.Next(call.Plan, call.Step, call.Place), call.Step, t.Now())
		if rows[i].State == store.Done && call.Group != "" {
			mayEnd = append(mayEnd, turnRow{ID: call.ID, Turn: call.Turn})
		}
	}
	lockGroups(t, groupsOf(mayEnd))

	var ended []turnRow
	advanceRuns.Send(t, rows, func(i int, _ store.Row) error {
		call := calls[i]
		call.held = true
		t.WakeIfDue(store.Queue{Flow: call.Flow, Step: rows[i].Step}, rows[i].DueAt)
		if rows[i].State == store.Done {
			ended = append(ended, turnRow{ID: call.ID, Turn: call.Turn})
			t.Ended = append(t.Ended, call.Event)
		} else {
			t.Advanced = append(t.Advanced, call.Event)
		}
		return nil
	})
	if len(mayEnd) == 0 {
		return nil
	}
	if err := t.Flush(); err != nil {
		return err
	}
	return leaveGroups(t, ended)
}

// keepAll leaves runs at their steps.
func keepAll(t *store.Txn, calls []*finishCall) {
	rows := make([]stayRow, len(calls))
	for i, call := range calls {
		rows[i] = stayAfter(call.Result, t.Now())
	}
	keepLeasedRuns.Send(t, rows, func(i int, _ store.Row) error {
		call := calls[i]
		call.held = true
		t.WakeIfDue(store.Queue{Flow: call.Flow, Step: call.Step}, rows[i].DueAt)
		return nil
	})
}
