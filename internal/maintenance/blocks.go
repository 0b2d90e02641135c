package maintenance

import (
	"context"
	"time"
)

// Blocks returns the job that calls summarize, which summarizes blocks of old events so that searches can skip them.
func Blocks(summarize func(context.Context) error) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		_ = summarize(ctx) // If this fails, searches are only slower until the next pass.
		return time.Minute
	})
}
