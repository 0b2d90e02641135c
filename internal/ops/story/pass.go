package story

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/units"
)

// A pass is one way of a run through its flow. Each replay ends one and begins the next.
type pass struct {
	flow       api.Flow
	run        api.Run // As it stands now.
	start, end time.Time
	endedBy    string // The id of the replay that ended it. It is empty for the last.
	lastStep   string
	outputs    map[string]json.RawMessage
	attempts   []api.Attempt
	changes    []api.PastChange // The replay that began it, and its retries and skips.
}

// passesOf returns the passes of a run, oldest first.
func passesOf(s api.Story, run api.Run) []pass {
	flow, _ := s.Cluster.Flow(run.Flow) // The order of the steps is lost with their flow.
	first := pass{flow: flow, run: run, start: s.ReceivedAt}
	passes := []pass{first}
	for _, c := range s.History {
		if c.Flow != run.Flow {
			continue
		}
		if c.Verb == api.Replay {
			ended := &passes[len(passes)-1]
			ended.end = c.At
			ended.endedBy = c.Change
			ended.lastStep = c.Step
			ended.outputs = c.Outputs
			next := first
			next.start = c.At
			passes = append(passes, next)
		}
		p := &passes[len(passes)-1]
		p.changes = append(p.changes, c)
	}
	last := &passes[len(passes)-1]
	last.end = run.Since
	last.lastStep = run.Step
	last.outputs = run.Outputs

	i := 0
	for _, a := range s.Attempts {
		for i+1 < len(passes) && !a.StartedAt.Before(passes[i+1].start) {
			i++
		}
		if a.Flow == run.Flow {
			passes[i].attempts = append(passes[i].attempts, a)
		}
	}
	return passes
}

// entries returns what happened in a pass, oldest first.
func (p pass) entries() []entry {
	var entries []entry
	for _, c := range p.changes {
		entries = append(entries, timed(changeEntry(c)))
	}
	if p.endedBy == "" && !p.run.HeldUntil.IsZero() {
		entries = append(entries, timed(p.holdEntry()))
	}
	for i, a := range p.attempts {
		entries = append(entries, timed(p.attemptEntry(i)))
		isStillDead := p.endedBy == "" && p.run.State == api.Dead && i == len(p.attempts)-1
		if a.Outcome == api.AttemptDead && !isStillDead {
			entries = append(entries, timed(deathEntry(a)))
		}
	}
	sortByTime(entries)

	order := OrderOfSteps(p.flow, p.outputs, p.lastStep)
	for position, step := range order {
		output, has := p.outputs[step]
		if !has {
			continue
		}
		i := lastDone(entries, step)
		if i < 0 {
			i = slices.IndexFunc(entries, func(e entry) bool { return slices.Index(order, e.Step) > position })
			if i < 0 {
				i = len(entries)
			}
			entries = slices.Insert(entries, i, p.entryWithoutAttempt(step, entries, i))
		}
		if string(output) != "null" {
			entries[i].Output = output
			entries[i].ReplacedBy = p.endedBy
		}
	}
	if p.endedBy == "" {
		entries = append(entries, p.ending()...)
	}
	return entries
}

