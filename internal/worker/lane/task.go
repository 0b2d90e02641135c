package lane

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// loadTimeout is how long the store has to read a large event.
const loadTimeout = 2 * time.Minute

// ErrLeaseLost is the cause with which a task's context ends when its run has passed to someone else.
var ErrLeaseLost = errors.New("cut off: the run was skipped, or its lease expired")

// A Task is a run that this node has leased. Until it is released, the node renews its
// lease, and a shutdown waits for it.
type Task struct {
	runs.Task
	Plan *plan.Plan // As it was when the run was leased.
	// Index is the task's place among the runs that were leased together.
	Index int

	lane    *Lane
	nodeCtx context.Context // It ends with the grace period of a shutdown.
	ctx     context.Context // It also ends when the lease is lost.
	cancel  context.CancelCauseFunc

	isSuspect     bool
	releaseMemory func() // Nil unless the task is large. It needs the lane's lock.
}

func (l *Lane) newTask(ctx context.Context, p *plan.Plan, leased runs.Task, leasedAt time.Time) *Task {
	t := &Task{Task: leased, Plan: p, lane: l, nodeCtx: ctx}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	l.node.tasks.Add(1)
	l.node.Leases.add(leased.Lease, leasedAt, func() { t.cancel(ErrLeaseLost) })
	return t
}

// Context returns the context for the task's work. It ends when the lease is lost, or
// when the grace period of a shutdown is over.
func (t *Task) Context() context.Context { return t.ctx }

// Prepare is [Lane.Prepare] for this task.
func (t *Task) Prepare(ctx context.Context) (r runs.Result, try bool) {
	return t.lane.Prepare(ctx, t.Plan, &t.Task)
}

// Prepare loads a task's event if that is not loaded yet, and reports whether the step is
// to be tried. If it is not, the result says what becomes of the run.
func (l *Lane) Prepare(ctx context.Context, p *plan.Plan, t *runs.Task) (r runs.Result, try bool) {
	err := l.load(ctx, t)
	switch {
	case errors.Is(err, store.ErrBadData):
		return plan.Dead(*t, fmt.Errorf("its event cannot be read from the store (%w); see hookonce verify", err)), false
	case err != nil, ctx.Err() != nil:
		return t.Result(runs.GivenBack), false
	default:
		p.ApplyRenames(t)
		return p.Precheck(*t)
	}
}

func (l *Lane) load(ctx context.Context, t *runs.Task) error {
	if t.Loaded {
		return nil
	}
	loading, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	err := runs.Load(loading, l.node.Store, t)
	if store.IsStoreFault(err) && ctx.Err() == nil {
		l.backOff(fmt.Errorf("reading an event: %w", err))
	}
	return err
}

// GiveBack finishes the task without an attempt. The run keeps its place in the queue.
func (t *Task) GiveBack() { t.Finish(t.Result(runs.GivenBack)) }

// Release ends the node's hold on the task without recording a result. It is for a task
// whose result is recorded elsewhere: by a pulling worker, or in the action's own transaction.
func (t *Task) Release() {
	node := t.lane.node
	if t.releaseMemory != nil {
		t.lane.update(t.releaseMemory)
	}
	if t.isSuspect {
		node.hasSuspect.Store(false)
	}
	node.Leases.remove(t.Lease)
	t.cancel(nil)
	node.tasks.Done()
}
