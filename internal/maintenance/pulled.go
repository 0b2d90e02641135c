package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
)

// maintainPulledSteps records when workers were last heard from, and fails their tasks that have timed out.
func (n *NodeJobs) maintainPulledSteps(ctx context.Context) time.Duration {
	if !n.node.Dispatcher.HasSteps() {
		return sleep.Forever
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	n.node.Dispatcher.RecordContacts(ctx)
	n.node.Dispatcher.ExpireTasks(ctx)
	return n.PollEvery
}
