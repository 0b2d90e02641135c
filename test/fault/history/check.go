package history

import (
	"fmt"
	"maps"
	"slices"
)

// A Kind is a way to break a promise.
type Kind string

// The kinds.
const (
	Lost           Kind = "an acknowledged delivery is not in the store"
	AcceptedTwice  Kind = "a key has two events"
	Invented       Kind = "the store holds what nobody sent"
	Unfinished     Kind = "a run is not done"
	NotPerformed   Kind = "a step counts as done, and its target never saw it"
	Uncommitted    Kind = "a step ran for an event that is not in the store"
	ClaimedAgain   Kind = "a step was claimed after its result was recorded"
	SharedAttempt  Kind = "one attempt ran twice"
	WrongOutput    Kind = "an output is not that of the attempt that finished its step"
	ForeignOutput  Kind = "a job was given another job's output"
	ForeignEvent   Kind = "a wait was answered with another job's event"
	IdempotencyKey Kind = "an idempotency key does not stand for one step of one key"
	OutOfOrder     Kind = "a run went before one that was accepted earlier"
	SideBySide     Kind = "a run began before another of its group had ended"
)

// A Violation is a broken promise.
type Violation struct {
	Kind        Kind
	Key, Detail string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Key, v.Kind, v.Detail) }

// Check returns the violations of safety in h: what was lost, invented, done twice,
// done out of order or given to the wrong job.
func (h History) Check() []Violation {
	h = h.afterRollback()
	keys := map[string]*key{}
	keyNamed := func(name string) *key {
		if keys[name] == nil {
			keys[name] = &key{name: name, steps: h.Steps}
		}
		return keys[name]
	}
	for _, d := range h.Deliveries {
		k := keyNamed(d.Key)
		k.deliveries = append(k.deliveries, d)
	}
	for _, e := range h.Events {
		k := keyNamed(e.Key)
		k.events = append(k.events, e)
	}
	for _, w := range h.Waits {
		keyNamed(w.Key).checkWait(w)
	}
	owners := map[string]Effect{} // By idempotency key.
	for _, e := range h.Effects {
		k := keyNamed(e.Key)
		k.effects = append(k.effects, e)
		k.checkOwnOutputs(e.Outputs, "step "+e.Step+" was handed")
		owner, taken := owners[e.IdempotencyKey]
		if taken && (owner.Key != e.Key || owner.Step != e.Step) {
			k.broke(IdempotencyKey, "%s has that of %s of %s", e.Step, owner.Step, owner.Key)
		}
		owners[e.IdempotencyKey] = e
	}

	var all []Violation
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		keys[name].check()
		all = append(all, keys[name].violations...)
	}
	return append(all, h.checkOrder()...)
}

// A key is one key's share of a history.
type key struct {
	name       string
	steps      []string
	deliveries []Delivery
	events     []Event
	effects    []Effect
	violations []Violation
}

func (k *key) broke(kind Kind, format string, args ...any) {
	k.violations = append(k.violations, Violation{Kind: kind, Key: k.name, Detail: fmt.Sprintf(format, args...)})
}

func (k *key) check() {
	switch len(k.events) {
	case 0:
		if n := acknowledged(k.deliveries); n > 0 {
			k.broke(Lost, "%d acknowledged, and no event", n)
		}
		if len(k.effects) > 0 {
			k.broke(Uncommitted, "its target saw %s", k.effects[0].Step)
		}
	case 1:
		e := k.events[0]
		k.checkEvent(e)
		k.checkOwnOutputs(e.Outputs, "the store holds")
		if e.State != "done" {
			k.broke(Unfinished, "its state is %q", e.State)
			return
		}
		for i, step := range k.steps {
			k.checkStep(e, step, k.steps[:i])
		}
	default:
		k.broke(AcceptedTwice, "it has %d", len(k.events))
	}
}

// checkOwnOutputs reports outputs that were made for another key. Where says where they were seen.
func (k *key) checkOwnOutputs(outputs Outputs, where string) {
	for _, step := range k.steps {
		if output, ok := outputs[step]; ok && output.Key != k.name {
			k.broke(ForeignOutput, "%s the output that %s made for %s", where, step, output.Key)
		}
	}
}

func (k *key) checkWait(w Wait) {
	if w.GotKey != k.name {
		k.broke(ForeignEvent, "it got %s", w.GotKey)
		return
	}
	k.checkOwnOutputs(w.Outputs, "a wait got")
}

// checkEvent counts deliveries, because a duplicate that comes after its
// original was lost would otherwise hide the loss.
func (k *key) checkEvent(e Event) {
	if n := acknowledged(k.deliveries); e.Deliveries < n {
		k.broke(Lost, "%d acknowledged, and %d counted", n, e.Deliveries)
	}
	if !slices.ContainsFunc(k.deliveries, func(d Delivery) bool { return d.Body == e.Body }) {
		k.broke(Invented, "the body %q", e.Body)
	} else if e.Deliveries > len(k.deliveries) {
		k.broke(Invented, "%d sent, and %d counted", len(k.deliveries), e.Deliveries)
	}
}

// checkStep orders things by attempt number and not by time: a frozen node may
// act on an old claim long after the step is done, and that is allowed.
func (k *key) checkStep(e Event, step string, earlier []string) {
	done := e.finishedBy(step)
	if done == 0 {
		k.broke(Unfinished, "no attempt of %s succeeded", step)
		return
	}
	for _, a := range e.Attempts {
		if a.Step == step && a.Number > done {
			k.broke(ClaimedAgain, "attempt %d finished %s, and the store records attempt %d", done, step, a.Number)
		}
	}
	if got := e.Outputs[step].Attempt; got != done {
		k.broke(WrongOutput, "attempt %d finished %s, and the store holds the output of %d", done, step, got)
	}

	effects := slices.DeleteFunc(slices.Clone(k.effects), func(f Effect) bool { return f.Step != step })
	seen := map[int]bool{}
	for _, f := range effects {
		if seen[f.Attempt] {
			k.broke(SharedAttempt, "attempt %d of %s", f.Attempt, step)
		}
		seen[f.Attempt] = true
		if f.Attempt > done {
			k.broke(ClaimedAgain, "attempt %d finished %s, and its target saw attempt %d", done, step, f.Attempt)
		}
		if first := effects[0].IdempotencyKey; f.IdempotencyKey != first {
			k.broke(IdempotencyKey, "%s had %q and %q", step, first, f.IdempotencyKey)
		}
		for _, before := range earlier {
			got := f.Outputs[before].Attempt
			if want := e.finishedBy(before); got != want {
				k.broke(WrongOutput, "attempt %d finished %s, and %s was handed the output of %d", want, before, step, got)
			}
		}
	}
	if !seen[done] {
		k.broke(NotPerformed, "attempt %d of %s", done, step)
	}
}

// finishedBy returns the number of the first attempt of a step that succeeded, or 0.
func (e Event) finishedBy(step string) (number int) {
	for _, a := range e.Attempts {
		if a.Step == step && a.Done && (number == 0 || a.Number < number) {
			number = a.Number
		}
	}
	return number
}
