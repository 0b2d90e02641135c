package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/timing"
)

var trafficEvery = timing.Scaled(2 * time.Second)

// Traffic returns the job that calls flush, which writes the counts of deliveries and
// attempts to the store. It flushes once more when it is stopped.
func Traffic(flush func(context.Context)) *Job {
	flushWithTimeout := func(ctx context.Context) {
		// A write that was cancelled might still commit, and its counts would then be written twice.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		flush(ctx)
	}
	job := newJob(func(ctx context.Context) time.Duration {
		flushWithTimeout(ctx)
		return trafficEvery
	})
	job.onStop = flushWithTimeout
	return job
}
