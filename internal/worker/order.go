package worker

import (
	"math"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// An order is the lane's decision to ask for runs.
type order struct {
	part  part
	runs  int
	from  time.Time
	probe store.Probe // Empty unless the breaker is open.
	plan  *plan

	// These are for a pulled step.
	loan   *store.Loan
	takers []*waiter // Whom each run is for.
}

// nextOrder returns what to ask for now or, if that is nothing, how long to wait
// before thinking again.
func (l *lane) nextOrder() (o order, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch o, wait = l.chooseRuns(); {
	case o.runs == 0:
		l.claims.dismiss((*waiter).isOver)
	case o.plan.isPulled():
		l.address(&o)
	}
	return o, wait
}

func (l *lane) chooseRuns() (o order, wait time.Duration) {
	if l.plan == nil || l.paused || !l.cursor.anyDue() {
		return order{}, forever
	}
	room, wait := l.room()
	if room <= 0 {
		return order{}, wait
	}

	if !l.breaker.isOpen() {
		o = order{plan: l.plan, runs: room}
		o.part, o.from = l.cursor.take()
		return o, 0
	}
	if l.probing {
		return order{}, forever
	}
	if wait := time.Until(l.breaker.nextProbe); wait > 0 {
		return order{}, wait
	}
	return order{plan: l.plan, runs: 1, probe: l.breaker.startProbe()}, 0
}

// room returns how many more runs the lane may start now or, if none, how long to wait.
func (l *lane) room() (runs int, wait time.Duration) {
	runs = min(l.plan.Concurrency-l.running, maxLease)
	if l.plan.isPulled() {
		runs = min(runs, l.claims.wanted())
	}
	if runs <= 0 || l.recording >= maxUnrecorded {
		return 0, forever
	}
	if rest := time.Until(l.restUntil); rest > 0 {
		return 0, rest
	}
	if !l.w.health.mayLease() {
		return 0, recordAgain
	}
	if l.limiter != nil {
		tokens := l.limiter.Tokens()
		if tokens < 1 {
			return 0, time.Duration(math.Ceil((1 - tokens) / l.plan.Rate * float64(time.Second)))
		}
		runs = min(runs, int(tokens))
	}
	return min(runs, l.large.room(&l.w.memory)), memoryRecheck
}

// roomFor is room for a lease that is under way. It has none if the step has changed since it was ordered.
func (l *lane) roomFor(p *plan) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.plan != p || l.breaker.isOpen() {
		return 0
	}
	runs, _ := l.room()
	return max(runs, 0)
}
