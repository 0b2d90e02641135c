package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
)

// Blocks returns the job that summarizes blocks of old events, so that searches and the status need not read them.
func Blocks(s *store.Store) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		_ = events.SummarizeBlocks(ctx, s) // If this fails, those reads are only slower until the next pass.
		return time.Minute
	})
}
