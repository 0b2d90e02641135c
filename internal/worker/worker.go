// Package worker sees runs through their steps.
//
// Each step of each flow has a lane: a goroutine that leases due runs as far as
// the step's concurrency and rate allow. A lane sleeps until the store announces
// work; a slow poll finds what other processes did.
//
// A pulled step has a lane too. It leases for the claims of workers outside the
// node, who then renew and finish their tasks through any node.
//
// Trouble is met where it arises. A fault of one run is that run's failure, a
// fault of one step backs off its lane, and only a fault of the whole store stops
// the node from taking on work.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// Work is the flows that a worker works on.
type Work struct {
	Sources []string
	Flows   store.Flows
	Steps   map[store.Queue]Step
	// Expectable describes the sources whose jobs can be expected.
	Expectable store.Sources
}

// Config describes a worker.
type Config struct {
	Work
	Grace time.Duration // How long attempts may go on once Run's context ends.
	Log   *slog.Logger
	// Observe, if set, hears of each attempt once its result has been recorded.
	Observe func(store.Queue, store.Attempt)
	// OnLate, if set, hears of the sources that have expected jobs past their deadline. It must not block.
	OnLate func(sources []string)
}

// A Worker is one node's share of the work.
type Worker struct {
	store   *store.Store
	id      string
	grace   time.Duration
	log     *slog.Logger
	observe func(store.Queue, store.Attempt)
	onLate  func([]string)

	leases   leases
	health   health
	memory   memory
	suspects suspects
	problems problems

	pollEvery  time.Duration
	heartbeat  time.Duration
	lastPolled time.Time // By the store's clock. Only the poll uses it.

	pollNow     signal
	announceNow signal
	mendNow     signal // The clock has been put back.
	changesDue  signal
	tendNow     signal
	siftNow     signal

	stopping chan struct{} // Closed when Run's context ends.

	leasing  sync.WaitGroup // The lanes, and all else that ends with Run's context.
	attempts sync.WaitGroup

	mu        sync.Mutex
	work      Work
	lanes     map[store.Queue]*lane // A lane whose step is removed stays, idle.
	startLane func(*lane)           // Nil unless Run is leasing.
}

// Causes of a cancelled attempt that are no fault of the step's.
var (
	errShutdown  = errors.New("cut off: the node was shutting down")
	errLeaseLost = errors.New("cut off: the run was skipped, or its lease lapsed")
)

// New returns a worker that is ready to run, once.
func New(s *store.Store, c Config) *Worker {
	w := &Worker{
		store:       s,
		id:          rand.Text(),
		grace:       c.Grace,
		log:         c.Log,
		observe:     c.Observe,
		onLate:      c.OnLate,
		health:      health{log: c.Log},
		pollEvery:   pollEvery,
		heartbeat:   timing.Heartbeat,
		pollNow:     newSignal(),
		announceNow: newSignal(),
		mendNow:     newSignal(),
		changesDue:  newSignal(),
		tendNow:     newSignal(),
		siftNow:     newSignal(),
		stopping:    make(chan struct{}),
		lanes:       map[store.Queue]*lane{},
	}
	w.problems.changed = w.announceNow
	w.SetWork(c.Work)
	return w
}

// SetWork replaces the flows. Attempts that are under way finish as they began.
func (w *Worker) SetWork(work Work) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.work = work
	w.store.SetFlowsOf(w.id, work.Flows) // Other nodes hear of them a commit later, from the announcement.
	for q := range work.Steps {
		if w.lanes[q] == nil {
			w.lanes[q] = newLane(w, q)
			if w.startLane != nil {
				w.startLane(w.lanes[q])
			}
		}
	}
	for q, l := range w.lanes {
		l.setPlan(work.planOf(q))
	}
	if w.startLane != nil {
		w.announceNow.send()
		w.pollNow.send()
		w.tendNow.send()
	}
}

func (w *Worker) currentWork() Work {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.work
}

func (w *Worker) allLanes() []*lane {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.lanes))
}

// Run works until ctx ends. It then lets attempts finish for the grace period,
// and gives the rest back.
func (w *Worker) Run(ctx context.Context) {
	// Attempts outlive ctx by the grace period, and the upkeep outlives them.
	working, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutOff(nil)
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()

	var upkeep sync.WaitGroup
	upkeep.Go(func() { w.announce(alive) })
	upkeep.Go(func() { w.renew(alive) })
	w.leasing.Go(func() { w.store.Watch(ctx, w.wake) })
	for _, job := range []func(context.Context){w.poll, w.carryOutChanges, w.mendClock, w.checkKeys, w.tend} {
		w.leasing.Go(func() { job(ctx) })
	}
	w.leasing.Go(func() { w.sift(ctx, working) })
	w.startLanes(func(l *lane) { w.leasing.Go(func() { l.run(ctx, working) }) })

	<-ctx.Done()
	close(w.stopping)
	w.announceNow.send() // Its flows end now, though it may work for the grace period.
	grace := time.AfterFunc(w.grace, func() { cutOff(errShutdown) })
	defer grace.Stop()
	w.startLanes(nil)
	w.leasing.Wait()
	if n := len(w.leases.all()); n > 0 {
		w.log.Info("waiting for running steps to finish", "running", n, "at_most", w.grace)
	}
	w.attempts.Wait()
	stop()
	upkeep.Wait()
	w.store.ForgetFlowsOf(w.id)
}

// startLanes has start called for every lane, now and as lanes are added. Nil ends that.
func (w *Worker) startLanes(start func(*lane)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.startLane = start
	if start != nil {
		for _, l := range w.lanes {
			start(l)
		}
	}
}

// wake is told of a queue in which a run may have become due.
func (w *Worker) wake(q store.Queue) {
	w.mu.Lock()
	l := w.lanes[q]
	w.mu.Unlock()
	switch {
	case l != nil:
		l.markDue()
	case q == store.Queue{}:
		w.pollNow.send()
	}
}
