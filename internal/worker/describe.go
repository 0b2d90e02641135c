package worker

import (
	"cmp"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/worker/health"
)

// announce sends a heartbeat at once, because the node's description has changed.
func (w *Worker) announce() { w.jobs.Heartbeat.Wake() }

// describe returns what the node's heartbeat tells other nodes and "hookonce status".
func (w *Worker) describe() nodes.Node {
	w.mu.Lock()
	defer w.mu.Unlock()
	node := nodes.Node{
		ID:         w.id,
		Process:    nodes.ThisProcess(),
		Sources:    w.work.Sources,
		Flows:      w.work.Flows,
		Expectable: w.work.Expectable,
		Problems:   slices.Concat(health.ProcessProblems(w.node.Store).List(), w.node.Problems.List()),
		Stopping:   w.stopping,
	}
	for q, s := range w.steps {
		if s.local.isTargetDown() {
			node.Down = append(node.Down, q)
		}
		if w.work.Steps[q].IsPulled() {
			node.Pulled = append(node.Pulled, q)
		}
	}
	byName := func(a, b store.Queue) int { return cmp.Compare(a.String(), b.String()) }
	slices.SortFunc(node.Down, byName)
	slices.SortFunc(node.Pulled, byName)
	return node
}
