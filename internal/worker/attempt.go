package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// stopWithin is how long a cancelled action has to return before it is abandoned.
const stopWithin = 5 * time.Second

// An attempt is one call of a step's action for one task.
type attempt struct {
	runner  *runner
	task    *lane.Task
	isProbe bool

	startedAt time.Time
	// committed is set if the action has committed the result itself. See [Complete].
	committed atomic.Pointer[runs.Result]
	// expectation is set if the action has read the event's expectation. See [AwaitContext].
	expectation atomic.Pointer[expectations.Match]
}

// attemptKey is the key under which an action's context holds its attempt.
type attemptKey struct{}

// try calls the action, unless the step is not to be tried, and returns what becomes of the run.
func (a *attempt) try() runs.Result {
	ctx := a.task.Context()
	if result, try := a.task.Prepare(ctx); !try {
		return result
	}
	if p := a.task.Plan; p.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, p.Timeout, p.ErrTimeout)
		defer cancel()
	}
	a.startedAt = time.Now()
	output, err := a.callAction(context.WithValue(ctx, attemptKey{}, a))
	took := time.Since(a.startedAt)

	if result := a.committed.Load(); result != nil {
		a.runner.updateBreaker(a.task.ID, nil)
		return *result
	}
	if err != nil {
		return a.resultOfError(ctx, err, took)
	}
	a.runner.updateBreaker(a.task.ID, nil)
	return a.task.Plan.Done(a.withExpectedLabels(), output, took)
}

// resultOfError returns the result of an action that was called with ctx, and returned err.
func (a *attempt) resultOfError(ctx context.Context, err error, took time.Duration) runs.Result {
	t := a.task.Task
	if snooze, ok := errors.AsType[*retry.Snooze](err); ok {
		return plan.Snoozed(t, snooze, took)
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, errShutdown) || errors.Is(cause, lane.ErrLeaseLost) {
		return plan.CutOff(t, cause, took)
	}
	if cause != nil && !errors.Is(err, cause) { // It has timed out, and the action's error does not say so.
		err = fmt.Errorf("%w: %w", cause, err)
	}
	if isDown := a.runner.updateBreaker(t.ID, err); isDown {
		return a.task.Plan.FailedWhileDown(t, err, took)
	}
	return a.task.Plan.Failed(t, err, took)
}

// callAction runs the action on a goroutine of its own, so that the attempt ends even
// if the action panics, calls [runtime.Goexit] or ignores its context.
func (a *attempt) callAction(ctx context.Context) (json.RawMessage, error) {
	var output json.RawMessage
	err := errors.New("the action ended its goroutine")
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		defer func() {
			if v := recover(); v != nil {
				err = fmt.Errorf("panic: %v\n\n%s", v, debug.Stack())
			}
		}()
		output, err = a.task.Plan.Do(ctx, a.task.Task)
		if err != nil {
			// An error's methods are the action's code too, and may panic on a nil
			// pointer. Call them here, where a panic is caught.
			_ = err.Error()
			_ = retry.HintOf(err)
		}
	}()

	select {
	case <-returned:
		return output, err
	case <-ctx.Done():
	}
	select {
	case <-returned:
		return output, err
	case <-time.After(stopWithin):
		return nil, errors.New("the action ignores its context, and was left running")
	}
}

// record commits the result, unless the action has done that, and releases the task.
func (a *attempt) record(result runs.Result) {
	if a.committed.Load() == nil {
		a.task.Finish(result)
		return
	}
	a.runner.lane.Report(a.task.Task, result, true)
	a.task.Release()
}
