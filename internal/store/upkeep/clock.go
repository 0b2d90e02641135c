package upkeep

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// FixFutureTimes corrects the unfinished runs and open expectations that were last written while
// the clock was ahead, and returns how many there were. No lease is longer than term.
func FixFutureTimes(ctx context.Context, s *store.Store, term time.Duration) (fixed int, err error) {
	queues, err := store.Read(ctx, s, store.View.Queues)
	if err != nil {
		return 0, err
	}
	untilNoneLeft := func(fixSome func() (int, error)) error {
		for {
			start := time.Now()
			n, err := fixSome()
			fixed += n
			if err != nil || n == 0 {
				return err
			}
			store.Yield(ctx, start)
		}
	}
	for q := range queues {
		if err := untilNoneLeft(func() (int, error) { return runs.FixFutureTimes(ctx, s, q, term) }); err != nil {
			return fixed, err
		}
	}
	err = untilNoneLeft(func() (int, error) { return expectations.FixFutureTimes(ctx, s) })
	return fixed, err
}
