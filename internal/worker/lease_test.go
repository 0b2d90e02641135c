package worker_test

import (
	"context"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
)

// untilCancelled returns an action that waits, and the time at which it was cancelled.
func untilCancelled() (action, <-chan time.Time) {
	cancelled := make(chan time.Time, 1)
	return atFirst(func(ctx context.Context, _ runs.Task) error {
		<-ctx.Done()
		cancelled <- time.Now()
		return ctx.Err()
	}), cancelled
}

// cancelledAfter returns how long after start the action was cancelled.
func cancelledAfter(t *testing.T, cancelled <-chan time.Time, start time.Time) time.Duration {
	t.Helper()
	if len(cancelled) == 0 {
		t.Fatal("the step was not cancelled")
	}
	return (<-cancelled).Sub(start)
}

func TestLongStepKeepsItsLease(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("save", take(5*worker.LeaseTerm))
		n.work(s)
		n.accept(s, "job")
		n.another().work(s)
		pass(5 * worker.LeaseTerm)
		n.wantAttempts("job", "")
		equal(t, "calls", len(s.calls()), 1)
	})
}

func TestRunOfACrashedNodeResumesWithin30Seconds(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("save", succeed)
		n.accept(s, "job")
		_, err := runs.Acquire(n.Store, runs.LeaseRequest{Queue: s.queue(), Limit: 1, Term: worker.LeaseTerm})
		check(t, err)
		n.work(s)
		pass(30 * time.Second)
		n.wantAttempts("job", runs.CutOff, "")
	})
}

func TestLapsedLeaseCancelsItsStepBeforeAnotherNodeStartsIt(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		wait, cancelled := untilCancelled()
		s := newStep("save", wait)
		n.work(s)
		n.accept(s, "job")
		n.another().work(s)
		pass(3 * worker.RenewEvery)
		start := time.Now()
		n.disk.full.Store(true)
		pass(worker.LeaseTerm + time.Second)
		n.wantState("job", store.Done)
		between(t, "cancelled after", cancelledAfter(t, cancelled, start), worker.LeaseTerm-worker.RenewEvery, s.calls()[1].at.Sub(start))

		n.disk.full.Store(false) // Its late result must not bring the run back.
		pass(time.Minute)
		n.wantState("job", store.Done)
		n.wantAttempts("job", runs.CutOff, "")
	})
}

func TestSkippedRunHasItsStepCancelled(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		wait, cancelled := untilCancelled()
		s := newStep("save", wait)
		n.work(s)
		n.accept(s, "job")
		start := time.Now()
		n.exec(`UPDATE runs SET state = 'skipped', due_at = NULL, token = token + 1`)
		pass(time.Minute)
		between(t, "cancelled after", cancelledAfter(t, cancelled, start), 0, worker.RenewEvery)
		n.wantState("job", store.Skipped)
	})
}
