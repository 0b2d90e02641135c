package worker

import (
	"context"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// This file is a lane's side of a pulled step: it leases only as many runs as
// the waiting claims ask for, and hands them over where it would start attempts.

// holdersFirst is how long a step that has just started leaves the tasks that
// are out alone. Their workers may have been trying to renew or report all along.
const holdersFirst = 3 * time.Second

// A waiter is a claim that waits in a lane.
type waiter struct {
	Claim
	until time.Time
	share chan share // It gets one, as it leaves the lane.
}

// A share is what one lease has for one claim.
type share struct {
	working context.Context
	held    []*heldTask
}

// claims is what a lane knows of the workers of its step.
type claims struct {
	waiters []*waiter // The oldest first.
	// full says that as many tasks are out as may be. Whatever may change that clears it.
	full bool

	lastWorker string
	askedAt    time.Time
	recordedAt time.Time // The askedAt that the store has.
	failedAt   time.Time // When this node last heard of a failure.
}

// wanted returns how many tasks are worth leasing.
func (c *claims) wanted() (tasks int) {
	if c.full {
		return 0
	}
	for _, w := range c.waiters {
		tasks += w.Max
	}
	return tasks
}

// remove reports whether w was still waiting.
func (c *claims) remove(w *waiter) bool {
	i := slices.Index(c.waiters, w)
	if i >= 0 {
		c.waiters = slices.Delete(c.waiters, i, i+1)
	}
	return i >= 0
}

// dismiss sends those waiters away empty for which it is true.
func (c *claims) dismiss(it func(*waiter) bool) {
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		if !it(w) {
			return false
		}
		w.share <- share{}
		return true
	})
}

func (w *waiter) isOver() bool { return !time.Now().Before(w.until) }

// isNew reports whether the step is within [holdersFirst]. The caller holds the lane's lock.
func (l *lane) isNew() bool { return time.Since(l.active) < holdersFirst }

// address says whom the runs of an order are for. The caller holds the lane's lock.
func (l *lane) address(o *order) {
	o.loan = &store.Loan{MaxOut: o.plan.Concurrency, ActiveFor: time.Since(l.active), SpareLapsed: l.isNew()}
	// The newest claim goes first. An older one may be held open by a proxy whose client has gone.
	for _, w := range slices.Backward(l.claims.waiters) {
		for range min(w.Max, o.runs-len(o.takers)) {
			o.takers = append(o.takers, w)
			o.loan.Workers = append(o.loan.Workers, w.Worker)
		}
	}
	// It is set before the lease, so that a task which ends meanwhile is not missed.
	l.claims.full = true
}

// handOver gives the tasks of an order to the claims that they were leased for, and
// returns how many there was memory for. The caller holds the lane's lock.
func (l *lane) handOver(working context.Context, o order, tasks []store.Task, leasedAt time.Time) (admitted int) {
	if !o.loan.Full {
		l.claims.full = false
	}
	shares := map[*waiter][]*heldTask{}
	for i, t := range tasks {
		h := l.hold(o.plan, t, leasedAt)
		if !l.large.admit(&l.w.memory, &t) {
			go h.settle(working, t.Result(store.GivenBack))
			continue
		}
		admitted++
		if !t.Loaded {
			h.admitted = &t
		}
		shares[o.takers[i]] = append(shares[o.takers[i]], h)
	}
	for w, held := range shares {
		s := share{working: working, held: held}
		if l.claims.remove(w) {
			w.share <- s
		} else {
			go s.giveBack()
		}
	}
	if len(tasks) == 0 && o.part == fresh && !l.cursor.due[background] {
		l.claims.dismiss(func(w *waiter) bool { return w.isOver() && slices.Contains(o.takers, w) })
	}
	return admitted
}

// A heldTask is an attempt that the node does not make itself. The node keeps its
// lease alive, and a shutdown waiting, until it is let go.
type heldTask struct {
	attempt
	admitted *store.Task // As it was leased, if it takes of the memory for large tasks.
}

func (l *lane) hold(p *plan, t store.Task, leasedAt time.Time) *heldTask {
	l.w.attempts.Add(1)
	l.w.leases.add(t.Lease, leasedAt, func() {})
	return &heldTask{attempt: attempt{lane: l, plan: p, task: t}}
}

func (h *heldTask) letGo() {
	l := h.lane
	l.w.leases.remove(h.task.Lease)
	if h.admitted != nil {
		l.change(func() { l.large.release(&l.w.memory, h.admitted) })
	}
	l.w.attempts.Done()
}

// settle records the result of a task that does not go to a worker, and lets it go.
func (h *heldTask) settle(working context.Context, r store.Result) {
	h.record(working, r)
	h.lane.taskEnded()
	h.letGo()
}

// taskEnded tells the lane that one task fewer is out.
func (l *lane) taskEnded() { l.change(func() { l.claims.full = false }) }
