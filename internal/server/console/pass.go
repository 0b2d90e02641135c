package console

import (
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
	event      api.Event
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
	first := pass{event: s.Event, flow: flow, run: run, start: s.ReceivedAt}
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
func (p pass) entries(files []savedFile) []timelineEntry {
	var entries []timelineEntry
	for _, c := range p.changes {
		entries = append(entries, changeEntry(c))
	}
	for i := range p.attempts {
		entries = append(entries, p.attemptEntry(i))
	}
	slices.SortStableFunc(entries, func(a, b timelineEntry) int { return a.At.Compare(b.At) })

	order := orderOfSteps(p.flow, p.outputs, p.lastStep)
	for position, step := range order {
		output, has := p.outputs[step]
		if !has {
			continue
		}
		i := lastDone(entries, step)
		if i < 0 {
			i = slices.IndexFunc(entries, func(e timelineEntry) bool { return slices.Index(order, e.step) > position })
			if i < 0 {
				i = len(entries)
			}
			entries = slices.Insert(entries, i, p.entryWithoutAttempt(step, entries, i))
		}
		p.showOutput(&entries[i], output, files)
	}
	if p.endedBy == "" {
		entries = append(entries, p.ending()...)
	}
	return entries
}

func lastDone(entries []timelineEntry, step string) int {
	for i, entry := range slices.Backward(entries) {
		if entry.step == step && entry.Kind == "done" {
			return i
		}
	}
	return -1
}

func changeEntry(c api.PastChange) timelineEntry {
	entry := timelineEntry{At: c.At, Kind: "change", Title: words.Did(c.Verb) + " " + c.Flow, Note: "by an operator"}
	if c.Verb != api.Replay {
		entry.Title += " at " + c.Step
		entry.step = c.Step
	}
	return entry
}

func (p pass) attemptEntry(i int) timelineEntry {
	a := p.attempts[i]
	entry := timelineEntry{At: a.StartedAt, Title: a.Flow + "/" + a.Step, Error: a.Error, step: a.Step}
	entry.Note = fmt.Sprintf("attempt %d, %v", a.Number, words.Milliseconds(a.DurationMS))
	if a.Worker != "" {
		entry.Note += ", pulled by " + a.Worker
	}
	reached := p.start
	if i > 0 {
		reached = p.attempts[i-1].StartedAt
	}
	delay := words.Milliseconds(p.flow.DelaysMS[a.Step])
	if delay > 0 && a.Number == 1 && a.StartedAt.Sub(reached) >= delay {
		entry.Note += ", after its delay of " + units.Brief(delay)
	}

	switch a.Outcome {
	case api.AttemptDone:
		entry.Kind = "done"
		entry.Title += " is done"
	case api.AttemptSnoozed:
		entry.Kind = "waiting"
		entry.Title += " snoozed"
		entry.Error = ""
	case api.AttemptCutOff:
		entry.Kind = "waiting"
		entry.Title += " was cut off"
	default:
		entry.Kind = "failed"
		entry.Title += " failed"
	}
	return entry
}

// entryWithoutAttempt describes a step that was passed over, or whose attempts retention
// has removed. It is to stand at position i of entries.
func (p pass) entryWithoutAttempt(step string, entries []timelineEntry, i int) timelineEntry {
	entry := timelineEntry{At: p.start, Title: p.run.Flow + "/" + step, step: step}
	if i > 0 {
		entry.At = entries[i-1].At
	}
	passedOver := slices.Contains(p.run.PassedOver, step)
	if p.endedBy != "" { // A replay keeps the outputs, and not the list of the steps that were passed over.
		passedOver = string(p.outputs[step]) == "null" && len(p.attempts) > 0
	}
	if passedOver {
		entry.Timing = untimed
		entry.Kind = "passed"
		entry.Title += " was passed over"
		entry.Note = "its condition was false"
		return entry
	}
	entry.At = p.end
	if i < len(entries) {
		entry.At = entries[i].At
	}
	entry.Timing = atMost
	entry.Kind = "done"
	entry.Title += " is done"
	entry.Note = "its attempts are no longer kept"
	return entry
}

// showOutput shows the output of a step that saves as its files, and any other as it is.
func (p pass) showOutput(entry *timelineEntry, output []byte, files []savedFile) {
	names := []string{
		"source", p.event.Source, "key", p.event.Key, "flow", p.run.Flow, "step", entry.step, "before", p.endedBy,
	}
	entry.Files = filesIn(output, entry.step, files)
	if len(entry.Files) == 0 && string(output) != "null" {
		entry.Output = output
		entry.OutputLink = link("output", names...)
	}
}

// ending returns an entry for how the run stands now, unless the ones before it say so.
func (p pass) ending() []timelineEntry {
	run := p.run
	entry := timelineEntry{At: run.Since, Kind: string(run.State)}
	entry.Title = fmt.Sprintf("%s is %s at %s", run.Flow, run.State, run.Step)
	skipIsShown := slices.ContainsFunc(p.changes, func(c api.PastChange) bool { return c.Verb == api.Skip })
	switch {
	case run.State == api.Done, run.State == api.Skipped && skipIsShown:
		return nil
	case run.State.IsUnfinished():
		entry.At = time.Now().Add(time.Hour) // It goes last, whatever the store's clock says.
		entry.Timing = untimed
		entry.Note = words.WhyWaiting(run)
	}
	return []timelineEntry{entry}
}
