package nodes

import (
	"context"
	"maps"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// Published is what the nodes of a store have announced.
type Published struct {
	Live int // How many have been heard from lately, and have not stopped.
	// Nodes holds the live nodes, newest first, and then those that are silent and not yet
	// forgotten. If there are none of either, it holds the last one that was heard from.
	Nodes []Node
}

// LoadPublished is like [ReadPublished], in a transaction of its own.
func LoadPublished(ctx context.Context, s *store.Store) (Published, error) {
	return store.Read(ctx, s, ReadPublished)
}

// ReadPublished returns what the nodes have announced.
func ReadPublished(v store.View) (Published, error) {
	rows, err := readRows(v)
	if err != nil || len(rows) == 0 {
		return Published{}, err
	}
	var live, silent []Node
	for _, r := range rows {
		if r.isLive(v.Now()) {
			live = append(live, r.Node)
		} else if !r.Stopped {
			silent = append(silent, r.Node)
		}
	}
	p := Published{Live: len(live), Nodes: append(live, silent...)}
	if len(p.Nodes) == 0 {
		last := slices.MaxFunc(rows, func(a, b row) int { return a.seenAt.Compare(b.seenAt) })
		p.Nodes = []Node{last.Node}
	}
	return p, nil
}

// activeNodes returns the nodes whose flows count: all but those that are stopping, unless there are no others.
func (p Published) activeNodes() []Node {
	if !slices.ContainsFunc(p.Nodes, Node.isActive) {
		return p.Nodes
	}
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n Node) bool { return !n.isActive() })
}

// Running returns the nodes that count as Live, newest first.
func (p Published) Running() []Node { return p.Nodes[:p.Live] }

// Flows returns every published flow, as the newest node that has it describes it.
func (p Published) Flows() routing.Flows {
	var all routing.Flows
	for _, n := range p.activeNodes() {
		for _, f := range n.Flows {
			if _, seen := all.Find(f.Name); !seen {
				all = append(all, f)
			}
		}
	}
	return all
}

// HasStep reports whether any of the nodes works on q.
func (p Published) HasStep(q store.Queue) bool {
	return slices.ContainsFunc(p.activeNodes(), func(n Node) bool { return n.Flows.Has(q) })
}

// IsPulled reports whether any of the nodes leaves q to workers.
func (p Published) IsPulled(q store.Queue) bool {
	return slices.ContainsFunc(p.Nodes, func(n Node) bool { return slices.Contains(n.Pulled, q) })
}

// Sources returns the name of every published source, in order.
func (p Published) Sources() (names []string) {
	for _, n := range p.Nodes {
		names = append(names, n.Sources...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Expectable returns the sources whose jobs can be expected, as own or else the newest node describes each.
func (p Published) Expectable(own expectations.Sources) expectations.Sources {
	sources := expectations.Sources{}
	for _, n := range slices.Backward(p.Nodes) {
		maps.Copy(sources, n.Expectable)
	}
	maps.Copy(sources, own)
	return sources
}
