// Package plan decides what becomes of a run at a step: whether the step is to be
// tried, where the run goes after a success, and when it is tried again after a failure.
//
// It touches neither the store nor the network. A node's own attempts, the reports of
// pulling workers and the command "hookonce test" all get their results from it.
package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// A Step is an action with its condition and limits.
type Step struct {
	// Do calls the action, and returns its output as [EncodeOutput] does.
	Do func(context.Context, runs.Task) (json.RawMessage, error)
	// If reports whether the step is to be done for a run. Nil means always.
	If          func(runs.Task) (bool, error)
	Timeout     time.Duration // There is none unless it is positive.
	Retry       retry.Policy
	Concurrency int
	Rate        float64 // Attempts a second, or 0 for no limit.
	// Admits is set only for a pulled step, and reports whether a worker's token opens it.
	// Do is then never called, and Concurrency is the limit for all nodes together.
	Admits func(token string) bool
	// BeforeDone, if set, is called before a worker's task is recorded as done.
	BeforeDone func(context.Context, runs.Task) error
}

// ErrFilesUnread is wrapped by the error of a step or a condition that was not called, as it
// could not be given the event's files. Unlike other errors of a condition, it is retried.
var ErrFilesUnread = errors.New("the event's files cannot be read")

// IsPulled reports whether the step is left to workers outside the node.
func (s Step) IsPulled() bool { return s.Admits != nil }

// isWanted evaluates the step's condition, which is the user's code and may panic.
func (s Step) isWanted(t runs.Task) (wanted bool, err error) {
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

// A Plan is one step together with the rest of its flow. It never changes: a reload makes a new one.
type Plan struct {
	Step
	// ErrTimeout is the error of an attempt that has outlasted the step's timeout.
	ErrTimeout error

	flow  routing.Flow
	steps map[store.Queue]Step
}

// New returns the plan for the named step of a flow. Steps must hold all the steps of that flow.
func New(flow routing.Flow, step string, steps map[store.Queue]Step) *Plan {
	s := steps[store.Queue{Flow: flow.Name, Step: step}]
	return &Plan{Step: s, ErrTimeout: fmt.Errorf("timed out after %v", s.Timeout), flow: flow, steps: steps}
}

// ApplyRenames makes a loaded task use the names that its steps have now, while it keeps
// the idempotency key that it had under their earlier names.
func (p *Plan) ApplyRenames(t *runs.Task) {
	t.Outputs = p.flow.WithRenames(t.Outputs)
	t.KeyStep = p.flow.KeyName(t.Step, t.Place)
}

// Precheck reports whether the step is to be tried for a task. If it is not, the result
// sends the run on to another step, or makes it dead because the condition has failed.
func (p *Plan) Precheck(t runs.Task) (r runs.Result, try bool) {
	next, _ := p.flow.Next(t.Outputs)
	if next != t.Step || p.flow.MayRepeat(t.Step, t.Place) { // The flow was edited while the run waited.
		return p.advance(t, runs.MovedOn), false
	}
	wanted, err := p.isWanted(t)
	switch {
	case errors.Is(err, ErrFilesUnread):
		return p.Failed(t, err, 0), false
	case err != nil:
		return Dead(t, err), false
	case !wanted:
		passOver(&t, t.Step)
		return p.advance(t, runs.MovedOn), false
	default:
		return runs.Result{}, true
	}
}

// Done returns the result of an attempt that has succeeded.
func (p *Plan) Done(t runs.Task, output json.RawMessage, took time.Duration) runs.Result {
	addOutput(&t, t.Step, output)
	r := p.advance(t, runs.AttemptDone)
	r.Duration = took
	return r
}

// advance returns a result that sends a run to its first step without an output.
//
// It passes over any next steps whose conditions are false right now, so that the run
// does not wait at them for a delay, a worker or a target that it does not need.
func (p *Plan) advance(t runs.Task, outcome runs.AttemptOutcome) runs.Result {
	ahead := t
	p.ApplyRenames(&ahead)
	ahead.Attempts = 1
	for {
		next, ok := p.flow.Next(ahead.Outputs)
		if !ok {
			break
		}
		ahead.Step = next
		wanted, err := p.steps[store.Queue{Flow: t.Flow, Step: next}].isWanted(ahead)
		if wanted || err != nil { // A condition that fails is evaluated again at its own step, where the run dies.
			break
		}
		passOver(&ahead, next)
	}
	r := t.Result(outcome)
	r.Plan = p.flow
	r.Place = ahead.Place
	return r
}

// passOver gives a step the output null, and notes that its condition was false.
func passOver(t *runs.Task, step string) {
	addOutput(t, step, json.RawMessage("null"))
	t.PassedOver = append(slices.Clip(t.PassedOver), step)
}

// addOutput gives the task a new map of outputs, since an action may still be reading the old one.
func addOutput(t *runs.Task, step string, output json.RawMessage) {
	outputs := store.Outputs{step: output}
	maps.Copy(outputs, t.Outputs)
	t.Outputs = outputs
}
