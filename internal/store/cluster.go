package store

import (
	"slices"

	"github.com/hookonce/hookonce/internal/rename"
)

// A cluster is the flows of the nodes that are running. Nodes differ during every
// rolling change, so each write consults it: work that any of them has for an
// event is recorded, and no run ends without a step that one of them has.
type cluster struct {
	flows []Flow // Every node's version of every flow.

	// What it was made of, to tell when a node has changed.
	announcements []string
	own           *ownFlows
	aliases       *rename.Aliases
}

// sendForNodes asks for the announcements of all nodes.
func (t *txn) sendForNodes() {
	t.SendQuery(`SELECT about FROM nodes UNION ALL SELECT ''`, func(row Row) error {
		var about string
		err := row.Scan(&about)
		t.nodes = append(t.nodes, about)
		return err
	})
}

// awaitNodes waits for the answer to sendForNodes, unless it has come with another.
func (t *txn) awaitNodes() error {
	if len(t.nodes) > 0 { // There is a row even when there is no node.
		return nil
	}
	return t.Flush()
}

// cluster returns the nodes' flows as they were when the transaction began.
func (t *txn) cluster() *cluster {
	if t.seen != nil {
		return t.seen
	}
	t.seen = t.lastCluster.Load()
	if t.awaitNodes() == nil { // Otherwise the transaction fails, whatever it is told here.
		t.seen = clusterOf(t.nodes, t.ownFlows, t.aliases, t.seen)
		t.lastCluster.Store(t.seen)
	}
	return t.seen
}

// clusterOf returns last if no node has changed since that was made.
func clusterOf(announcements []string, own *ownFlows, aliases *rename.Aliases, last *cluster) *cluster {
	slices.Sort(announcements)
	if own == last.own && aliases == last.aliases && slices.Equal(announcements, last.announcements) {
		return last
	}

	c := &cluster{announcements: announcements, own: own, aliases: aliases}
	for _, about := range announcements {
		// One damaged row must not stop every write. Its node writes it again soon.
		var n Node
		if decode(about, &n) == nil && n.offersFlows() {
			c.flows = append(c.flows, own.of(n.withSources(aliases.Present))...)
		}
	}
	return c
}

// merged returns f with the steps that running nodes have in it besides.
func (c *cluster) merged(f Flow) Flow {
	for _, other := range c.flows {
		if other.Name == f.Name {
			f = f.merge(other)
		}
	}
	return f
}

// A newRun is a run that an event starts.
type newRun struct {
	flow  string
	first destination
	group string
}

// runsFor returns the runs that e starts.
func (c *cluster) runsFor(e *NewEvent) []newRun {
	var runs []newRun
	start := func(f Flow) {
		group := c.merged(f).GroupOf(&e.Event, e.Header)
		runs = append(runs, newRun{flow: f.Name, first: c.next(f, "", Place{}), group: group})
	}
	for _, q := range e.Starts {
		if f, ok := e.flows.Find(q.Flow); ok {
			start(f)
		} else {
			runs = append(runs, newRun{flow: q.Flow, first: destination{step: q.Step}})
		}
	}
	if !e.forEveryNode {
		return runs
	}
	for _, f := range c.flows {
		started := slices.ContainsFunc(runs, func(r newRun) bool { return r.flow == f.Name })
		if !started && f.Matches(&e.Event) {
			start(f)
		}
	}
	return runs
}
