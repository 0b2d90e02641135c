package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
)

// conditionsJob passes over the runs that a pulled step's condition does not want, so
// that they do not wait for a worker.
func (n *NodeJobs) conditionsJob(taskCtx context.Context) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		start := time.Now()
		more := n.node.Dispatcher.CheckConditions(ctx, taskCtx, *n.lastPoll.Load())
		sleep.For(ctx, 4*time.Since(start)) // It takes at most a fifth of the time.
		if more {
			return 0
		}
		return sleep.Forever
	})
}
