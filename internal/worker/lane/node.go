// Package lane leases the due runs of a step, and records their results.
//
// Each step of each flow has one [Lane] on a node. The lane knows whether runs may be
// due, and how many the step's rate, the node's memory and the store's health allow. It
// returns each run that it leases as a [Task], whose lease is renewed until it is finished.
//
// A lane does not work on tasks. Package worker calls their actions, and package pull
// hands them to workers outside the node.
package lane

import (
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/health"
)

// A Node is what all the lanes of one node share.
type Node struct {
	Store    *store.Store
	Log      *slog.Logger
	Health   *health.Store
	Problems *health.Problems
	// OnAttempt, if set, is called for each attempt once its result has been recorded.
	OnAttempt func(store.Queue, runs.Attempt)

	Leases Leases

	tasks      sync.WaitGroup // Counts the tasks that have not been released.
	largeBytes atomic.Int64   // The size of the large ones among them.
	hasSuspect atomic.Bool    // One of them is suspected of crashing nodes.
}

// WaitForTasks returns once every task has been released. No lane may be leasing.
func (n *Node) WaitForTasks() { n.tasks.Wait() }
