package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/timing"
)

// isRecent reports whether a heartbeat is recent by the clock. A time far ahead
// was written before the clock was put back.
func isRecent(seenAt, now time.Time) bool { return now.Sub(seenAt).Abs() < timing.NodeTimeout }

// A node's flows count from its first announcement until it begins to stop, a restart
// replaces it, or another node has watched it stay silent while the store was up. The age
// of its heartbeat decides nothing, since after an outage every heartbeat is old.

// A Node is a running inbox, as it describes itself to the others and to commands.
type Node struct {
	ID      string   `json:"id"`
	Sources []string `json:"sources"`
	Flows   Flows    `json:"flows"`
	Down    []Queue  `json:"down,omitempty"`   // Steps that are only probing their target.
	Pulled  []Queue  `json:"pulled,omitempty"` // Steps that are left to workers.
	// Problems says, a sentence each, what keeps the node from doing its job.
	Problems []string `json:"problems,omitempty"`
	// Stopping says that it takes no more work, and Stopped that it has finished what it had.
	Stopping bool `json:"stopping,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
	// Process is the one that it runs in. It is zero once a restart has replaced the node.
	Process Process `json:"process,omitzero"`
	// Expectable describes the sources whose jobs can be expected.
	Expectable Sources `json:"expectable,omitempty"`
}

func (n Node) offersFlows() bool { return !n.Stopping && !n.Stopped }

// withSources returns n with the name of each source translated. An announcement has
// the stored names, so that nodes which call a source differently understand each other.
func (n Node) withSources(translate func(string) string) Node {
	translateAll := func(names []string) []string {
		names = slices.Clone(names)
		for i, name := range names {
			names[i] = translate(name)
		}
		return names
	}
	n.Sources = translateAll(n.Sources)
	n.Flows = slices.Clone(n.Flows)
	for i, f := range n.Flows {
		n.Flows[i].Source = translate(f.Source)
		n.Flows[i].MoreSources = translateAll(f.MoreSources)
	}
	expectable := n.Expectable
	n.Expectable = maps.Clone(expectable)
	clear(n.Expectable)
	for name, source := range expectable {
		n.Expectable[translate(name)] = source
	}
	return n
}

// A Heartbeat is a node's latest announcement, as far as it tells that the node is alive.
type Heartbeat struct {
	Node string
	At   time.Time
}

// Announce publishes n, and returns the heartbeats of the other nodes.
func (s *Store) Announce(ctx context.Context, n Node) (others []Heartbeat, err error) {
	err = s.write(ctx, func(t *txn) error {
		now := t.Now().UnixMicro()
		_, err := t.Exec(`INSERT INTO nodes (id, started_at, seen_at, about) VALUES (?, ?, ?, ?)
			ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, about = excluded.about`, n.ID, now, now, encode(n.withSources(t.aliases.Stored)))
		if err != nil {
			return err
		}
		others, err = Select(t, `SELECT id, seen_at FROM nodes WHERE id <> ?`, []any{n.ID},
			func(h *Heartbeat) []any { return []any{&h.Node, Time(&h.At)} })
		return err
	})
	return others, err
}

// ForgetNode removes a node, unless it has had another heartbeat since last.
func (s *Store) ForgetNode(ctx context.Context, last Heartbeat) error {
	return s.write(ctx, func(t *txn) error {
		t.wakeAll() // Runs may wait at a step that only it had.
		_, err := t.Exec(`DELETE FROM nodes WHERE id = ? AND seen_at = ?`, last.Node, last.At.UnixMicro())
		return err
	})
}

// Published is what the nodes of a store have announced.
type Published struct {
	Live int // How many have been heard from lately, and have not stopped.
	// Nodes holds the live nodes, newest first, and then those that are silent and not yet
	// forgotten. If there are none of either, it holds the last one that was heard from.
	Nodes []Node
}

// Published returns what the nodes have announced.
func (s *Store) Published(ctx context.Context) (Published, error) {
	return Read(ctx, s, View.Published)
}

// Published returns what the nodes have announced.
func (v View) Published() (Published, error) {
	rows, err := readNodes(v)
	if err != nil || len(rows) == 0 {
		return Published{}, err
	}
	var live, silent []Node
	for _, r := range rows {
		switch {
		case r.Stopped:
		case isRecent(r.seenAt, v.Now()):
			live = append(live, r.Node)
		default:
			silent = append(silent, r.Node)
		}
	}
	p := Published{Live: len(live), Nodes: append(live, silent...)}
	if len(p.Nodes) == 0 {
		last := slices.MaxFunc(rows, func(a, b nodeRow) int { return a.seenAt.Compare(b.seenAt) })
		p.Nodes = []Node{last.Node}
	}
	return p, nil
}

type nodeRow struct {
	Node
	seenAt time.Time
}

// readNodes returns all nodes, newest first.
func readNodes(v View) ([]nodeRow, error) {
	rows, err := Select(v.tx, `SELECT about, seen_at FROM nodes ORDER BY started_at DESC`, nil,
		func(r *nodeRow) []any { return []any{JSON(&r.Node), Time(&r.seenAt)} })
	for i := range rows {
		rows[i].Node = rows[i].withSources(v.aliases.Present)
	}
	return rows, err
}

// offering returns the nodes whose flows count: all but those that are stopping, unless there are no others.
func (p Published) offering() []Node {
	if !slices.ContainsFunc(p.Nodes, Node.offersFlows) {
		return p.Nodes
	}
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n Node) bool { return !n.offersFlows() })
}

// Running returns the nodes that are running, newest first.
func (p Published) Running() []Node { return p.Nodes[:p.Live] }

// Flows returns every published flow, as the newest node that has it describes it.
func (p Published) Flows() Flows {
	var all Flows
	for _, n := range p.offering() {
		for _, f := range n.Flows {
			if _, seen := all.Find(f.Name); !seen {
				all = append(all, f)
			}
		}
	}
	return all
}

// Knows reports whether any of the nodes works on q.
func (p Published) Knows(q Queue) bool {
	return slices.ContainsFunc(p.offering(), func(n Node) bool { return n.Flows.Has(q) })
}

// IsPulled reports whether any of the nodes leaves q to workers.
func (p Published) IsPulled(q Queue) bool {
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
