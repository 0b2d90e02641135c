package worker

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// This file is what workers say of the tasks that they hold. It goes by the store
// alone, so it need not be the node that lent a task which hears of it.

// A Receipt names the lease of a task that a worker was given.
type Receipt struct {
	store.Lease
	Step string
}

// ReceiptOf returns the receipt for t.
func ReceiptOf(t store.Task) Receipt {
	return Receipt{Lease: t.Lease, Step: t.Step}
}

// A lent is a task that a worker holds, at its step.
type lent struct {
	store.LentTask
	lane *lane
	plan *plan
}

// Renew makes a worker's lease last for another term.
func (w *Worker) Renew(ctx context.Context, r Receipt) error {
	if _, err := w.hear(ctx, r); err != nil {
		return err
	}
	missed, err := w.store.Renew(ctx, []store.Lease{r.Lease}, timing.LeaseTerm)
	switch {
	case len(missed.Lost) > 0:
		return ErrLeaseLost
	case len(missed.Locked) > 0:
		return store.ErrLocked
	default:
		return w.noteFault(ctx, err)
	}
}

// Done records a worker's task as done. To say the same again is no error.
func (w *Worker) Done(ctx context.Context, r Receipt, output json.RawMessage) error {
	t, err := w.hear(ctx, r)
	if err == nil && !t.Loaded {
		err = w.store.Load(ctx, &t.Task) // For the earlier outputs, and the conditions of the next steps.
	}
	if err == nil {
		t.lane.observe(t.Task, nil)
		err = t.finish(ctx, t.plan.done(t.Task, output, t.HeldFor()))
	}
	if !errors.Is(err, ErrLeaseLost) {
		return err
	}
	if same, err := w.store.WasDone(ctx, r.Lease, r.Step, output); same || err != nil {
		return err
	}
	return ErrLeaseLost
}

// Fail records a worker's task as failed with cause, which may hold a retry hint.
func (w *Worker) Fail(ctx context.Context, r Receipt, cause error) error {
	t, err := w.hear(ctx, r)
	if err != nil {
		return err
	}
	return t.fail(ctx, cause)
}

// hear returns the task that a worker speaks of, unless its lease is lost or its time is up.
func (w *Worker) hear(ctx context.Context, r Receipt) (*lent, error) {
	t, err := w.findLent(ctx, r)
	if err != nil {
		return nil, err
	}
	t.lane.heardFrom(t.Worker)
	if !t.isOverdue() {
		return t, nil
	}
	if err := t.timeOut(ctx); err != nil {
		return nil, err
	}
	return nil, ErrLeaseLost
}

func (w *Worker) findLent(ctx context.Context, r Receipt) (*lent, error) {
	l, p, err := w.pulled(store.Queue{Flow: r.Flow, Step: r.Step})
	if err != nil {
		return nil, err
	}
	t, held, err := w.store.Lent(ctx, r.Lease)
	if err != nil {
		return nil, w.noteFault(ctx, err)
	}
	if !held || t.Step != r.Step {
		return nil, ErrLeaseLost
	}
	return &lent{LentTask: t, lane: l, plan: p}, nil
}

// isOverdue reports whether the step's timeout has passed while the lease lasted.
// A lease that lapsed before that is a worker that vanished, which is no failure.
func (t *lent) isOverdue() bool {
	if t.plan.Timeout <= 0 || t.HeldFor() < t.plan.Timeout {
		return false
	}
	t.lane.mu.Lock()
	defer t.lane.mu.Unlock()
	return !t.lane.isNew()
}

func (t *lent) timeOut(ctx context.Context) error { return t.fail(ctx, timeout(t.plan.Timeout)) }

func (t *lent) fail(ctx context.Context, cause error) error {
	t.lane.change(func() { t.lane.claims.failedAt = time.Now() })
	return t.finish(ctx, t.plan.failed(t.Task, cause, t.HeldFor(), t.lane.observe(t.Task, cause)))
}

// finish tries once to commit a result. It is the worker that keeps it until that succeeds.
func (t *lent) finish(ctx context.Context, r store.Result) error {
	w := t.lane.w
	held, err := w.store.Finish(context.WithoutCancel(ctx), r)
	if err != nil {
		return w.noteFault(ctx, err)
	}
	if !held {
		return ErrLeaseLost
	}
	t.lane.report(t.Task, r, held)
	t.lane.taskEnded()
	return nil
}

// noteFault returns err, and tells the node's health of it if the store is to blame.
func (w *Worker) noteFault(ctx context.Context, err error) error {
	if store.IsStoreFault(err) && ctx.Err() == nil {
		w.health.failed(err)
	}
	return err
}
