package worker

import (
	"context"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// A sieve is how far the runs of a pulled step have been put to its condition.
type sieve struct {
	plan *plan
	last store.Task
	// background says that the queue has runs of a large retry or replay, which are due before all others.
	background bool
}

// sift passes over the runs that a pulled step's condition does not want, so that
// they go on though no worker is there. It only reads the others, once each. One
// that it misses is screened when it is claimed, as every task is.
func (w *Worker) sift(ctx, working context.Context) {
	sieves := map[*lane]*sieve{}
	for w.siftNow.wait(ctx, forever) {
		start := time.Now()
		for _, l := range w.pulledLanes() {
			p, background, ok := l.mayBeSifted()
			if !ok {
				continue
			}
			s := sieves[l]
			if s == nil || s.plan != p || background && !s.background {
				s = &sieve{plan: p}
				sieves[l] = s
			}
			s.background = background
			if l.siftPage(ctx, working, s) {
				w.siftNow.send()
			}
		}
		sleep(ctx, 4*time.Since(start)) // It takes a fifth of the time at most.
	}
}

func (l *lane) mayBeSifted() (p *plan, background, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ok = l.plan != nil && l.plan.If != nil && !l.paused && l.w.health.mayLease()
	return l.plan, l.firstDue.Before(store.FreshFrom), ok
}

// siftPage reports whether there may be more to do.
func (l *lane) siftPage(ctx, working context.Context, s *sieve) (more bool) {
	tasks, err := store.Read(ctx, l.w.store, func(v store.View) ([]store.Task, error) {
		return v.DueAfter(l.queue, &s.last, v.Now().Add(-cursorLag))
	})
	var passing sync.WaitGroup
	defer passing.Wait()
	for _, t := range tasks {
		s.last = store.Task{Lease: t.Lease, DueAt: t.DueAt}
		t.Attempts++
		a := attempt{lane: l, plan: s.plan, task: t}
		if r, settled := a.prepare(ctx); settled && r.Outcome != store.GivenBack {
			passing.Go(func() { l.passOver(working, s.plan, t.RunID.Event) })
		}
	}
	return err == nil && len(tasks) > 0
}

// passOver leases the run of an event, and settles it if its step is still not to be
// tried. The run may have changed since it was read, and is then given back.
func (l *lane) passOver(working context.Context, p *plan, event int64) {
	asked := time.Now()
	tasks, _ := l.w.store.Lease(store.LeaseRequest{
		Queue: l.queue, Limit: 1, Term: timing.LeaseTerm, Pick: store.OneRun, Event: event, Holds: l.w.leases.holds,
	})
	for _, t := range tasks {
		held := l.hold(p, t, asked)
		r, settled := held.prepare(working)
		if !settled {
			r = t.Result(store.GivenBack)
		}
		held.settle(working, r)
	}
}
