package routing

import (
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// This file decides which step a run goes to, also when its flow has been edited under it.

// A Place says how far a run has got in its flow.
type Place struct {
	Outputs    store.Outputs
	PassedOver []string // The steps whose condition was false.
	// Reached is the step that the run was waiting at when an edit of the flow moved it, or "".
	// Back at that step, the run is not delayed again, and keeps its idempotency key.
	Reached string
}

// Next returns the first step that has no result, or false if all have one.
func (f Flow) Next(done store.Outputs) (step string, ok bool) {
	for _, step := range f.Steps {
		if _, finished := done[step]; !finished {
			return step, true
		}
	}
	return "", false
}

// WithRenames returns outputs with the result of each renamed step under the name that f has for it.
// While nodes differ, f may have a step under two names, and the result then counts for both.
func (f Flow) WithRenames(outputs store.Outputs) store.Outputs {
	if len(f.Earlier.Same)+len(f.Earlier.Replaces) == 0 || len(outputs) == 0 {
		return outputs
	}
	outputs = maps.Clone(outputs)
	has := func(step string) bool { return outputs[step] != nil }
	isStep := func(name string) bool { return slices.Contains(f.Steps, name) }
	for _, names := range f.Earlier.Same {
		done := slices.IndexFunc(names, has)
		if done < 0 || !slices.ContainsFunc(names, isStep) {
			continue
		}
		output := outputs[names[done]]
		for _, name := range names {
			delete(outputs, name)
			if isStep(name) {
				outputs[name] = output
			}
		}
	}
	// While another node still has a step that was replaced, a run that has done
	// every step which may be that one does not do it as well.
	for _, old := range f.Steps {
		replacements := f.replacementsOf(old)
		isMissing := func(step string) bool { return !has(step) }
		if !has(old) && len(replacements) > 0 && !slices.ContainsFunc(replacements, isMissing) {
			outputs[old] = outputs[replacements[0]]
		}
	}
	return outputs
}

// replacementsOf returns the steps of f that have replaced old, and so may be the same step.
func (f Flow) replacementsOf(old string) []string {
	replacesNot := func(step string) bool { return !slices.Contains(f.Earlier.Replaces[step], old) }
	return slices.DeleteFunc(slices.Clone(f.Steps), replacesNot)
}

// isStillToDo reports whether f has the step that was called old, or a replacement, and the run has done none of them.
func (f Flow) isStillToDo(old string, done store.Outputs) bool {
	isOther := func(step string) bool { return !f.Earlier.IsOrReplaces(step, old) }
	steps := slices.DeleteFunc(slices.Clone(f.Steps), isOther)
	return len(steps) > 0 && !slices.ContainsFunc(steps, func(step string) bool { return done[step] != nil })
}

// MayRepeat reports whether step has replaced one that a run has done, and so may be the same.
func (f Flow) MayRepeat(step string, p Place) bool {
	return slices.ContainsFunc(f.Earlier.Replaces[step], func(old string) bool {
		return p.Outputs[old] != nil && !slices.Contains(p.PassedOver, old)
	})
}

// KeyName returns the name that goes into a run's idempotency key at a step. A run
// that has been at the step under another name keeps the key that it had then.
func (f Flow) KeyName(step string, p Place) string {
	if f.Earlier.IsOrReplaces(step, p.Reached) {
		step = p.Reached
	}
	return f.Earlier.KeyName(step)
}

// A Destination is the step that a run goes to next.
type Destination struct {
	Place
	Step     string // Empty if the run has none left.
	Delay    time.Duration
	WaitsFor Wait
}

// A Wait says what a waiting run waits for, if that is more than a free slot or its next try.
type Wait string

// The reasons to wait.
const (
	ForDelay   Wait = "delay"   // Its step has a delay.
	ForSnooze  Wait = "snooze"  // Its action has asked to be called again later.
	ForTurn    Wait = "turn"    // An earlier run of its group has not ended.
	ForContext Wait = "context" // Its step needs the expectation of its job, which has not come.
	ForNode    Wait = "node"    // The node that sent it to this step does not have the step.
	ForRename  Wait = "rename"  // It has done a step that this one replaces, and which may be the same.
)

// A Cluster holds every running node's version of every flow.
//
// Nodes differ during every rolling change, so each write consults it. That way the work
// which any node has for an event is recorded, and no run ends without a step that one of them has.
type Cluster struct{ Flows []Flow }

// Merged returns f with the steps that other nodes' versions of it have.
func (c *Cluster) Merged(f Flow) Flow {
	for _, other := range c.Flows {
		if other.Name == f.Name {
			f = f.merge(other)
		}
	}
	return f
}

// First returns where a new run of f goes.
func (c *Cluster) First(f Flow) Destination { return c.Next(f, "", Place{}) }

// Next returns where a run of f goes when it leaves the step from.
func (c *Cluster) Next(f Flow, from string, p Place) Destination {
	all := c.Merged(f)
	p.Outputs = all.WithRenames(p.Outputs)
	switch { // The run remembers a step that it has left unfinished, until it has finished that.
	case p.Reached != "" && all.isStillToDo(p.Reached, p.Outputs):
	case from != "" && p.Outputs[from] == nil && all.isStillToDo(from, p.Outputs):
		p.Reached = from
	default:
		p.Reached = ""
	}

	d := Destination{Place: p}
	d.Step, _ = all.Next(p.Outputs)
	switch {
	case all.MayRepeat(d.Step, p):
		d.WaitsFor = ForRename
	case all.Delays[d.Step] > 0 && !all.Earlier.IsOrReplaces(d.Step, p.Reached):
		d.Delay = all.Delays[d.Step]
		d.WaitsFor = ForDelay
	case !slices.Contains(f.Steps, d.Step):
		d.WaitsFor = ForNode
	}
	return d
}

// merge adds to f the steps that only another node's version of it has. A step
// that f lacks goes before the next step that both have, or else at the end.
func (f Flow) merge(other Flow) Flow {
	if len(f.Serial) == 0 {
		f.Serial = other.Serial
	}
	if slices.Equal(f.Steps, other.Steps) {
		return f
	}
	steps := slices.Clone(f.Steps)
	delays := map[string]time.Duration{}
	maps.Copy(delays, f.Delays)
	replaces := map[string][]string{}
	maps.Copy(replaces, f.Earlier.Replaces)
	at := len(steps)
	for _, step := range slices.Backward(other.Steps) {
		if i := slices.Index(steps, step); i >= 0 {
			at = i
			continue
		}
		steps = slices.Insert(steps, at, step)
		delays[step] = other.Delays[step]
		replaces[step] = other.Earlier.Replaces[step]
	}
	f.Steps = steps
	f.Delays = delays
	f.Earlier.Replaces = replaces
	f.Earlier.Same = slices.Concat(f.Earlier.Same, other.Earlier.Same)
	return f
}
