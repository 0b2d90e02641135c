package maintenance

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/timing"
)

// heartbeatJob keeps this node's entry in the store fresh, and removes the entries of nodes
// that have fallen silent. When it ends, it marks this node as stopped.
func (n *NodeJobs) heartbeatJob() *Job {
	var silence silenceWatch
	job := newJob(func(ctx context.Context) time.Duration {
		others, err := n.announce(ctx, n.node.Describe())
		if err != nil {
			n.node.Health.Observe(ctx, err)
			silence = silenceWatch{}
			return min(time.Second, n.HeartbeatEvery)
		}
		for _, gone := range silence.observe(others, time.Now(), n.HeartbeatEvery) {
			n.forgetNode(ctx, gone)
		}
		return n.HeartbeatEvery
	})
	job.onStop = func(ctx context.Context) {
		node := n.node.Describe()
		node.Stopped = true
		_, _ = n.announce(ctx, node) // If this fails, the others notice that the heartbeat has stopped.
	}
	return job
}

// announce writes a heartbeat, and returns the latest heartbeats of the other nodes.
func (n *NodeJobs) announce(ctx context.Context, node nodes.Node) (others []nodes.Heartbeat, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return nodes.Announce(ctx, n.node.Store, node)
}

func (n *NodeJobs) forgetNode(ctx context.Context, last nodes.Heartbeat) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	_ = nodes.Forget(ctx, n.node.Store, last) // If this fails, it is tried again at the next heartbeat.
}

// A silenceWatch finds the nodes that have been silent for too long. It counts only time in
// which this node's own heartbeats got through, since those show that the store was up.
type silenceWatch struct {
	observedAt time.Time
	firstSeen  map[nodes.Heartbeat]time.Time
}

// observe takes the other nodes' latest heartbeats, and returns those that have not been
// followed by another for [timing.NodeTimeout]. It is called about once in each interval.
func (s *silenceWatch) observe(others []nodes.Heartbeat, now time.Time, interval time.Duration) []nodes.Heartbeat {
	if now.Sub(s.observedAt) > 2*interval { // This node was frozen, perhaps with the store and the others.
		s.firstSeen = nil
	}
	var gone []nodes.Heartbeat
	firstSeen := map[nodes.Heartbeat]time.Time{}
	for _, heartbeat := range others {
		since, isKnown := s.firstSeen[heartbeat]
		if !isKnown {
			since = now
		}
		firstSeen[heartbeat] = since
		if now.Sub(since) >= timing.NodeTimeout {
			gone = append(gone, heartbeat)
		}
	}
	*s = silenceWatch{observedAt: now, firstSeen: firstSeen}
	return gone
}
