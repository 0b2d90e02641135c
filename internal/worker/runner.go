package worker

import (
	"context"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// maxUnrecorded stops a step whose attempts end faster than their results commit.
// Each such result takes memory, and a crash would repeat its attempt.
const maxUnrecorded = 1000

// A runner makes the attempts of one step on this node, within the step's concurrency.
type runner struct {
	node *lane.Node
	lane *lane.Lane
	// onBreakerChange is called when the breaker opens or closes.
	onBreakerChange func()

	mu         sync.Mutex
	running    int // Attempts whose action has not returned.
	unrecorded int // Attempts whose action has returned, and whose result has not committed.
	givingBack int // Tasks that are on their way back to the queue.
	prefetch   prefetch
	breaker    breaker
	probing    bool // One of the running attempts is a probe.
}

func newRunner(node *lane.Node, l *lane.Lane, onBreakerChange func()) *runner {
	return &runner{node: node, lane: l, onBreakerChange: onBreakerChange}
}

// dispatch leases as many runs as may start now or soon, and starts their attempts. It returns how
// long the lane's goroutine may wait before it calls again. Ctx is as for [lane.Lane.Lease].
func (r *runner) dispatch(ctx context.Context, p *plan.Plan) (wait time.Duration) {
	if !r.lane.MayHaveDueRuns() {
		return sleep.Forever
	}
	limit, wait := r.capacity(p)
	if limit == 0 {
		return wait
	}
	if r.isTargetDown() {
		return r.dispatchProbe(ctx, p)
	}
	tasks, _ := r.lane.Lease(ctx, lane.Request{Plan: p, Limit: limit})

	r.mu.Lock()
	defer r.mu.Unlock()
	r.prefetch.add(tasks)
	r.fillSlots()
	if len(r.prefetch.tasks) > 0 {
		time.AfterFunc(maxPrefetchWait, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.fillSlots()
		})
	}
	return 0
}

// fillSlots starts as many of the leased tasks as there are free slots. It needs the lock.
func (r *runner) fillSlots() {
	for len(r.prefetch.tasks) > 0 {
		next := r.prefetch.tasks[0]
		mayNotStart := next.Plan != r.lane.Plan() || r.lane.IsPaused() || r.breaker.isOpen() || r.givingBack > 0
		switch {
		case mayNotStart, time.Since(next.since) >= maxPrefetchWait:
			r.giveBack()
		case r.running < next.Plan.Concurrency && r.unrecorded < maxUnrecorded:
			r.start(&attempt{runner: r, task: r.prefetch.take()})
		default:
			return
		}
	}
}

// giveBack returns the tasks that have not started to their places in the queue. Nothing is
// leased until they are there, or younger runs would go before them. It needs the lock.
func (r *runner) giveBack() {
	for _, t := range r.prefetch.takeAll() {
		r.givingBack++
		go func() {
			t.GiveBack()
			r.mu.Lock()
			defer r.mu.Unlock()
			r.givingBack--
			r.lane.Wake()
		}()
	}
}

// stop gives back the tasks that have not started. It follows the last dispatch.
func (r *runner) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.giveBack()
}

// dispatchProbe starts a single attempt, if it is time for the next probe.
func (r *runner) dispatchProbe(ctx context.Context, p *plan.Plan) (wait time.Duration) {
	probe, wait := r.nextProbe()
	if wait > 0 {
		return wait
	}
	if t := r.lane.LeaseProbe(ctx, p, probe); t != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.probing = true
		r.start(&attempt{runner: r, task: t, isProbe: true})
	}
	return 0
}

// nextProbe returns how to choose the run for a probe that starts now, or else how long to wait.
func (r *runner) nextProbe() (probe runs.Probe, wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.probing {
		return probe, sleep.Forever
	}
	return r.breaker.startProbe()
}

// capacity returns how many runs may be leased now or, if that is 0, how long to wait.
func (r *runner) capacity(p *plan.Plan) (limit int, wait time.Duration) {
	r.mu.Lock()
	wanted := p.Concurrency - r.running + r.prefetch.limit(p) - len(r.prefetch.tasks)
	isBehind := r.unrecorded >= maxUnrecorded || r.givingBack > 0
	r.mu.Unlock()
	if wanted <= 0 || isBehind {
		return 0, sleep.Forever
	}
	limit, wait = r.lane.Capacity()
	return min(limit, wanted), wait
}

// start makes an attempt, and records its result, on a goroutine of its own. It needs the lock.
func (r *runner) start(a *attempt) {
	r.running++
	go func() {
		result := a.try()
		r.freeSlot(a, result) // Before the result commits, so that the next lease can share that commit.
		a.record(result)
		r.countRecorded()
	}()
}

func (r *runner) freeSlot(a *attempt, result runs.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running--
	r.unrecorded++
	if a.isProbe {
		r.probing = false
		if !result.Outcome.WasTried() {
			r.breaker.skipWait()
		}
	}
	r.prefetch.noteAttempt(result.Outcome == runs.AttemptDone, result.Duration)
	r.fillSlots()
	r.lane.Wake()
}

func (r *runner) countRecorded() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unrecorded--
	if r.unrecorded == maxUnrecorded-1 {
		r.fillSlots()
		r.lane.Wake()
	}
}

func (r *runner) isTargetDown() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.breaker.isOpen()
}

func (r *runner) forgetOutage() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.breaker.reset()
}

// updateBreaker gives the breaker the error of an attempt, which is nil for a success.
// It reports whether the step's target now counts as down.
func (r *runner) updateBreaker(run runs.ID, err error) (isDown bool) {
	r.mu.Lock()
	wasDown := r.breaker.isOpen()
	if retry.HintOf(err).Blame == retry.Target {
		r.breaker.countUnavailable(run)
	} else {
		r.breaker.reset()
	}
	isDown = r.breaker.isOpen()
	r.mu.Unlock()

	if isDown == wasDown {
		return isDown
	}
	if isDown {
		r.node.Log.Warn("a step's target is down, so it is only probed until it answers", "step", r.lane.Queue, "error", err)
	} else {
		r.node.Log.Info("a step works again, and its backlog is draining", "step", r.lane.Queue)
	}
	r.onBreakerChange()
	return isDown
}
