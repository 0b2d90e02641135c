// Package preview works out what flows would do with an event, and does none of it.
//
// Conditions and templates are the real ones, and each action prepares its work with
// the code that it would run. Only outputs are not real: an action makes its own up
// if it can, and otherwise the caller gives one or it is null.
package preview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// A Request is an event to try flows on.
type Request struct {
	Event    hookonce.Event
	Header   http.Header       // That of the delivery, if it is known.
	Provider hookonce.Provider // That of the event's source, if it has one.
	Outputs  Outputs
}

// Outputs stand in for the results of steps. Each is under STEP or FLOW/STEP.
type Outputs map[string]json.RawMessage

func (o Outputs) of(flow, step string) json.RawMessage {
	if output, ok := o[flow+"/"+step]; ok {
		return output
	}
	return o[step]
}

// Check returns an error if an output is for no step of the flows.
func (o Outputs) Check(flows []hookonce.Flow) error {
	var known, full []string
	for _, f := range flows {
		for _, step := range f.Steps {
			known = append(known, step.Name, f.Name+"/"+step.Name)
			full = append(full, f.Name+"/"+step.Name)
		}
	}
	if len(o) > 0 && len(flows) == 0 {
		return errors.New("the configuration has no flows")
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no step %.80q; the steps are: %s", name, strings.Join(full, ", "))
		}
	}
	return nil
}

// A Run is what one flow would do with the event.
type Run struct {
	Flow string
	// Mismatch says why the event would not start the flow, or is empty if it would.
	Mismatch string
	Group    string
	NoGroup  event.NoGroup
	// GroupedByLabel says that the event's labels were taken for those of its expectation.
	GroupedByLabel bool
	// Steps ends early if one of them fails.
	Steps []Step
}

// A Step is what one step would do.
type Step struct {
	Name       string
	Delay      time.Duration
	HasIf      bool
	PassedOver bool
	// Preview is nil if the step has not got so far, or its action cannot say what it would do.
	Preview *render.Preview
	// Output is what later steps were given. It is nil if nothing stood in for the real one.
	Output      json.RawMessage
	OutputGiven bool
	Err         error
}

// Failed reports whether the run would not reach its end.
func (r Run) Failed() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Err != nil })
}

// Runs returns what each flow of the event's source would do.
func (r Request) Runs(flows []hookonce.Flow) ([]Run, error) {
	stored := store.Event{
		Source:      r.Event.Source,
		Key:         r.Event.Key,
		Type:        r.Event.Type,
		ContentType: r.Event.ContentType,
		Headers:     r.Event.Headers,
		Body:        r.Event.Body,
	}
	var runs []Run
	for _, f := range flows {
		if f.Source != stored.Source && !slices.Contains(f.Sources, stored.Source) {
			continue
		}
		serial, err := event.ParseSerial(f.Serial)
		if err != nil {
			return nil, err
		}
		routing := routing.Flow{Source: stored.Source, Events: f.Events, Match: f.Match, Serial: serial}
		run := Run{Flow: f.Name, Mismatch: routing.Mismatch(&stored), GroupedByLabel: serial.UsesLabels()}
		if run.Mismatch == "" {
			run.Group, run.NoGroup = routing.GroupOf(&stored, r.Header, r.Event.Labels)
			run.Steps = r.steps(f)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// steps takes the event through a flow. The worker's plan decides which steps it comes to.
func (r Request) steps(f hookonce.Flow) (shown []Step) {
	flow, planned := r.compile(f)
	task := runs.Task{Event: store.Event{Source: r.Event.Source, Key: r.Event.Key}}
	task.Flow = f.Name
	task.Attempts = 1
	task.Outputs = store.Outputs{}
	for {
		name, ok := flow.Next(task.Outputs)
		if !ok {
			return shown
		}
		task.Step = name
		configured := f.Steps[slices.Index(flow.Steps, name)]
		step, result := r.try(f, configured, plan.New(flow, name, planned), task)
		shown = append(shown, step)
		if step.Err != nil {
			return shown
		}
		for _, passedOver := range result.PassedOver[len(task.PassedOver):] {
			if passedOver != name { // The run never comes to this step, so it does not wait for its delay.
				shown = append(shown, Step{Name: passedOver, HasIf: true, PassedOver: true})
			}
		}
		task.Place = result.Place
	}
}

// compile returns as much of a flow as a plan needs to find the way through it.
func (r Request) compile(f hookonce.Flow) (routing.Flow, map[store.Queue]plan.Step) {
	flow := routing.Flow{Name: f.Name}
	planned := map[store.Queue]plan.Step{}
	for _, s := range f.Steps {
		var step plan.Step
		if s.If != nil {
			step.If = func(t runs.Task) (bool, error) { return s.If(r.attemptOf(f, t)) }
		}
		flow.Steps = append(flow.Steps, s.Name)
		planned[store.Queue{Flow: f.Name, Step: s.Name}] = step
	}
	return flow, planned
}

func (r Request) attemptOf(f hookonce.Flow, t runs.Task) *hookonce.Attempt {
	return &hookonce.Attempt{
		Event:          r.Event,
		Flow:           t.Flow,
		Step:           t.Step,
		Number:         t.Attempts,
		IdempotencyKey: t.IdempotencyKey(),
		Outputs:        t.Outputs,
		Files:          filesOf(f, t),
		Provider:       r.Provider,
	}
}

// try returns what a step would do, and the result that the run would go on with.
func (r Request) try(f hookonce.Flow, s hookonce.Step, p *plan.Plan, t runs.Task) (Step, runs.Result) {
	step := Step{Name: s.Name, Delay: s.Delay}
	result, isWanted := p.Precheck(t)
	if result.Outcome == runs.AttemptDead {
		step.Err = errors.New(result.Error)
		return step, result
	}
	step.HasIf = s.If != nil
	if !isWanted {
		step.PassedOver = true
		return step, result
	}
	if action, ok := s.Action.(render.Previewer); ok {
		preview, err := action.Preview(r.attemptOf(f, t))
		if err == nil && preview.Output != nil {
			step.Output, err = plan.EncodeOutputWithin(preview.Output, math.MaxInt) // A list of files has no limit.
		}
		if err != nil {
			step.Err = err
			return step, result
		}
		step.Preview = &preview
	}
	if given := r.Outputs.of(t.Flow, s.Name); given != nil {
		step.Output = bytes.TrimSpace(given)
		step.OutputGiven = true
	}
	return step, p.Done(t, json.RawMessage(cmp.Or(string(step.Output), "null")), 0)
}
