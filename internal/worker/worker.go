// Package worker takes runs through their steps. It is the top of these packages:
//
//	plan    decides what becomes of a run at a step
//	lane    leases the due runs of a step, and records their results
//	pull    hands the runs of pulled steps to workers outside the node
//	retry   has the retry policy, and the hints that an action's error can carry
//	health  tracks whether the store is failing, and the node's other problems
//
// Each step of each flow has a lane, and one goroutine that leases from it. That goroutine
// sleeps until the store announces a due run, or a poll finds one. It then starts as many
// attempts as the step's limits allow or, for a pulled step, answers the waiting claims.
//
// A failure stays as small as its cause. A bad run fails alone, an error in one queue stops
// that lane for a while, and only a failure of the whole store stops the node from leasing.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/maintenance"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/health"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// Work is the part of a worker's configuration that can be replaced while it runs.
type Work struct {
	Sources []string
	Flows   routing.Flows
	Steps   map[store.Queue]plan.Step
	// Expectable describes the sources whose jobs can be expected.
	Expectable expectations.Sources
}

// Config describes a worker.
type Config struct {
	Work
	Grace time.Duration // How long attempts may go on once Run's context has ended.
	Log   *slog.Logger
	// OnAttempt, if set, is called for each attempt once its result has been recorded.
	OnAttempt func(store.Queue, runs.Attempt)
	// Overdue, if set, is given the sources that have expected jobs past their deadline.
	Overdue *expect.Checker
}

// A Worker does one node's part of the work on a store.
type Worker struct {
	id         string
	grace      time.Duration
	node       *lane.Node
	dispatcher *pull.Dispatcher
	jobs       *maintenance.NodeJobs

	mu       sync.Mutex
	work     Work
	steps    map[store.Queue]*step // A step that is removed stays here, and is idle.
	start    func(*step)           // Starts a step's goroutine. It is nil unless Run is leasing.
	stopping bool
}

// errShutdown is the cause with which attempts are cancelled when the grace period is over.
var errShutdown = errors.New("cut off: the node was shutting down")

// New returns a worker that can be run once.
func New(s *store.Store, c Config) *Worker {
	w := &Worker{id: rand.Text(), grace: c.Grace, steps: map[store.Queue]*step{}}
	w.node = &lane.Node{
		Store:     s,
		Log:       c.Log,
		Health:    &health.Store{Log: c.Log},
		Problems:  new(health.Problems),
		OnAttempt: c.OnAttempt,
	}
	w.dispatcher = pull.NewDispatcher(w.node, func() { w.jobs.PulledSteps.Wake() })
	w.jobs = maintenance.NewNodeJobs(maintenance.Node{
		Node:       w.node,
		Dispatcher: w.dispatcher,
		Overdue:    c.Overdue,
		Lanes:      w.lanes,
		Flows:      w.flows,
		Describe:   w.describe,
	})
	w.node.Problems.OnChange(w.announce)
	health.ProcessProblems(s).OnChange(w.announce)
	w.SetWork(c.Work)
	return w
}

// Dispatcher returns what serves the workers of the node's pulled steps.
func (w *Worker) Dispatcher() *pull.Dispatcher { return w.dispatcher }

// SetWork replaces the sources and flows. Attempts that are under way finish as they began.
func (w *Worker) SetWork(work Work) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.work = work
	nodes.SetOwnFlows(w.node.Store, w.id, work.Flows) // Other nodes learn of them from the next heartbeat.
	for q := range work.Steps {
		if w.steps[q] == nil {
			w.addStep(q)
		}
	}
	for q, s := range w.steps {
		s.setPlan(work.planOf(q))
	}
	if w.start != nil {
		w.announce()
		w.jobs.Poll.Wake()
		w.jobs.PulledSteps.Wake()
	}
}

// planOf returns the plan of q, or nil if the work has no such step.
func (work Work) planOf(q store.Queue) *plan.Plan {
	if _, ok := work.Steps[q]; !ok {
		return nil
	}
	flow, _ := work.Flows.Find(q.Flow)
	return plan.New(flow, q.Step, work.Steps)
}

// addStep needs the worker's lock.
func (w *Worker) addStep(q store.Queue) {
	l := lane.New(w.node, q)
	s := &step{lane: l, local: newRunner(w.node, l, w.announce), pulled: w.dispatcher.Add(l)}
	w.steps[q] = s
	if w.start != nil {
		w.start(s)
	}
}

// Run works until ctx ends. It then lets attempts finish for the grace period, and
// gives back the runs of those that do not.
func (w *Worker) Run(ctx context.Context) {
	// Tasks outlive ctx by the grace period, and the jobs that keep their leases outlive them.
	taskCtx, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutOff(nil)
	defer nodes.ForgetOwnFlows(w.node.Store, w.id)
	stopKeepingAlive := maintenance.Start(context.WithoutCancel(ctx), w.jobs.KeepAlive()...)
	defer stopKeepingAlive()

	stopJobs := maintenance.Start(ctx, w.jobs.WhileLeasing(taskCtx)...)
	var leasing sync.WaitGroup
	leasing.Go(func() { w.node.Store.Watch(ctx, w.markDue) })
	w.startSteps(func(s *step) {
		leasing.Go(func() { s.run(ctx, taskCtx) })
	})

	<-ctx.Done()
	grace := time.AfterFunc(w.grace, func() { cutOff(errShutdown) })
	defer grace.Stop()
	w.beginShutdown()
	leasing.Wait()
	stopJobs()
	if running := len(w.node.Leases.All()); running > 0 {
		w.node.Log.Info("waiting for running steps to finish", "running", running, "at_most", w.grace)
	}
	w.node.WaitForTasks()
}

// startSteps calls start for every step, and for each that is added until the shutdown.
func (w *Worker) startSteps(start func(*step)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start = start
	for _, s := range w.steps {
		start(s)
	}
}

func (w *Worker) beginShutdown() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start = nil
	w.stopping = true
	w.dispatcher.Stop()
	w.announce() // The node's flows end now, though it may work for the grace period.
}

// markDue is called by the store when a run of q may have become due. The zero queue stands for any.
func (w *Worker) markDue(q store.Queue) {
	w.mu.Lock()
	s := w.steps[q]
	w.mu.Unlock()
	switch {
	case s != nil:
		s.lane.MarkDue()
	case q == store.Queue{}:
		w.jobs.Poll.Wake()
	}
}

func (w *Worker) lanes() []*lane.Lane {
	w.mu.Lock()
	defer w.mu.Unlock()
	lanes := make([]*lane.Lane, 0, len(w.steps))
	for _, s := range w.steps {
		lanes = append(lanes, s.lane)
	}
	return lanes
}

func (w *Worker) flows() routing.Flows {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.work.Flows
}
