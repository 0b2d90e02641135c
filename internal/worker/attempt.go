package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	// stopWithin is how long a cancelled action has to return before it is left behind.
	stopWithin = 5 * time.Second

	// loadWithin is how long the store has to hand over a large event.
	loadWithin = 2 * time.Minute
)

// An attempt is one leased run on its way through its step.
type attempt struct {
	lane  *lane
	plan  *plan // As it was when the run was leased.
	task  store.Task
	probe bool

	start time.Time
	// recorded is set if the action has committed the result itself: see [Complete].
	recorded atomic.Pointer[store.Result]
	// expectation is set if the action has read it: see [AwaitContext].
	expectation atomic.Pointer[store.Expectation]
}

// prepare loads the task. It returns the result of one whose step is not to be tried, or false if it is.
func (a *attempt) prepare(ctx context.Context) (r store.Result, settled bool) {
	if err := a.load(ctx); errors.Is(err, store.ErrBadData) {
		return dead(a.task, fmt.Errorf("its event cannot be read from the store (%w); see hookonce verify", err)), true
	} else if err != nil || ctx.Err() != nil {
		return a.task.Result(store.GivenBack), true
	}
	a.plan.adopt(&a.task)
	return a.plan.screen(a.task)
}

// try does the step, and decides what becomes of the run.
func (a *attempt) try(ctx context.Context) store.Result {
	if r, settled := a.prepare(ctx); settled {
		return r
	}
	if limit := a.plan.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, timeout(limit))
		defer cancel()
	}

	a.start = time.Now()
	output, err := a.call(context.WithValue(ctx, attemptKey{}, a))
	took := time.Since(a.start)
	if r := a.recorded.Load(); r != nil {
		a.lane.observe(a.task, nil)
		return *r
	}
	if err == nil {
		a.lane.observe(a.task, nil)
		return a.plan.done(a.withExpectedLabels(), output, took)
	}
	if r, ok := snoozed(a.task, err, took); ok {
		return r
	}
	cause := context.Cause(ctx)
	if errors.Is(cause, errShutdown) || errors.Is(cause, errLeaseLost) {
		return cutOff(a.task, cause, took)
	}
	if cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	return a.plan.failed(a.task, err, took, a.lane.observe(a.task, err))
}

// load reads the task's event, if that did not come with its lease.
func (a *attempt) load(ctx context.Context) error {
	if a.task.Loaded {
		return nil
	}
	loading, cancel := context.WithTimeout(ctx, loadWithin)
	defer cancel()
	err := a.lane.w.store.Load(loading, &a.task)
	if store.IsStoreFault(err) && ctx.Err() == nil {
		a.lane.backOff(fmt.Errorf("reading an event: %w", err))
	}
	return err
}

type timeout time.Duration

func (t timeout) Error() string { return "timed out after " + time.Duration(t).String() }

// call runs the action on a goroutine of its own, so that nothing it does can
// take the lane with it.
func (a *attempt) call(ctx context.Context) (json.RawMessage, error) {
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
		output, err = a.plan.Do(ctx, a.task)
		if err != nil {
			// An error's methods are the action's code too, and panic on a nil
			// pointer. Call them here, where a panic is caught.
			_ = err.Error()
			_ = retry.HintOf(err)
		}
	}()

	select {
	case <-returned:
	case <-ctx.Done():
		select {
		case <-returned:
		case <-time.After(stopWithin):
			return nil, errors.New("the action ignores its context, and was left running")
		}
	}
	return output, err
}
