package worker

import (
	"time"

	"github.com/hookonce/hookonce/internal/store/runs"
)

const (
	// failuresToOpen is how many different runs in a row must find the target unavailable.
	failuresToOpen = 5

	minProbeInterval = 50 * time.Millisecond
	maxProbeInterval = 5 * time.Second
)

// A breaker is the circuit breaker of one step.
//
// It opens when several different runs in a row fail with an error that their action
// has marked as a sign of an outage. While it is open, the step makes one attempt at
// a time, called a probe. Any other result closes it, even a failure.
type breaker struct {
	failed   map[runs.ID]bool // The runs that have found the target unavailable, in a row.
	openedAt time.Time        // Zero while the breaker is closed.

	probes    int // How many have started since it opened.
	nextProbe time.Time
}

func (b *breaker) isOpen() bool { return !b.openedAt.IsZero() }

// reset closes the breaker, and forgets the failures that it has counted.
func (b *breaker) reset() { *b = breaker{} }

// countUnavailable notes that a run has found the target unavailable.
func (b *breaker) countUnavailable(run runs.ID) {
	if b.isOpen() {
		return
	}
	if b.failed == nil {
		b.failed = map[runs.ID]bool{}
	}
	b.failed[run] = true
	if len(b.failed) >= failuresToOpen {
		b.openedAt = time.Now()
	}
}

// startProbe returns how to choose the run for a probe that starts now, and sets the
// time of the next. If it is too early for a probe, it only returns how long to wait.
//
// What looks like an outage may be a stretch of bad jobs, and they must not hide the
// good ones. So an untried run goes first: the newest, which finds a good job that
// arrives behind any number of bad ones. Every second probe takes a run at random,
// which finds good jobs between bad ones, and those that only need a second try.
//
// The interval is a quarter of the outage so far. It grows more slowly than by
// doubling, so that a few unlucky choices cost little.
func (b *breaker) startProbe() (probe runs.Probe, wait time.Duration) {
	if wait := time.Until(b.nextProbe); wait > 0 {
		return probe, wait
	}
	interval := min(max(time.Since(b.openedAt)/4, minProbeInterval), maxProbeInterval)
	b.nextProbe = time.Now().Add(interval)
	b.probes++
	if b.probes%2 == 1 {
		return runs.NewestUntried, 0
	}
	return runs.AnyDue, 0
}

// skipWait lets the next probe start at once, because the last never called the target.
func (b *breaker) skipWait() { b.nextProbe = time.Time{} }
