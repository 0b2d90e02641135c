package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	// maxLease bounds the runs that one commit reads for one lane.
	maxLease = 128

	// maxUnrecorded stops a lane whose steps end faster than their results commit.
	// Each such result takes memory, and a crash would repeat its step.
	maxUnrecorded = 1000

	// laneBackOff is how long a lane rests after the store has failed it alone.
	laneBackOff = 2 * time.Second
)

// A lane works one queue.
type lane struct {
	w     *Worker
	queue store.Queue
	wake  signal     // Something below has changed.
	late  store.Room // Only the lease that is under way uses it.

	mu        sync.Mutex
	plan      *plan // Nil if the step has been removed.
	limiter   *rate.Limiter
	running   int
	recording int // Attempts that have ended, and whose results have not committed.
	paused    bool
	active    time.Time // Since when it has been neither off nor paused.
	restUntil time.Time
	cursor    cursor
	breaker   breaker
	probing   bool // A probe is under way.
	large     largeTasks
	firstDue  time.Time // Of its runs, at the last poll that found any.
	claims    claims
}

func newLane(w *Worker, q store.Queue) *lane {
	return &lane{w: w, queue: q, wake: newSignal(), cursor: newCursor()}
}

// change calls fn under the lane's lock, and has the lane think again.
func (l *lane) change(fn func()) {
	l.mu.Lock()
	fn()
	l.mu.Unlock()
	l.wake.send()
}

func (l *lane) setPlan(p *plan) {
	l.change(func() {
		old := l.plan
		l.plan = p
		if old == nil {
			l.active = time.Now()
		}
		if p == nil || !p.isPulled() {
			l.claims.dismiss(func(*waiter) bool { return true })
		}
		switch {
		case p == nil:
			l.breaker.reset()
			l.w.problems.clear(l.queue.String())
		case p.Rate == 0:
			l.limiter = nil
		case old == nil || old.Rate != p.Rate:
			// A burst of 50 ms lets a high rate be reached with few leases.
			l.limiter = rate.NewLimiter(rate.Limit(p.Rate), int(min(math.Ceil(p.Rate/20), maxLease)))
		}
	})
}

func (l *lane) setPaused(paused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.paused && !paused {
		l.active = time.Now()
		l.wake.send()
	}
	l.paused = paused
}

// markDue tells the lane that a run may have become due.
func (l *lane) markDue() { l.change(l.cursor.markDue) }

// rewind tells the lane of a run that has been due since a time that it may have gone past.
func (l *lane) rewind(due time.Time) { l.change(func() { l.cursor.rewind(due) }) }

// backOff rests the lane, and only this one, after the store has failed it.
func (l *lane) backOff(err error) {
	l.change(func() { l.restUntil = time.Now().Add(laneBackOff) })
	if l.w.problems.set(l.queue.String(), fmt.Sprintf("step %s cannot take its runs: %v", l.queue, err)) {
		l.w.log.Error("a step cannot take its runs, and will try again; the others go on", "step", l.queue, "error", err)
	}
}

// run leases until ctx ends. Its attempts live on until working ends.
func (l *lane) run(ctx, working context.Context) {
	for ctx.Err() == nil {
		if o, wait := l.nextOrder(); o.runs > 0 {
			l.fill(working, o)
		} else {
			l.wake.wait(ctx, wait)
		}
	}
}

// fill leases the runs of an order, and starts an attempt for each.
func (l *lane) fill(working context.Context, o order) {
	asked := time.Now()
	tasks, complete, err := l.lease(o)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.cursor.advance(o.part, nil, true)
		return
	}
	inTurn := tasks
	if o.loan != nil {
		inTurn = tasks[o.loan.TakenOver:]
	}
	if o.probe == "" {
		l.cursor.advance(o.part, inTurn, !complete)
	}
	l.large.forget()

	begin := l.startAll
	if o.plan.isPulled() {
		begin = l.handOver
	}
	started := begin(working, o, tasks, asked)
	if started > 0 && l.limiter != nil {
		l.limiter.ReserveN(asked, started)
	}
	if len(tasks) > 0 && o.probe != "" {
		l.probing = true
	}
}

// startAll starts an attempt for each task, and returns how many there was memory for.
func (l *lane) startAll(working context.Context, o order, tasks []store.Task, leasedAt time.Time) (started int) {
	for _, t := range tasks {
		// The retry window runs only while the step could have been tried.
		t.Spent += min(t.Idle, time.Since(l.active))
		a := &attempt{lane: l, plan: o.plan, task: t, probe: o.probe != ""}
		admitted := l.large.admit(&l.w.memory, &t)
		if admitted {
			started++
		}
		l.start(working, a, leasedAt, admitted)
	}
	return started
}

