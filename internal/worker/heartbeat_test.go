package worker_test

import (
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/timing"
)

func TestSilenceCountsOnlyWhileTheStoreIsUp(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		knowsTheOther := func() bool {
			published, err := nodes.LoadPublished(t.Context(), n.Store)
			check(t, err)
			_, found := published.Flows().Find("audit")
			return found
		}
		_, err := nodes.Announce(t.Context(), n.Store, nodes.Node{ID: "other", Flows: routing.Flows{{Name: "audit", Steps: []string{"log"}}}})
		check(t, err)
		n.work(newStep("save", succeed))

		pass(time.Second)
		n.disk.full.Store(true)
		pass(2 * timing.NodeTimeout)
		n.disk.full.Store(false)
		pass(timing.NodeTimeout - time.Second)
		equal(t, "known soon after the outage", knowsTheOther(), true)
		pass(timing.Heartbeat)
		equal(t, "known after its own silence", knowsTheOther(), false)
	})
}