// OrderOfSteps returns the steps of a flow. Before them stand any that it has lost since
// they gave their outputs, and after them the one that a run is at, if it has lost that.
func OrderOfSteps(flow api.Flow, outputs map[string]json.RawMessage, at string) []string {
	var names []string
	for name := range outputs {
		if name != at && !slices.Contains(flow.Steps, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = append(names, flow.Steps...)
	if at != "" && !slices.Contains(names, at) {
		names = append(names, at)
	}
	return names
}

func lastDone(entries []entry, step string) int {
	for i, e := range slices.Backward(entries) {
		if e.Step == step && e.Kind == api.EntryDone {
			return i
		}
	}
	return -1
}

func changeEntry(c api.PastChange) api.Entry {
	e := api.Entry{Kind: api.EntryChange, At: c.At, Flow: c.Flow, Title: words.Did(c.Verb) + " " + c.Flow}
	e.Note = "by " + cmp.Or(c.By, "an operator")
	if c.Verb != api.Replay {
		e.Title += " at " + c.Step
		e.Step = c.Step
	}
	return e
}

func (p pass) holdEntry() api.Entry {
	return api.Entry{
		Kind:  api.EntryWaiting,
		At:    p.start,
		Flow:  p.run.Flow,
		Title: p.run.Flow + " was held",
		Note:  "for " + units.Brief(p.run.HeldUntil.Sub(p.start)) + ", behind an earlier run of its group",
	}
}

func endOf(a api.Attempt) time.Time {
	return a.StartedAt.Add(time.Duration(a.DurationMS * float64(time.Millisecond)))
}

func (p pass) attemptEntry(i int) api.Entry {
	a := p.attempts[i]
	e := api.Entry{At: endOf(a), Flow: a.Flow, Step: a.Step, Title: a.Flow + "/" + a.Step, Error: a.Error}
	e.Note = fmt.Sprint("attempt ", a.Number)
	if a.Worker != "" {
		e.Note += " by " + a.Worker
	}
	e.Note += fmt.Sprint(", took ", words.Milliseconds(a.DurationMS))
	reached := p.start
	if i > 0 {
		reached = p.attempts[i-1].StartedAt
	}
	delay := words.Milliseconds(p.flow.DelaysMS[a.Step])
	if delay > 0 && a.Number == 1 && a.StartedAt.Sub(reached) >= delay {
		e.Note += ", after its delay of " + units.Brief(delay)
	}

	switch a.Outcome {
	case api.AttemptDone:
		e.Kind = api.EntryDone
		e.Title += " is done"
	case api.AttemptSnoozed:
		e.Kind = api.EntryWaiting
		e.Title += " snoozed"
		e.Error = ""
	case api.AttemptCutOff:
		e.Kind = api.EntryWaiting
		e.Title += " was cut off"
	default:
		e.Kind = api.EntryFailed
		e.Title += " failed"
	}
	return e
}

// deathEntry is for a run that an operator has changed since it died.
func deathEntry(last api.Attempt) api.Entry {
	title := fmt.Sprintf("%s died at %s", last.Flow, last.Step)
	return api.Entry{Kind: api.EntryDead, At: endOf(last), Flow: last.Flow, Step: last.Step, Title: title}
}

// entryWithoutAttempt describes a step that was passed over, or whose attempts retention
// has removed. It is to stand at position i of entries.
func (p pass) entryWithoutAttempt(step string, entries []entry, i int) entry {
	e := api.Entry{Flow: p.run.Flow, Step: step, Title: p.run.Flow + "/" + step}
	passedOver := slices.Contains(p.run.PassedOver, step)
	if p.endedBy != "" { // A replay keeps the outputs, and not the list of the steps that were passed over.
		passedOver = string(p.outputs[step]) == "null" && len(p.attempts) > 0
	}
	if passedOver {
		e.Kind = api.EntryPassed
		e.Title += " was passed over"
		e.Note = "its condition was false"
		if i == 0 {
			return entry{Entry: e, sortAt: p.start}
		}
		return entry{Entry: e, sortAt: entries[i-1].sortAt}
	}
	e.Kind = api.EntryDone
	e.Title += " is done"
	e.Note = "its attempts are no longer kept"
	e.At = p.end
	if i < len(entries) {
		e.At = entries[i].sortAt
	}
	e.AtLatest = true
	return timed(e)
}

// endOfTime sorts after every time of a store's.
var endOfTime = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// ending returns an entry for how the run stands now, unless the ones before it say so.
func (p pass) ending() []entry {
	run := p.run
	e := api.Entry{Kind: api.EntryKind(run.State), Flow: run.Flow, Step: run.Step}
	e.Title = fmt.Sprintf("%s is %s at %s", run.Flow, run.State, run.Step)
	skipIsShown := slices.ContainsFunc(p.changes, func(c api.PastChange) bool { return c.Verb == api.Skip })
	switch {
	case run.State == api.Done, run.State == api.Skipped && skipIsShown:
		return nil
	case run.State.IsUnfinished():
		e.Note = words.WhyWaiting(run)
		return []entry{{Entry: e, sortAt: endOfTime}}
	}
	e.At = run.Since
	if last := len(p.attempts) - 1; last >= 0 && endOf(p.attempts[last]).After(e.At) {
		e.At = endOf(p.attempts[last]) // A node measured that, and the store the other.
	}
	return []entry{timed(e)}
}
