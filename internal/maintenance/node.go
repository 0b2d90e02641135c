package maintenance

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/timing"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// A Node is what the jobs of a worker need of it.
type Node struct {
	*lane.Node
	Dispatcher *pull.Dispatcher
	Overdue    *expect.Checker // It may be nil.

	// These return the worker's present state.
	Lanes    func() []*lane.Lane
	Flows    func() routing.Flows
	Describe func() nodes.Node
}

// NodeJobs are the jobs of one worker.
type NodeJobs struct {
	// The worker wakes these when its state changes.
	Heartbeat, Poll, PulledSteps *Job
	// Tests change these before the jobs start.
	HeartbeatEvery, PollEvery time.Duration

	node Node
	// The poll wakes these when it finds work for them, and leaves what it found in lastPoll.
	changes, clock, conditions, overdue *Job
	lastPoll                            atomic.Pointer[views.QueueStatus]
}

// NewNodeJobs returns the jobs of a worker, and starts none.
func NewNodeJobs(node Node) *NodeJobs {
	n := &NodeJobs{node: node, HeartbeatEvery: timing.Heartbeat, PollEvery: DefaultPollEvery}
	n.lastPoll.Store(&views.QueueStatus{})
	n.Heartbeat = n.heartbeatJob()
	n.Poll = newJob(n.poll)
	n.PulledSteps = newJob(n.maintainPulledSteps)
	return n
}

// KeepAlive returns the jobs that must run for as long as the node holds a task.
func (n *NodeJobs) KeepAlive() []*Job { return []*Job{n.Heartbeat, n.renewalJob()} }

// WhileLeasing returns the other jobs, which end when the node stops taking on runs.
// It is called once. TaskCtx is the context for the tasks that they lease.
func (n *NodeJobs) WhileLeasing(taskCtx context.Context) []*Job {
	n.changes = n.changesJob()
	n.clock = newJob(n.correctFutureTimes)
	n.conditions = n.conditionsJob(taskCtx)
	n.overdue = n.overdueJob()
	return []*Job{n.Poll, n.PulledSteps, n.changes, n.clock, n.conditions, n.overdue, n.keyCheckJob(), n.scrubJob()}
}
