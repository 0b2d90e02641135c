package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// keyCheckJob compares the events with the index of their keys once a day, and reports
// a difference as one of the node's problems.
func (n *NodeJobs) keyCheckJob() *Job {
	const subject = "keys"
	job := newJob(func(ctx context.Context) time.Duration {
		flaw, err := n.firstFlaw(ctx)
		switch {
		case err != nil:
			return time.Minute
		case flaw != nil:
			n.node.Problems.Set(subject, flaw.String()+"; run hookonce verify")
			n.node.Log.Error("the store has a flaw; run hookonce verify", "flaw", flaw.String())
			return 5 * time.Minute // The problem should disappear soon after it has been repaired.
		default:
			n.node.Problems.Clear(subject)
			return 24 * time.Hour
		}
	})
	job.firstWait = time.Second
	return job
}

// firstFlaw returns nil if there is none. It sleeps between pages, so that it uses about 1% of a core.
func (n *NodeJobs) firstFlaw(ctx context.Context) (*upkeep.Flaw, error) {
	start := time.Now()
	for page, err := range upkeep.CheckKeys(ctx, n.node.Store) {
		if err != nil {
			return nil, err
		}
		for _, flaw := range page.Flaws {
			if flaw.Kind != upkeep.TwoEvents { // That kind lies in the past, and cannot be repaired.
				return &flaw, nil
			}
		}
		sleep.For(ctx, 100*time.Since(start))
		start = time.Now()
	}
	return nil, nil
}
