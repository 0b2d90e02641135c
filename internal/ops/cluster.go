package ops

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/timing"
)

// silentAfter gives a heartbeat a moment to be committed.
var silentAfter = timing.Heartbeat + 2*time.Second

// Cluster implements [api.Operations].
func (o Ops) Cluster(ctx context.Context) (api.Cluster, error) {
	return read(ctx, o, func(v store.View) (api.Cluster, error) {
		published, err := nodes.ReadPublished(v)
		if err != nil {
			return api.Cluster{}, err
		}
		return clusterOf(v, published)
	})
}

func clusterOf(v store.View, published nodes.Published) (api.Cluster, error) {
	heartbeats, err := nodes.LiveHeartbeats(v)
	nodeSeenAt := func(at time.Time) api.Node { return api.Node{SeenAt: at, Silent: v.Now().Sub(at) > silentAfter} }
	return api.Cluster{
		Now:       v.Now().UTC(),
		Published: len(published.Nodes) > 0,
		Nodes:     convertAll(heartbeats, nodeSeenAt),
		Sources:   orEmpty(published.Sources()),
		Flows:     convertAll(published.Flows(), func(f routing.Flow) api.Flow { return flowOf(f, published) }),
	}, err
}
