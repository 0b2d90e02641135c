package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookonce/hookonce/internal/timing"
)

var alertsEvery = timing.Scaled(5 * time.Second)

// Alerts returns the job that calls check, which looks for trouble and raises alerts.
func Alerts(check func(context.Context) error, log *slog.Logger) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		start := time.Now()
		if err := check(ctx); err != nil && ctx.Err() == nil {
			log.Debug("could not check for alerts", "error", err)
		}
		return max(alertsEvery, 100*time.Since(start)) // A huge backlog is checked less often.
	})
}
