package maintenance

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/worker/lane"
)

// DefaultPollEvery is how often a node polls the store.
const DefaultPollEvery = 500 * time.Millisecond

// poll asks the store for what no notification announces: retries and delays that have become
// due, leases that have expired, and changes that commands and other nodes have made.
func (n *NodeJobs) poll(ctx context.Context) time.Duration {
	start := time.Now()
	n.node.Health.Observe(ctx, n.pollStore(ctx))
	n.reportAcceptFault()

	// Sleep nine times as long as the poll took, to limit its load however often it is woken.
	rest := min(9*time.Since(start), storeTimeout)
	sleep.For(ctx, rest)
	return n.PollEvery - rest
}

func (n *NodeJobs) pollStore(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	status, err := views.LoadQueueStatus(ctx, n.node.Store)
	if err != nil {
		if !store.IsStoreFault(err) { // One queue is damaged. Each lane finds out whether that is its own.
			for _, l := range n.node.Lanes() {
				l.MarkDue()
			}
		}
		return err
	}
	for _, l := range n.node.Lanes() {
		n.updateLane(l, status)
	}
	n.wakeJobs(status)
	return errors.Join(n.redirectRuns(ctx, status), n.checkRenames(ctx, status))
}

// updateLane tells a lane whether it is paused, and when its first run is due.
func (n *NodeJobs) updateLane(l *lane.Lane, status views.QueueStatus) {
	l.SetPaused(status.Pauses.Hold(l.Queue))
	firstDue, hasRuns := status.FirstDue[l.Queue]
	if !hasRuns {
		return
	}
	markDue := func() { l.MarkDueSince(firstDue, status.Now) }
	switch wait := firstDue.Sub(status.Now); {
	case wait <= 0:
		markDue()
	case wait < n.PollEvery:
		time.AfterFunc(wait, markDue)
	}
}

// wakeJobs wakes the jobs for which the poll has found work.
func (n *NodeJobs) wakeJobs(status views.QueueStatus) {
	previous := n.lastPoll.Swap(&status)
	if status.Now.Before(previous.Now.Add(-time.Minute)) { // The store's clock has been put back.
		n.clock.Wake()
	}
	if len(status.FirstDue) > 0 {
		n.conditions.Wake()
	}
	if len(status.Changes) > 0 {
		n.changes.Wake()
	}
	if len(status.Late) > 0 {
		n.overdue.Wake()
	}
}

// reportAcceptFault reports a problem while events cannot be stored.
func (n *NodeJobs) reportAcceptFault() {
	const subject = "deliveries"
	if err := n.node.Store.AcceptFault(); err != nil {
		n.node.Problems.Set(subject, "deliveries get 503, because the store fails: "+err.Error())
	} else {
		n.node.Problems.Clear(subject)
	}
}
