// Package nodes keeps track of the inboxes that are running on a store, and of their flows.
//
// A node's flows count from its first announcement until one of three things happens: it
// begins to stop, a restart replaces it, or another node sees it stay silent while the store
// is up. The age of its heartbeat decides nothing, since after an outage every heartbeat is old.
//
// Tables written: nodes.
package nodes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/timing"
)

// A Node is a running inbox, as it describes itself to other nodes and to commands.
type Node struct {
	ID      string        `json:"id"`
	Sources []string      `json:"sources"`
	Flows   routing.Flows `json:"flows"`
	Down    []store.Queue `json:"down,omitempty"`   // The steps whose circuit breakers are open.
	Pulled  []store.Queue `json:"pulled,omitempty"` // The steps that it leaves to workers.
	// Problems says what keeps the node from doing its job, in a sentence each.
	Problems []string `json:"problems,omitempty"`
	// Expectable describes the sources whose jobs can be expected.
	Expectable expectations.Sources `json:"expectable,omitempty"`
	// Stopping says that it takes no more work, and Stopped that it has finished what it had.
	Stopping bool `json:"stopping,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
	// Process is the one that it runs in. It is zero once a restart has replaced the node.
	Process Process `json:"process,omitzero"`
}

func (n Node) isActive() bool { return !n.Stopping && !n.Stopped }

// encode returns the announcement of n. It has the stored names of sources, so that
// nodes which have different names for a source understand each other.
func (n Node) encode(aliases rename.Aliases) string {
	return store.Encode(n.withSources(aliases.Stored))
}

// withSources returns n with the name of each source translated.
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

// A Heartbeat says when a node last announced itself.
type Heartbeat struct {
	Node string
	At   time.Time
}

// Announce publishes n, and returns the heartbeats of the other nodes.
func Announce(ctx context.Context, s *store.Store, n Node) (others []Heartbeat, err error) {
	err = s.Write(ctx, func(t *store.Txn) error {
		now := t.Now().UnixMicro()
		_, err := t.Exec(`INSERT INTO nodes (id, started_at, seen_at, about) VALUES (?, ?, ?, ?)
			ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, about = excluded.about`,
			n.ID, now, now, n.encode(t.Aliases))
		if err != nil {
			return err
		}
		others, err = store.Select(t, `SELECT id, seen_at FROM nodes WHERE id <> ?`, []any{n.ID},
			func(h *Heartbeat) []any { return []any{&h.Node, store.Time(&h.At)} })
		return err
	})
	return others, err
}

// Forget removes a node, unless it has had another heartbeat since last.
func Forget(ctx context.Context, s *store.Store, last Heartbeat) error {
	return s.Write(ctx, func(t *store.Txn) error {
		t.WakeAll() // Runs may be waiting at a step that only this node had.
		_, err := t.Exec(`DELETE FROM nodes WHERE id = ? AND seen_at = ?`, last.Node, last.At.UnixMicro())
		return err
	})
}

// IsRecent reports whether a heartbeat is recent by the clock. A time far in the future
// is not, because it was written before the clock was put back.
func IsRecent(at, now time.Time) bool { return now.Sub(at).Abs() < timing.NodeTimeout }

// A row is a row of the table nodes.
type row struct {
	Node
	seenAt time.Time
}

func (r row) isLive(now time.Time) bool { return !r.Stopped && IsRecent(r.seenAt, now) }

// readRows returns all nodes, the one that started last first.
func readRows(v store.View) ([]row, error) {
	rows, err := store.Select(v, `SELECT about, seen_at FROM nodes ORDER BY started_at DESC`, nil,
		func(r *row) []any { return []any{store.JSON(&r.Node), store.Time(&r.seenAt)} })
	for i := range rows {
		rows[i].Node = rows[i].withSources(v.Aliases.Present)
	}
	return rows, err
}

// All returns every node that the store remembers, even if it has stopped. The one that started last is first.
func All(v store.View) ([]Node, error) {
	rows, err := readRows(v)
	all := make([]Node, len(rows))
	for i, r := range rows {
		all[i] = r.Node
	}
	return all, err
}

// LiveHeartbeats returns when each live node was last heard from, the latest first.
func LiveHeartbeats(v store.View) (times []time.Time, err error) {
	rows, err := readRows(v)
	for _, r := range rows {
		if r.isLive(v.Now()) {
			times = append(times, r.seenAt)
		}
	}
	slices.SortFunc(times, func(a, b time.Time) int { return b.Compare(a) })
	return times, err
}

// CheckMayMigrate returns a [store.ErrOlderNode] if a node is running on a store of an older
// format. After the migration that node could not record the steps that it has begun.
func CheckMayMigrate(tx store.Tx, format int) error {
	if format == 0 || format == store.Format {
		return nil
	}
	heartbeats, err := LiveHeartbeats(store.View{Tx: tx})
	if err != nil || len(heartbeats) == 0 {
		return err
	}
	return fmt.Errorf("%w, which must be upgraded from format %d to %d; stop that node first "+
		"(one that was killed counts as running for %v more)", store.ErrOlderNode, format, store.Format, timing.NodeTimeout)
}
