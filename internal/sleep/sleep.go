// Package sleep has waits that end early when a context ends.
package sleep

import (
	"context"
	"time"
)

// Forever is the duration of a wait that only a signal or a context is expected to end.
const Forever = 24 * time.Hour

// For waits for d. It returns false if ctx has ended.
func For(ctx context.Context, d time.Duration) bool { return Signal(nil).Wait(ctx, d) }

// A Signal wakes one goroutine. Signals that are sent while it is not waiting count
// as one, and end its next wait at once.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait waits for the signal, for d at most. It returns false if ctx has ended.
func (s Signal) Wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
