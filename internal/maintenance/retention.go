package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// Retention returns the job that removes what finished events hold, once it is older than
// the retention says. That is asked for at each pass, since a reload can change the flows.
func Retention(s *store.Store, retention func() upkeep.Retention, log *slog.Logger) *Job {
	var outputsDue time.Time
	return newJob(func(ctx context.Context) time.Duration {
		r := retention()
		pruned, err := upkeep.Prune(ctx, s, r)
		if pruned > 0 {
			log.Debug("removed old bodies and attempts", "events", pruned)
		}
		if err == nil && time.Now().After(outputsDue) {
			if err = upkeep.PruneOutputs(ctx, s, r); err == nil {
				outputsDue = time.Now().Add(min(r.Bodies/10, 24*time.Hour))
			}
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("could not remove what has outlasted its retention, and will try again", "error", err)
		}
		return min(max(r.Bodies/10, time.Second), 10*time.Minute)
	})
}
