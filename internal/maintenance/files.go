package maintenance

import (
	"context"
	"log/slog"
	"time"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/sleep"
)

// FileRemoval returns the job that removes the saved files that are erased, or whose time is up.
func FileRemoval(files *saved.Files, log *slog.Logger) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		_ = files.RemoveDue(ctx, log) // The poll reports a store that is failing, and status a file that stays.
		return time.Second
	})
}

// FileBackfill returns the job that makes rows for the files that an earlier release has saved.
func FileBackfill(files *saved.Files, log *slog.Logger) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		err := files.Backfill(ctx)
		if err == nil {
			return sleep.Forever
		}
		if ctx.Err() == nil {
			log.Warn("could not record the files that an earlier release saved, and will try again", "error", err)
		}
		return 10 * time.Second
	})
}
