// Package maintenance has the jobs that run in the background of a node, one in each file.
//
// A [Job] makes one pass and says when the next is due. A pass that fails is simply made
// again later, and most jobs leave it to the poll to report a store that is failing.
//
// [NodeJobs] are the jobs that a worker runs. The inbox adds [Retention] and [Stuck], [FileRemoval]
// and [FileBackfill], and the server adds [Alerts], [Traffic] and [Blocks].
package maintenance

import (
	"context"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
)

// storeTimeout bounds a job's wait for one call to the store.
const storeTimeout = 5 * time.Second

// A Job is work that is repeated in the background.
type Job struct {
	// pass does the work once, and returns how long to wait before the next pass.
	pass func(context.Context) time.Duration
	// onStop, if set, is called after the last pass. Its context has not ended.
	onStop func(context.Context)
	// firstWait is how long to wait before the first pass.
	firstWait time.Duration

	wake sleep.Signal
}

func newJob(pass func(context.Context) time.Duration) *Job {
	return &Job{pass: pass, wake: sleep.NewSignal()}
}

// Wake starts the next pass at once. It never blocks.
func (j *Job) Wake() { j.wake.Send() }

func (j *Job) run(ctx context.Context) {
	if j.firstWait > 0 {
		j.wake.Wait(ctx, j.firstWait)
	}
	for ctx.Err() == nil {
		j.wake.Wait(ctx, j.pass(ctx))
	}
	if j.onStop != nil {
		j.onStop(context.WithoutCancel(ctx))
	}
}

// Start runs each job on a goroutine of its own, until ctx ends or stop is called.
// Stop must be called in any case, and returns once all the jobs have.
func Start(ctx context.Context, jobs ...*Job) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job.run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
