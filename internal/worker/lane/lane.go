package lane

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/health"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

const (
	// MaxLease is the most runs that a lane leases in one commit.
	MaxLease = 128

	// backOffFor is how long a lane leases nothing after an error that concerns only its own queue.
	backOffFor = 2 * time.Second
)

// A Lane is one node's access to the queue of one step. One goroutine calls [Lane.Lease]
// and [Lane.Wait]. The other methods are safe for concurrent use.
type Lane struct {
	Queue store.Queue

	node *Node
	wake sleep.Signal

	mu           sync.Mutex
	plan         *plan.Plan    // Nil if the step has been removed.
	limiter      *rate.Limiter // Nil if the step has no rate.
	paused       bool
	activeSince  time.Time // When the step was last added or resumed.
	backOffUntil time.Time
	cursor       cursor
	memory       memoryUse
}

// New returns the lane of q, which is idle until it has a plan.
func New(node *Node, q store.Queue) *Lane {
	return &Lane{
		Queue:  q,
		node:   node,
		wake:   sleep.NewSignal(),
		cursor: newCursor(),
		memory: memoryUse{nodeBytes: &node.largeBytes},
	}
}

// Wait waits for d, or until something happens that may allow another lease.
func (l *Lane) Wait(ctx context.Context, d time.Duration) { l.wake.Wait(ctx, d) }

// Wake ends the current or the next [Lane.Wait].
func (l *Lane) Wake() { l.wake.Send() }

// update calls change under the lane's lock, and then wakes the lane.
func (l *Lane) update(change func()) {
	l.mu.Lock()
	change()
	l.mu.Unlock()
	l.Wake()
}

// Plan returns the plan of the step, or nil if the step has been removed.
func (l *Lane) Plan() *plan.Plan {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.plan
}

// SetPlan replaces the plan. Tasks that have been leased keep the old one.
func (l *Lane) SetPlan(p *plan.Plan) {
	l.update(func() {
		old := l.plan
		l.plan = p
		if old == nil {
			l.activeSince = time.Now()
		}
		switch {
		case p == nil:
			l.node.Problems.Clear(l.Queue.String())
		case old == nil || old.Rate != p.Rate:
			l.limiter = newLimiter(p.Rate)
		}
	})
}

// newLimiter allows a burst of 50 ms, so that a high rate is reached with few leases.
func newLimiter(perSecond float64) *rate.Limiter {
	if perSecond == 0 {
		return nil
	}
	burst := min(math.Ceil(perSecond/20), MaxLease)
	return rate.NewLimiter(rate.Limit(perSecond), int(burst))
}

// IsPaused reports whether an operator has paused the step.
func (l *Lane) IsPaused() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.paused
}

// SetPaused tells the lane whether an operator has paused the step.
func (l *Lane) SetPaused(paused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.paused && !paused {
		l.activeSince = time.Now()
		l.Wake()
	}
	l.paused = paused
}

// ActiveFor returns how long ago the step was last added or resumed on this node.
func (l *Lane) ActiveFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.activeSince)
}

// MarkDue tells the lane that a run may have become due.
func (l *Lane) MarkDue() { l.update(l.cursor.markDue) }

// MarkDueSince tells the lane when the first run of its queue became due. Both times are by the store's clock.
func (l *Lane) MarkDueSince(firstDue, now time.Time) {
	l.update(func() { l.cursor.reset(firstDue, now) })
}

// MayHaveDueRuns reports whether a lease could find any run.
func (l *Lane) MayHaveDueRuns() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.paused && l.cursor.anyDue()
}

// Capacity returns how many runs may be leased now, as far as the step's rate and the state
// of the node go. If that is 0, it also returns how long to wait before asking again.
func (l *Lane) Capacity() (runs int, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait := time.Until(l.backOffUntil); wait > 0 {
		return 0, wait
	}
	if !l.node.Health.MayLease() {
		return 0, health.RetryEvery
	}
	runs = min(l.memory.capacity(), MaxLease)
	if runs <= 0 {
		return 0, memoryRecheck
	}
	if l.limiter == nil {
		return runs, 0
	}
	tokens := l.limiter.Tokens()
	if tokens < 1 {
		seconds := (1 - tokens) / float64(l.limiter.Limit())
		return 0, time.Duration(math.Ceil(seconds * float64(time.Second)))
	}
	return min(runs, int(tokens)), 0
}

// backOff stops this lane for a while after an error from the store. The other lanes go on.
func (l *Lane) backOff(err error) {
	l.update(func() { l.backOffUntil = time.Now().Add(backOffFor) })
	problem := fmt.Sprintf("step %s cannot take its runs: %v", l.Queue, err)
	if isNew := l.node.Problems.Set(l.Queue.String(), problem); isNew {
		l.node.Log.Error("a step cannot take its runs, and will try again; the others go on", "step", l.Queue, "error", err)
	}
}
