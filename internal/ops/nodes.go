package ops

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// silentAfter leaves a heartbeat a moment to be committed.
var silentAfter = timing.Heartbeat + 2*time.Second

// Nodes is what is known of the servers of a store.
type Nodes struct {
	// Heard holds when each was last heard from, but for those that are silent.
	Heard []time.Time
	// Silent holds the same of those that have missed a heartbeat, and are not yet given up.
	Silent []time.Time
}

// Nodes tells the servers that are running from those that may have been killed.
func (o Ops) Nodes(ctx context.Context) (Nodes, error) {
	return Read(ctx, o, func(v store.View) (n Nodes, err error) {
		heartbeats, err := v.Heartbeats()
		for _, at := range heartbeats {
			if v.Now().Sub(at) > silentAfter {
				n.Silent = append(n.Silent, at)
			} else {
				n.Heard = append(n.Heard, at)
			}
		}
		return n, err
	})
}
