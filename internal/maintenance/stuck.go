package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/timing"
)

// Stuck returns the job that raises a job.stuck event for each run that has died.
func Stuck(s *store.Store, flows func() routing.Flows, log *slog.Logger) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		err := expect.ReportDeaths(ctx, s, flows)
		if err != nil && !store.IsStoreFault(err) && ctx.Err() == nil {
			log.Warn("could not raise job.stuck for a dead run, and will try again", "error", err)
			return time.Minute
		}
		return timing.Scaled(time.Second)
	})
}
