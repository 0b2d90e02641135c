package worker

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// These keep the store in order while a node runs. Each tries again later if it
// fails, and leaves it to the poll to report a store that is failing.

const (
	mendClockEvery = time.Hour
	checkKeysEvery = 24 * time.Hour
)

// carryOutChanges works on the retries, replays and skips that have been confirmed,
// so that they end even if whoever asked for them has gone.
func (w *Worker) carryOutChanges(ctx context.Context) {
	for w.changesDue.wait(ctx, forever) {
		status, err := w.store.QueueStatus(ctx)
		if err != nil {
			continue
		}
		for _, id := range status.Changes {
			// Each gets a turn, so that one which is stuck on a lock holds up no other.
			turn, cancel := context.WithTimeout(ctx, time.Second)
			_, err := w.store.CarryOut(turn, id, nil)
			if err != nil && turn.Err() == nil {
				w.log.Warn("could not go on with a retry, replay or skip, and will try again", "error", err)
				sleep(ctx, laneBackOff)
			}
			cancel()
		}
	}
}

// mendClock frees the runs whose times were written before the clock was put back.
func (w *Worker) mendClock(ctx context.Context) {
	for {
		next := mendClockEvery
		mended, err := w.store.MendFutureTimes(ctx, timing.LeaseTerm)
		if err != nil {
			next = time.Minute
		}
		if mended > 0 {
			w.log.Warn("runs or expectations had times in the future, as after the clock is put back; they go on now",
				"count", mended)
		}
		if !w.mendNow.wait(ctx, next) {
			return
		}
	}
}

// checkKeys compares the events with their index, slowly, again and again.
func (w *Worker) checkKeys(ctx context.Context) {
	const subject = "keys"
	for sleep(ctx, time.Second) {
		next := checkKeysEvery
		switch flaw, err := w.firstFlaw(ctx); {
		case err != nil:
			next = time.Minute
		case flaw != nil:
			next = 5 * time.Minute // So that the problem goes once it has been mended.
			w.problems.set(subject, flaw.String()+"; run hookonce verify")
			w.log.Error("the store has a flaw; run hookonce verify", "flaw", flaw.String())
		default:
			w.problems.clear(subject)
		}
		sleep(ctx, next)
	}
}

// firstFlaw takes about a hundredth of one core's time.
func (w *Worker) firstFlaw(ctx context.Context) (*store.Flaw, error) {
	start := time.Now()
	for page, err := range w.store.CheckKeys(ctx) {
		if err != nil {
			return nil, err
		}
		for _, flaw := range page.Flaws {
			if flaw.Kind != store.TwoEvents { // That is past, and there is nothing to mend.
				return &flaw, nil
			}
		}
		sleep(ctx, 100*time.Since(start))
		start = time.Now()
	}
	return nil, nil
}
