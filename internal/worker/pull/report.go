package pull

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/timing"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// This file handles what workers report about the tasks that they hold. It relies on
// the store alone, so a report need not reach the node that handed out the task.

// A LeaseID identifies a worker's lease on a run at one step.
type LeaseID struct {
	runs.Lease
	Step string
}

// LeaseIDOf returns the ID of the lease under which t was handed out.
func LeaseIDOf(t runs.Task) LeaseID { return LeaseID{Lease: t.Lease, Step: t.Step} }

// A remoteTask is a task that a worker holds.
type remoteTask struct {
	runs.PulledTask
	step *Step
	plan *plan.Plan
}

// Renew makes a worker's lease last for another term.
func (d *Dispatcher) Renew(ctx context.Context, id LeaseID) error {
	if _, err := d.checkLease(ctx, id); err != nil {
		return err
	}
	missed, err := runs.Renew(ctx, d.node.Store, []runs.Lease{id.Lease}, timing.LeaseTerm)
	d.node.Health.Observe(ctx, err)
	switch {
	case len(missed.Lost) > 0:
		return ErrLeaseLost
	case len(missed.Locked) > 0:
		return store.ErrLocked
	default:
		return err
	}
}

// Done records a worker's task as done. It is no error to report the same output again.
func (d *Dispatcher) Done(ctx context.Context, id LeaseID, output json.RawMessage) error {
	err := d.recordDone(ctx, id, output)
	if !errors.Is(err, ErrLeaseLost) {
		return err
	}
	isRepeat, err := runs.WasDone(ctx, d.node.Store, id.Lease, id.Step, output)
	if isRepeat || err != nil {
		return err
	}
	return ErrLeaseLost
}

func (d *Dispatcher) recordDone(ctx context.Context, id LeaseID, output json.RawMessage) error {
	t, err := d.loadTask(ctx, id) // The result needs the earlier outputs, and the next steps' conditions need the event.
	if err == nil && t.plan.BeforeDone != nil {
		err = t.plan.BeforeDone(ctx, t.Task)
	}
	if err != nil {
		return err
	}
	return t.record(ctx, t.plan.Done(t.Task, output, t.HeldFor()))
}

// Fail records a worker's task as failed with cause, which may hold a retry hint.
func (d *Dispatcher) Fail(ctx context.Context, id LeaseID, cause error) error {
	t, err := d.checkLease(ctx, id)
	if err != nil {
		return err
	}
	return t.fail(ctx, cause)
}

// loadTask is [Dispatcher.checkLease] for a caller that needs the task's event and outputs.
func (d *Dispatcher) loadTask(ctx context.Context, id LeaseID) (*remoteTask, error) {
	t, err := d.checkLease(ctx, id)
	if err == nil && !t.Loaded {
		err = runs.Load(ctx, d.node.Store, &t.Task)
	}
	return t, err
}

// checkLease returns the task of a lease, or [ErrLeaseLost]. A task that is past its
// step's timeout is failed here and now, and its lease is then lost.
func (d *Dispatcher) checkLease(ctx context.Context, id LeaseID) (*remoteTask, error) {
	t, err := d.readTask(ctx, id)
	if err != nil {
		return nil, err
	}
	t.step.noteContact(t.Worker)
	if !t.hasTimedOut() {
		return t, nil
	}
	if err := t.fail(ctx, t.plan.ErrTimeout); err != nil {
		return nil, err
	}
	return nil, ErrLeaseLost
}

func (d *Dispatcher) readTask(ctx context.Context, id LeaseID) (*remoteTask, error) {
	s, p, err := d.find(store.Queue{Flow: id.Flow, Step: id.Step})
	if err != nil {
		return nil, err
	}
	t, held, err := runs.FindPulled(ctx, d.node.Store, id.Lease)
	if err != nil {
		d.node.Health.Observe(ctx, err)
		return nil, err
	}
	if !held || t.Step != id.Step {
		return nil, ErrLeaseLost
	}
	return &remoteTask{PulledTask: t, step: s, plan: p}, nil
}

// ExpireTasks fails the tasks that workers have held for longer than their step's timeout.
// Each step then asks the store again how many tasks workers hold, since a lease
// may have expired, or ended on another node.
func (d *Dispatcher) ExpireTasks(ctx context.Context) {
	for _, s := range d.pulledSteps() {
		s.recheckLimit()
	}
	held, err := store.Read(ctx, d.node.Store, runs.PulledTasks)
	if err != nil {
		return
	}
	var failing sync.WaitGroup
	defer failing.Wait()
	for _, task := range held {
		s, p, err := d.find(store.Queue{Flow: task.Flow, Step: task.Step})
		if err != nil {
			continue
		}
		if t := (remoteTask{PulledTask: task, step: s, plan: p}); !t.hasTimedOut() {
			continue
		}
		failing.Go(func() {
			// The task is read again because the list lacks the event's key, which the log needs.
			if t, err := d.readTask(ctx, LeaseIDOf(task.Task)); err == nil {
				_ = t.fail(ctx, p.ErrTimeout) // If this fails, the next call finds the task again.
			}
		})
	}
}

// hasTimedOut reports whether the step's timeout passed while the lease still held. A lease
// that expired before then belongs to a worker that has vanished, which is not a failure.
func (t *remoteTask) hasTimedOut() bool {
	return t.plan.Timeout > 0 && t.HeldFor() >= t.plan.Timeout && !t.step.isInStartupGrace()
}

func (t *remoteTask) fail(ctx context.Context, cause error) error {
	return t.record(ctx, t.plan.Failed(t.Task, cause, t.HeldFor()))
}

// record tries once to commit a result. If that fails, the worker sends its report again.
func (t *remoteTask) record(ctx context.Context, r runs.Result) error {
	node := t.step.dispatcher.node
	held, err := runs.Finish(context.WithoutCancel(ctx), node.Store, r)
	if err != nil {
		node.Health.Observe(ctx, err)
		return err
	}
	if !held {
		return ErrLeaseLost
	}
	t.step.lane.Report(t.Task, r, held)
	t.step.recheckLimit()
	return nil
}