// lease asks the store. Complete reports that no more runs were due. An error has been dealt with.
func (l *lane) lease(o order) (tasks []store.Task, complete bool, err error) {
	ticket := l.w.suspects.newTicket()
	defer func() { ticket.settle(tasks) }()
	request := store.LeaseRequest{
		Queue:        l.queue,
		Limit:        o.runs,
		Term:         timing.LeaseTerm,
		From:         o.from,
		Holds:        l.w.leases.holds,
		AdmitSuspect: ticket.admit,
		Loan:         o.loan,
	}
	if o.probe == "" && o.loan == nil {
		l.late.Free = func() int { return l.roomFor(o.plan) }
		request.Room = &l.late
		request.Limit = maxLease
	}
	if o.probe != "" {
		request.Pick = store.OneRun
		request.Event, err = l.chooseProbe(o.probe)
	}
	if err == nil {
		tasks, err = l.w.store.Lease(request)
	}
	if errors.Is(err, store.ErrBadData) {
		// Some event is damaged. Take the runs one by one, until the one that it belongs to has died.
		request.Limit = 1
		request.Unloaded = true
		tasks, err = l.w.store.Lease(request)
	}
	switch {
	case err == nil:
		l.w.problems.clear(l.queue.String())
	case store.IsStoreFault(err):
		l.w.health.failed(err)
	default:
		l.backOff(err)
	}
	if request.Room != nil {
		return tasks, len(tasks) < request.Room.Granted, err
	}
	isFull := o.loan != nil && o.loan.Full
	return tasks, len(tasks) < request.Limit && !isFull, err
}

func (l *lane) chooseProbe(probe store.Probe) (event int64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	return store.Read(ctx, l.w.store, func(v store.View) (int64, error) { return v.ChooseProbe(l.queue, probe) })
}

// start works a leased run to its recorded result. One that there is no memory
// for is given back at once. The caller holds the lane's lock.
func (l *lane) start(working context.Context, a *attempt, leasedAt time.Time, admitted bool) {
	leased := a.task
	ctx, cancel := context.WithCancelCause(working)
	l.w.leases.add(leased.Lease, leasedAt, func() { cancel(errLeaseLost) })
	l.running++
	l.w.attempts.Go(func() {
		defer cancel(nil)
		defer l.w.leases.remove(leased.Lease)
		defer l.w.suspects.finished(&leased)
		if !admitted {
			a.record(working, leased.Result(store.GivenBack))
			l.change(func() { l.release(a, store.GivenBack) })
			return
		}
		result := a.try(ctx)
		// The slot is free before the result commits, so that the next lease can share its sync.
		l.change(func() {
			l.release(a, result.Outcome)
			l.recording++
		})
		a.record(working, result)
		l.noteRecorded()
		if !leased.Loaded {
			l.change(func() { l.large.release(&l.w.memory, &leased) })
		}
	})
}

func (l *lane) release(a *attempt, outcome store.AttemptOutcome) {
	l.running--
	if a.probe {
		l.probing = false
		if !outcome.WasTried() {
			l.breaker.skipWait()
		}
	}
}

// noteRecorded counts a result as committed, and wakes the lane if that gives it room again.
func (l *lane) noteRecorded() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recording == maxUnrecorded {
		l.wake.send()
	}
	l.recording--
}

func (l *lane) isDown() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.breaker.isOpen()
}

// observe feeds an attempt's error, or its success, to the circuit breaker, and
// reports whether the step's target now counts as down.
func (l *lane) observe(t store.Task, err error) (down bool) {
	l.mu.Lock()
	wasDown := l.breaker.isOpen()
	if retry.HintOf(err).Blame == retry.Target {
		l.breaker.countUnavailable(t.RunID)
	} else {
		l.breaker.reset()
	}
	down = l.breaker.isOpen()
	l.mu.Unlock()

	switch {
	case down == wasDown:
		return down
	case down:
		l.w.log.Warn("a step's target is down, so it is only probed until it answers", "step", l.queue, "error", err)
	default:
		l.w.log.Info("a step works again, and its backlog is draining", "step", l.queue)
	}
	l.w.announceNow.send()
	return down
}
