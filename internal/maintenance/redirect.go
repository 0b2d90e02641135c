package maintenance

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

// redirectRuns moves on the runs that wait at a step which has been removed from one of
// this node's flows. It is part of each poll.
func (n *NodeJobs) redirectRuns(ctx context.Context, status views.QueueStatus) error {
	flows := n.node.Flows()
	for q := range status.FirstDue {
		flow, hasFlow := flows.Find(q.Flow)
		if !hasFlow || slices.Contains(flow.Steps, q.Step) {
			continue
		}
		moved, err := runs.Redirect(ctx, n.node.Store, flow, q.Step)
		if store.IsStoreFault(err) {
			return err
		}
		subject := "redirect " + q.String()
		if err != nil {
			n.node.Problems.Set(subject, fmt.Sprintf("the runs at the removed step %s cannot be moved on: %v", q, err))
			continue
		}
		n.node.Problems.Clear(subject)
		if moved == 0 {
			continue
		}
		if wasRenamed := flow.Earlier.Present(q.Step) != q.Step; !wasRenamed {
			n.node.Log.Warn("runs at a step that no longer exists go on with their first unfinished step, "+
				"or are dead if they have none", "step", q, "runs", moved)
		}
		n.Poll.Wake()
	}
	return nil
}
