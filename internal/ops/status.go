package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/units"
)

// Status implements [api.Operations].
func (o Ops) Status(ctx context.Context) (api.Status, error) {
	return read(ctx, o, func(v store.View) (s api.Status, err error) {
		if s.Backlog, err = backlog(v); err != nil {
			return s, err
		}
		if s.Secrets, err = secretUses(v); err != nil {
			return s, err
		}
		if s.ClearingPending, err = upkeep.IsScrubPending(o.store, v); err != nil {
			return s, err
		}
		skipped, err := views.CountIn(v, store.Skipped)
		if err != nil {
			return s, err
		}
		totals, err := events.CountAll(v)
		s.Events = totals.Events
		s.Duplicates = totals.Duplicates
		s.Conflicts = totals.Conflicts
		s.Runs = runsByState(totals.Runs, skipped, s.Steps)
		return s, err
	})
}

func runsByState(all, skipped int64, steps []api.Step) map[api.State]int64 {
	var waiting, running, dead int64
	for _, step := range steps {
		waiting += step.Waiting
		running += step.Running
		dead += step.Dead
	}
	return map[api.State]int64{
		api.Waiting: waiting,
		api.Running: running,
		api.Dead:    dead,
		api.Skipped: skipped,
		api.Done:    all - waiting - running - dead - skipped,
	}
}

// Backlog implements [api.Operations].
func (o Ops) Backlog(ctx context.Context) (api.Backlog, error) { return read(ctx, o, backlog) }

func backlog(v store.View) (b api.Backlog, err error) {
	published, err := nodes.ReadPublished(v)
	if err != nil {
		return b, err
	}
	pauses, err := runs.ReadPauses(v)
	if err != nil {
		return b, err
	}
	passes, err := polls.Reports(v)
	if err != nil {
		return b, err
	}
	stuck, err := views.StuckGroups(v)
	if err != nil {
		return b, err
	}
	counts, err := views.StepCounts(v)
	if err != nil {
		return b, err
	}
	b = api.Backlog{
		Nodes:       published.Live,
		Steps:       steps(published, pauses, counts),
		Pauses:      convertAll(pauses, pauseOf),
		Reconcile:   convertAll(passes, reconcilePassOf),
		StuckGroups: convertAll(stuck, stuckGroupOf),
	}
	if b.Changes, err = changesIn(v, changes.Confirmed); err != nil {
		return b, err
	}
	if b.Destinations, err = destinations(v); err != nil {
		return b, err
	}
	if b.Notes, err = notes(v, published); err != nil {
		return b, err
	}
	err = addWorkers(v, &b)
	return b, err
}

// steps returns every step that is published or has runs. A flow's steps are in its own order.
func steps(published nodes.Published, pauses runs.Pauses, counts map[store.Queue]*views.StepCount) []api.Step {
	var queues []store.Queue
	for _, n := range published.Nodes {
		for _, f := range n.Flows {
			for _, name := range f.Steps {
				queues = append(queues, store.Queue{Flow: f.Name, Step: name})
			}
		}
	}
	byStep := func(a, b store.Queue) int { return cmp.Compare(a.Step, b.Step) }
	queues = append(queues, slices.SortedFunc(maps.Keys(counts), byStep)...)

	all := []api.Step{}
	seen := map[store.Queue]bool{}
	for _, q := range queues {
		if seen[q] {
			continue
		}
		seen[q] = true
		step := stepOf(q, *cmp.Or(counts[q], new(views.StepCount)))
		step.Paused = pauses.Hold(q)
		step.Unknown = !published.HasStep(q)
		step.Pulled = published.IsPulled(q)
		// With no run to probe with, nobody knows whether the target is still down.
		step.Down = step.Backlog() > 0 &&
			slices.ContainsFunc(published.Running(), func(n nodes.Node) bool { return slices.Contains(n.Down, q) })
		all = append(all, step)
	}
	slices.SortStableFunc(all, func(a, b api.Step) int { return cmp.Compare(a.Flow, b.Flow) })
	return all
}

// addWorkers fills in what is known of the workers of pulled steps, with a note for each step that lacks one.
func addWorkers(v store.View, b *api.Backlog) error {
	for i := range b.Steps {
		s := &b.Steps[i]
		if !s.Pulled {
			continue
		}
		contact, err := runs.LastContact(v, queueOf(s.Scope))
		if err != nil {
			return err
		}
		s.Worker = contact.Worker
		s.WorkerAskedAt = contact.AskedAt
		s.NoWorker = s.Backlog() > 0 && !contact.IsRecent(v.Now())
		if s.NoWorker {
			b.Notes = append(b.Notes, fmt.Sprintf("step %s has %s waiting and no worker; start one, as with hookonce work",
				s.Scope, units.Count(s.Backlog(), "run")))
		}
	}
	return nil
}
