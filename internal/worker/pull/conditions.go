package pull

import (
	"context"
	"sync"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// A conditionCursor remembers how far into a step's queue the condition has been evaluated.
type conditionCursor struct {
	plan *plan.Plan // The cursor starts again when the plan changes.
	last runs.Task
	// hadBulkRuns says that the queue had runs of a large retry or replay. They sort
	// before all others, so the cursor also starts again when they appear.
	hadBulkRuns bool
}

// CheckConditions evaluates the conditions of pulled steps for one more page of their due
// runs, and passes over the runs that are not wanted. Those go on even if no worker ever
// claims a task. It reports whether there may be more to check.
//
// Each run is read once. Any that is missed is checked when it is claimed, as all tasks are.
// Reading stops with ctx, and taskCtx is as for [lane.Lane.Lease]. Calls must not overlap.
func (d *Dispatcher) CheckConditions(ctx, taskCtx context.Context, status views.QueueStatus) (more bool) {
	for q, firstDue := range status.FirstDue {
		s, p, err := d.find(q)
		if err != nil || p.If == nil || s.lane.IsPaused() || !d.node.Health.MayLease() {
			continue
		}
		hasBulkRuns := firstDue.Before(runs.FreshFrom)
		if s.conditions.plan != p || hasBulkRuns && !s.conditions.hadBulkRuns {
			s.conditions = conditionCursor{plan: p}
		}
		s.conditions.hadBulkRuns = hasBulkRuns
		if s.checkPage(ctx, taskCtx, p) {
			more = true
		}
	}
	return more
}

func (s *Step) checkPage(ctx, taskCtx context.Context, p *plan.Plan) (more bool) {
	page, err := store.Read(ctx, s.dispatcher.node.Store, func(v store.View) ([]runs.Task, error) {
		return runs.DueAfter(v, s.lane.Queue, &s.conditions.last, v.Now().Add(-lane.CommitLag))
	})
	if err != nil {
		return false
	}
	var passing sync.WaitGroup
	defer passing.Wait()
	for _, t := range page {
		s.conditions.last = runs.Task{Lease: t.Lease, DueAt: t.DueAt}
		t.Attempts++ // As the condition would see it under a lease.
		isLarge := !t.Loaded
		if r, try := s.lane.Prepare(ctx, p, &t); try || r.Outcome == runs.GivenBack {
			continue
		}
		if isLarge { // The lane may have memory for only one at a time.
			s.passOver(taskCtx, p, t.ID.Event)
		} else {
			passing.Go(func() { s.passOver(taskCtx, p, t.ID.Event) })
		}
	}
	return len(page) > 0
}

// passOver leases the run of an event, and sends it on if its step is still not to be tried.
// The run may have changed since it was read, and is then given back.
func (s *Step) passOver(ctx context.Context, p *plan.Plan, event int64) {
	t := s.lane.LeaseRun(ctx, p, event)
	if t == nil {
		return
	}
	r, try := t.Prepare(ctx)
	if try {
		r = t.Result(runs.GivenBack)
	}
	s.finish(t, r)
}
