package hookonce

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// A Flow is steps that run in order for each event that matches. Flows are
// independent of each other.
//
// A flow may be edited while its runs wait: a run remembers its finished steps
// by name, and goes on with the first step that it has no result for.
type Flow struct {
	// Name is up to 64 letters, digits, '_', '-' and '.'.
	Name string
	// Source is the name of one of [Config.Sources], or "hookonce" for alerts.
	Source string
	// Sources, in place of Source, names several.
	Sources []string
	// Events lists the event types that start the flow. In them * stands for any
	// text and ? for one character, so {"*"} is all.
	Events []string
	// Match narrows that to bodies in which each JSON path, such as
	// "payload.artifacts.0.type", has the given value. A number may be spelled in any way.
	Match map[string]string
	// Serial, if set, says where an event's group is, as [Source.Key] says where its
	// key is. A group's runs go one at a time, in the order in which they were
	// accepted, and a dead run holds its group until it is retried or skipped.
	// An entry may also be "label:NAME", for a label that the job's [Expectation] has
	// when the event is accepted. An event with no such value has no group.
	Serial []string
	Steps  []Step
}

// A Step is an action with its timeout, retries and limits.
type Step struct {
	// Name is unique in the flow.
	Name string
	// Was is the name that the step had before. It keeps its results, its pause and its
	// idempotency keys. If a new step takes the place of one that a run has done, the run
	// waits until Was names that one or is "none".
	Was    string
	Action Action
	// If, unless it is nil, says whether the step is to be done. If not, the step is
	// passed over with the output null, and the run goes on. An error makes the run
	// dead. It may be asked more than once, and as soon as the step before has ended,
	// so it should go by the attempt alone.
	If func(*Attempt) (bool, error)
	// Delay is how long after a run reaches the step it is due. The default is at once.
	Delay time.Duration
	// Timeout cancels an attempt. The default is 30 s, unless the action has its
	// own; a negative one means none.
	Timeout time.Duration
	Retry   Retry
	// Concurrency is the most attempts at a time, on each node. The default is 8.
	Concurrency int
	// Rate is the most attempts a second, on each node. The default is no limit.
	Rate float64
}

// Retry says when a failed step is tried again. The wait doubles from First to
// Max, each time less a random part of up to a quarter.
type Retry struct {
	// First is the wait after the first failure. The default is 5 s.
	First time.Duration
	// Max is the longest wait. The default is 1 h.
	Max time.Duration
	// For is the retry window: a failure this long after the first makes the run
	// dead. Time spent paused or switched off does not count. The default is 72 h.
	For time.Duration
}

// compileFlow adds f to a snapshot that is being made, and has its sources already.
func (in *Inbox) compileFlow(snap *snapshot, f Flow, check checker) {
	check.add("name", setting.CheckName(f.Name))
	if _, taken := snap.flows.Find(f.Name); taken {
		check.addf("name", "another flow has the same name")
	}
	sources := f.compileSources(snap, check)
	serial, err := event.ParseSerial(f.Serial)
	check.add("serial", err)
	if len(f.Events) == 0 {
		check.addf("events", `it names no events; "*" stands for all`)
	}
	if len(f.Steps) == 0 {
		check.addf("steps", "it has no steps")
	}

	flow := routing.Flow{
		Name:        f.Name,
		Source:      sources[0],
		MoreSources: sources[1:],
		Events:      slices.Clone(f.Events),
		Match:       maps.Clone(f.Match),
		Serial:      serial,
		Delays:      map[string]time.Duration{},
	}
	for i, s := range f.Steps {
		checkStep := check.inStep(s.Name, i+1)
		if slices.Contains(flow.Steps, s.Name) {
			repeated := checkStep
			repeated.place.prefix = check.place.prefix // The message names the step itself.
			repeated.addf("steps", "two steps are named %q", s.Name)
		}
		step := s.compile(checkStep)
		step.Do = in.perform(s.Action)
		if pulled, ok := s.Action.(PulledAction); ok {
			step.Admits = pulled.AdmitsWorker
			step.BeforeDone = func(ctx context.Context, t runs.Task) error { return in.files.For(t).DropLeftovers(ctx) }
		}
		if s.If != nil {
			step.If = in.condition(s.If)
		}
		if s.Delay > 0 {
			flow.Delays[s.Name] = s.Delay
		}
		flow.Steps = append(flow.Steps, s.Name)
		snap.steps[store.Queue{Flow: f.Name, Step: s.Name}] = step
	}
	snap.flows = append(snap.flows, flow)
}

// compileSources checks the sources of f, and returns their names. There is at least one.
func (f Flow) compileSources(snap *snapshot, check checker) []string {
	sources := []string{f.Source}
	if len(f.Sources) > 0 {
		sources = slices.Clone(f.Sources)
	}
	if len(f.Sources) > 0 && f.Source != "" {
		check.addf("source", "it has both Source and Sources; name them all in Sources")
	}
	for i, name := range sources {
		_, err := snap.source(name)
		check.add("source", err)
		if slices.Contains(sources[:i], name) {
			check.addf("source", "it names source %q twice", name)
		}
	}
	return sources
}

// compile checks s and fills in its defaults.
func (s Step) compile(check checker) plan.Step {
	timeout := 30 * time.Second
	if a, ok := s.Action.(TimeoutDefaulter); ok {
		timeout = a.DefaultTimeout()
	}
	policy := retry.Policy{For: cmp.Or(s.Retry.For, 72*time.Hour)}
	policy.Max = cmp.Or(s.Retry.Max, max(time.Hour, s.Retry.First))
	policy.First = cmp.Or(s.Retry.First, min(5*time.Second, policy.Max))

	check.add("name", setting.CheckName(s.Name))
	if s.Action == nil {
		check.addf("action", "it has no action")
	}
	if c, ok := s.Action.(Context); ok && c.Within < 0 {
		check.addf("action", "the time that it waits for its context cannot be negative")
	}
	if s.Delay < 0 {
		check.addf("delay", "its delay cannot be negative")
	}
	const negative = "its concurrency, rate and retry times cannot be negative"
	switch {
	case s.Concurrency < 0:
		check.addf("concurrency", negative)
	case s.Rate < 0 || math.IsNaN(s.Rate):
		check.addf("rate", negative)
	case policy.First < 0 || policy.For < 0:
		check.addf("retry", negative)
	case policy.First > policy.Max:
		check.addf("retry", "its first wait, %v, is over its longest, %v", policy.First, policy.Max)
	}
	return plan.Step{
		Timeout:     cmp.Or(s.Timeout, timeout),
		Retry:       policy,
		Concurrency: cmp.Or(s.Concurrency, 8),
		Rate:        s.Rate,
	}
}
