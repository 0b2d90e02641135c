package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/views"
)

const (
	// changeTurn is how long one change is worked on before the next gets its turn, so that
	// one which is stuck on a lock holds up no other.
	changeTurn = time.Second
	// changeBackOff is how long the job waits after a change has failed.
	changeBackOff = 2 * time.Second
)

// changesJob carries out the retries, replays and skips that an operator has confirmed,
// so that they are finished even if the command that began them has gone.
func (n *NodeJobs) changesJob() *Job {
	job := newJob(func(ctx context.Context) time.Duration {
		// The list from the last poll may be out of date by now.
		if status, err := views.LoadQueueStatus(ctx, n.node.Store); err == nil {
			for _, id := range status.Changes {
				n.workOnChange(ctx, id)
			}
		}
		return sleep.Forever
	})
	job.firstWait = sleep.Forever
	return job
}

func (n *NodeJobs) workOnChange(ctx context.Context, id string) {
	turn, cancel := context.WithTimeout(ctx, changeTurn)
	defer cancel()
	if _, err := changes.CarryOut(turn, n.node.Store, id, nil); err != nil && turn.Err() == nil {
		n.node.Log.Warn("could not go on with a retry, replay or skip, and will try again", "error", err)
		sleep.For(ctx, changeBackOff)
	}
}
