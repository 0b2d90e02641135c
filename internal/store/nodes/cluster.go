package nodes

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// A cache is what a process remembers of the nodes of one store.
type cache struct {
	// latest is the cluster as the latest transaction saw it.
	latest atomic.Pointer[decodedCluster]

	mu sync.Mutex
	// ownFlows holds the flows of the nodes in this process, by node id.
	ownFlows map[string]routing.Flows
	// version counts the changes to ownFlows.
	version int
}

// A decodedCluster is a cluster with what it was made from, so that it is decoded again only after a change.
type decodedCluster struct {
	routing.Cluster
	announcements []string
	aliases       rename.Aliases
	version       int
}

// SetOwnFlows tells the store the flows of a node in this process. Its writes use
// them from now on, even before the node has announced them.
func SetOwnFlows(s *store.Store, nodeID string, flows routing.Flows) {
	changeOwnFlows(s, func(byNode map[string]routing.Flows) { byNode[nodeID] = flows })
}

// ForgetOwnFlows undoes [SetOwnFlows], once the node has stopped.
func ForgetOwnFlows(s *store.Store, nodeID string) {
	changeOwnFlows(s, func(byNode map[string]routing.Flows) { delete(byNode, nodeID) })
}

func changeOwnFlows(s *store.Store, change func(byNode map[string]routing.Flows)) {
	c := store.Local[cache](s)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ownFlows == nil {
		c.ownFlows = map[string]routing.Flows{}
	}
	change(c.ownFlows)
	c.version++
}

// LatestCluster returns the cluster as the latest transaction saw it, or nil before the first.
// [Cluster] returns the same pointer for as long as no node changes.
func LatestCluster(s *store.Store) *routing.Cluster {
	if latest := store.Local[cache](s).latest.Load(); latest != nil {
		return &latest.Cluster
	}
	return nil
}

// Cluster returns the flows of the running nodes.
func Cluster(t *store.Txn) (*routing.Cluster, error) { return RequestCluster(t)() }

// RequestCluster is like [Cluster], but only buffers its query. If the caller flushes the
// transaction before it calls get, the query takes no round trip of its own.
func RequestCluster(t *store.Txn) (get func() (*routing.Cluster, error)) {
	var announcements []string
	t.SendQuery(`SELECT about FROM nodes ORDER BY id`, func(row store.Row) error {
		var about string
		err := row.Scan(&about)
		announcements = append(announcements, about)
		return err
	})
	return func() (*routing.Cluster, error) {
		if err := t.Flush(); err != nil {
			return nil, err
		}
		return store.Local[cache](t.Store).decode(announcements, t.Aliases), nil
	}
}

func (c *cache) decode(announcements []string, aliases rename.Aliases) *routing.Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	latest := c.latest.Load()
	if latest != nil && latest.version == c.version && latest.aliases.Equal(aliases) &&
		slices.Equal(latest.announcements, announcements) {
		return &latest.Cluster
	}

	next := &decodedCluster{announcements: announcements, aliases: aliases, version: c.version}
	for _, about := range announcements {
		// One damaged row must not stop every write. Its node will soon write it again.
		var n Node
		if store.Decode(about, &n) != nil || !n.isActive() {
			continue
		}
		flows, isOwn := c.ownFlows[n.ID]
		if !isOwn {
			flows = n.withSources(aliases.Present).Flows
		}
		next.Flows = append(next.Flows, flows...)
	}
	c.latest.Store(next)
	return &next.Cluster
}
