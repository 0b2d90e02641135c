package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// scrubJob clears erased bytes from the store's files. What keeps it from that is one of the node's problems.
func (n *NodeJobs) scrubJob() *Job {
	const subject = "scrub"
	return newJob(func(ctx context.Context) time.Duration {
		err := upkeep.Scrub(ctx, n.node.Store)
		if err == nil || ctx.Err() != nil {
			n.node.Problems.Clear(subject)
			return 2 * time.Second
		}
		n.node.Problems.Set(subject, "erased bytes cannot be cleared from the store yet: "+err.Error())
		return 15 * time.Second
	})
}
