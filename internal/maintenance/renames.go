package maintenance

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

// checkRenames handles the runs that wait at a step which may be new, or may be an old one
// renamed. It reports the question as a problem of the node until the configuration
// answers it, and then lets those runs go on. It is part of each poll.
func (n *NodeJobs) checkRenames(ctx context.Context, status views.QueueStatus) error {
	flows := n.node.Flows()
	var questions []string
	for _, q := range status.UndecidedRenames {
		flow, _ := flows.Find(q.Flow)
		if question := flow.Earlier.Question(q.Step); question != "" {
			questions = append(questions, fmt.Sprintf("flow %q: %s", q.Flow, question))
		} else if flows.Has(q) {
			if err := runs.ReleaseDecided(ctx, n.node.Store, q); err != nil {
				return err
			}
		}
	}

	const subject = "renames"
	if len(questions) == 0 {
		n.node.Problems.Clear(subject)
		return nil
	}
	first := slices.Min(questions)
	if isNew := n.node.Problems.Set(subject, first); isNew {
		n.node.Log.Error(first)
	}
	return nil
}
