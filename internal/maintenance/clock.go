package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store/upkeep"
	"github.com/hookonce/hookonce/internal/timing"
)

// correctFutureTimes frees the runs whose times were written before the store's clock was put back.
func (n *NodeJobs) correctFutureTimes(ctx context.Context) time.Duration {
	corrected, err := upkeep.FixFutureTimes(ctx, n.node.Store, timing.LeaseTerm)
	if corrected > 0 {
		n.node.Log.Warn("runs had times in the future, as after the clock is put back; they go on now", "runs", corrected)
	}
	if err != nil {
		return time.Minute
	}
	return time.Hour
}
