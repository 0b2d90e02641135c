package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	maxError = 4 << 10

	// minSnooze keeps an action that always snoozes from spinning.
	minSnooze = 10 * time.Millisecond
)

// A Step is how the runs of one queue are worked.
type Step struct {
	Do func(context.Context, store.Task) (json.RawMessage, error)
	// If, unless it is nil, says whether the step is to be done for a run.
	If          func(store.Task) (bool, error)
	Timeout     time.Duration // None if not positive.
	Retry       retry.Policy
	Concurrency int
	Rate        float64 // Attempts a second; no limit if 0.
	// Admits, unless it is nil, leaves the step to the workers for whose tokens it is
	// true. Do is then not called, and Concurrency is for all nodes together.
	Admits func(token string) bool
}

func (s Step) isPulled() bool { return s.Admits != nil }

// A plan is a step in its flow. It decides what becomes of a run at that step.
type plan struct {
	Step
	flow  store.Flow
	steps map[store.Queue]Step
}

// planOf returns the plan of q, or nil if it is no step of the work.
func (work Work) planOf(q store.Queue) *plan {
	step, ok := work.Steps[q]
	if !ok {
		return nil
	}
	flow, _ := work.Flows.Find(q.Flow)
	return &plan{Step: step, flow: flow, steps: work.Steps}
}

// adopt makes a loaded task use the names that the flow has now, and keep the idempotency key that it had.
func (p *plan) adopt(t *store.Task) {
	t.Outputs = p.flow.WithRenames(t.Outputs)
	t.KeyStep = p.flow.KeyName(t.Step, t.Place)
}

// screen returns the result of a task whose step is not to be tried, or false if it is.
func (p *plan) screen(t store.Task) (r store.Result, settled bool) {
	next, _ := p.flow.Next(t.Outputs)
	if next != t.Step || p.flow.MayRepeat(t.Step, t.Place) { // The flow was edited while the run waited.
		return p.moveOn(t, store.MovedOn), true
	}
	switch wanted, err := p.isWanted(t); {
	case err != nil:
		return dead(t, err), true
	case !wanted:
		passOver(&t, t.Step)
		return p.moveOn(t, store.MovedOn), true
	default:
		return store.Result{}, false
	}
}

// isWanted asks the step's condition, which is the user's code and may panic.
func (s Step) isWanted(t store.Task) (wanted bool, err error) {
	if s.If == nil {
		return true, nil
	}
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("its condition panicked: %v", v)
		}
	}()
	return s.If(t)
}

// done returns the result of a step that has done its work.
func (p *plan) done(t store.Task, output json.RawMessage, took time.Duration) store.Result {
	addOutput(&t, t.Step, output)
	r := p.moveOn(t, store.AttemptDone)
	r.Duration = took
	return r
}

// moveOn sends a run to its first step without a result. It passes over the next
// steps whose conditions are false here and now, so that the run does not wait at
// them for a delay, a worker or a target that it has no use for.
func (p *plan) moveOn(t store.Task, outcome store.AttemptOutcome) store.Result {
	ahead := t
	p.adopt(&ahead)
	ahead.Attempts = 1
	for next, ok := p.flow.Next(ahead.Outputs); ok; next, ok = p.flow.Next(ahead.Outputs) {
		ahead.Step = next
		// A condition that fails is asked again at its own step, where the run then dies.
		if wanted, err := p.steps[store.Queue{Flow: t.Flow, Step: next}].isWanted(ahead); wanted || err != nil {
			break
		}
		passOver(&ahead, next)
	}
	r := t.Result(outcome)
	r.Plan = p.flow
	r.Place = ahead.Place
	return r
}

func passOver(t *store.Task, step string) {
	addOutput(t, step, json.RawMessage("null"))
	t.PassedOver = append(slices.Clip(t.PassedOver), step)
}

// addOutput leaves the task's old map as it is, since an action may still hold it.
func addOutput(t *store.Task, step string, output json.RawMessage) {
	outputs := store.Outputs{step: output}
	maps.Copy(outputs, t.Outputs)
	t.Outputs = outputs
}

// failed returns the result of an attempt that ended in err. While the target is
// down, the run is kept from backing off for long over a fault that is not its own.
func (p *plan) failed(t store.Task, err error, took time.Duration, targetDown bool) store.Result {
	policy := p.Retry
	if targetDown {
		policy = policy.AtMost(maxDelayWhileDown)
	}
	r := dead(t, err)
	r.Duration = took
	if wait, again := policy.Next(r.Failures, t.Spent+took, retry.HintOf(err)); again {
		r.Outcome = store.AttemptFailed
		r.Delay = wait
	}
	return r
}

func dead(t store.Task, err error) store.Result {
	r := t.Result(store.AttemptDead)
	r.Failures++
	r.Error = errorText(err)
	return r
}

// cutOff returns the result of an attempt that was stopped through no fault of its own.
func cutOff(t store.Task, cause error, took time.Duration) store.Result {
	r := t.Result(store.AttemptCutOff)
	r.Duration = took
	r.Error = errorText(cause)
	return r
}

// snoozed returns the result of an attempt that ended in err, if err asks for a snooze.
func snoozed(t store.Task, err error, took time.Duration) (store.Result, bool) {
	snooze, ok := errors.AsType[*retry.Snooze](err)
	if !ok {
		return store.Result{}, false
	}
	r := t.Result(store.AttemptSnoozed)
	r.Duration = took
	r.Delay = max(snooze.For, minSnooze)
	if snooze.ForContext {
		r.AwaitsContext = store.Name{Source: t.Event.Source, Key: t.Event.Key}
	}
	return r, true
}

func errorText(err error) string {
	return cmp.Or(safetext.Clip(safetext.Storable(err.Error()), maxError), "failed with an empty error")
}
