package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
)

// overdueJob looks into the expected jobs that the poll has found to be past their deadline.
func (n *NodeJobs) overdueJob() *Job {
	checker := n.node.Overdue
	job := newJob(func(ctx context.Context) time.Duration {
		if checker != nil {
			checker.Check(ctx, n.lastPoll.Load().Late)
		}
		return sleep.Forever
	})
	if checker != nil {
		job.onStop = func(context.Context) { checker.Wait() }
	}
	return job
}
