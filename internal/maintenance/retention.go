package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// Retention returns the job that removes the bodies and attempts of events that ended longer than keep ago.
func Retention(s *store.Store, keep time.Duration, log *slog.Logger) *Job {
	every := min(max(keep/10, time.Second), 10*time.Minute)
	return newJob(func(ctx context.Context) time.Duration {
		pruned, err := upkeep.Prune(ctx, s, keep)
		if err != nil && ctx.Err() == nil {
			log.Warn("could not remove old bodies, and will try again", "error", err)
		} else if pruned > 0 {
			log.Debug("removed old bodies and attempts", "events", pruned)
		}
		return every
	})
}
