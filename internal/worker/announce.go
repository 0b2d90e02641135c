package worker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// announce keeps this node's entry in the store fresh, and forgets the nodes that have
// fallen silent. It marks the entry as stopped when ctx ends.
func (w *Worker) announce(ctx context.Context) {
	var silence silenceWatch
	for {
		next := w.heartbeat
		others, err := w.announceOnce(ctx, false)
		if err != nil {
			silence = silenceWatch{}
			next = min(time.Second, w.heartbeat)
			if store.IsStoreFault(err) {
				w.health.failed(err)
			}
		} else {
			for _, gone := range silence.observe(others, time.Now(), w.heartbeat) {
				forgetting, cancel := context.WithTimeout(ctx, storeTimeout)
				_ = w.store.ForgetNode(forgetting, gone) // If this fails, it is tried again at the next heartbeat.
				cancel()
			}
		}
		if !w.announceNow.wait(ctx, next) {
			break
		}
	}
	_, _ = w.announceOnce(ctx, true) // If this fails, the others see it gone when its heartbeat stops.
}

// A silenceWatch tells which nodes have been silent for too long. It goes by this node's own
// announcements, which show that the store was up, and is started anew when one of them fails.
type silenceWatch struct {
	lastLook  time.Time
	firstSeen map[store.Heartbeat]time.Time
}

// observe takes the other nodes' latest heartbeats, and returns those that have stood for [timing.NodeTimeout].
func (s *silenceWatch) observe(others []store.Heartbeat, now time.Time, interval time.Duration) (gone []store.Heartbeat) {
	if now.Sub(s.lastLook) > 2*interval { // This node was frozen, perhaps with the store and the others.
		s.firstSeen = nil
	}
	firstSeen := map[store.Heartbeat]time.Time{}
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
	*s = silenceWatch{lastLook: now, firstSeen: firstSeen}
	return gone
}

func (w *Worker) announceOnce(ctx context.Context, stopped bool) (others []store.Heartbeat, err error) {
	work := w.currentWork()
	node := store.Node{
		ID:         w.id,
		Process:    store.ThisProcess(),
		Sources:    work.Sources,
		Flows:      work.Flows,
		Expectable: work.Expectable,
		Problems:   w.problems.list(),
		Stopped:    stopped,
	}
	select {
	case <-w.stopping:
		node.Stopping = true
	default:
	}
	for _, l := range w.allLanes() {
		if l.isDown() {
			node.Down = append(node.Down, l.queue)
		}
		if work.Steps[l.queue].isPulled() {
			node.Pulled = append(node.Pulled, l.queue)
		}
	}
	byName := func(a, b store.Queue) int { return cmp.Compare(a.String(), b.String()) }
	slices.SortFunc(node.Down, byName)
	slices.SortFunc(node.Pulled, byName)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return w.store.Announce(ctx, node)
}
