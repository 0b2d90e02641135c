package worker

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// Complete records the attempt that ctx belongs to as done, inside the action's own
// transaction on s. It fails if the run has passed to someone else, and the action must
// then roll back. Otherwise the action calls committed once its transaction has committed.
//
// An action that cannot tell whether it has committed returns an error, and the worker
// records a failure. If the transaction did commit, the store ignores that failure,
// because the lease has ended.
func Complete(ctx context.Context, s *store.Store, tx store.Tx, output any) (committed func(), err error) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok || a.runner.node.Store != s {
		return nil, errors.New("the action is not being run by an inbox on its store")
	}
	encoded, err := plan.EncodeOutput(output)
	if err != nil {
		return nil, err
	}
	result := a.task.Plan.Done(a.task.Task, encoded, time.Since(a.startedAt))
	held, notify, err := runs.FinishIn(s, tx, result)
	if err != nil {
		return nil, err
	}
	if !held {
		return nil, lane.ErrLeaseLost
	}
	return func() {
		a.committed.Store(&result)
		notify()
	}, nil
}
