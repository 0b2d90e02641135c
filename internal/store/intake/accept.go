// Package intake has the commits that bring something into the store: an event, an
// expectation, or the alert that a job is overdue or stuck. Each involves several rooms.
//
// Tables written: none.
package intake

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/stats"
)

// A NewEvent is an event to be stored, with the work that it starts if its key is new.
// [WithFlows] makes one. One that is made by hand starts only the runs in Starts.
type NewEvent struct {
	store.Event
	// Starts holds the first step of each flow that matches.
	Starts []store.Queue
	// Header is the whole header of the delivery, if there is one. A serial flow may read its group from it.
	Header http.Header
	// Ungrouped is set by [Accept]. It holds the runs of serial flows that were started in no group.
	Ungrouped []stats.Ungrouped
	// Expectation is set by [Accept]. It is the id of the event's expectation, if it has one.
	Expectation string

	flows       routing.Flows
	joinCluster bool // The flows of other nodes count too.
}

// WithFlows returns e with the runs that flows start for it. When it is stored, it
// also gets the runs that the flows of every running node start.
func WithFlows(flows routing.Flows, e store.Event) NewEvent {
	n := NewEvent{Event: e, flows: flows, joinCluster: true}
	for _, f := range flows {
		if f.Matches(&n.Event) {
			n.Starts = append(n.Starts, store.Queue{Flow: f.Name, Step: f.Steps[0]})
		}
	}
	return n
}

// A plannedRun is a run that an event starts if it is new. Its event id is not set.
type plannedRun struct {
	runs.New
	flow    routing.Flow
	noGroup event.NoGroup
}

// runsIn returns the runs that the event starts in a cluster, if its job has no expectation.
func (n *NewEvent) runsIn(c *routing.Cluster) []plannedRun {
	var all []plannedRun
	start := func(f routing.Flow) {
		run := plannedRun{New: runs.New{ID: runs.ID{Flow: f.Name}, First: c.First(f)}, flow: c.Merged(f)}
		run.Group, run.noGroup = run.flow.GroupOf(&n.Event, n.Header, nil)
		all = append(all, run)
	}
	for _, q := range n.Starts {
		if f, ok := n.flows.Find(q.Flow); ok {
			start(f)
		} else {
			run := runs.New{ID: runs.ID{Flow: q.Flow}, First: routing.Destination{Step: q.Step}}
			all = append(all, plannedRun{New: run})
		}
	}
	if !n.joinCluster {
		return all
	}
	for _, f := range c.Flows {
		isStarted := slices.ContainsFunc(all, func(r plannedRun) bool { return r.Flow == f.Name })
		if !isStarted && f.Matches(&n.Event) {
			start(f)
		}
	}
	return all
}

// A pending is an event that is waiting to be committed.
type pending struct {
	events.Incoming
	request *NewEvent

	runs      []plannedRun
	routedFor *routing.Cluster // The cluster for which runs was worked out.
	ungrouped []stats.Ungrouped

	expectationID string
	needsBinding  bool // It is a duplicate with a ticket, and its event has no expectation.
}

func newPending(n *NewEvent) *pending {
	return &pending{Incoming: events.Incoming{Event: &n.Event}, request: n}
}

// route works out the event's runs, unless that has been done for the same cluster.
func (p *pending) route(c *routing.Cluster) {
	if p.routedFor != c {
		p.runs = p.request.runsIn(c)
		p.routedFor = c
	}
}

// newRuns returns the runs of an event that has been accepted. Only now is its expectation
// known, so groups that depend on a label are worked out again.
func (p *pending) newRuns() []runs.New {
	all := make([]runs.New, len(p.runs))
	p.ungrouped = nil // A commit may be tried more than once.
	for i, run := range p.runs {
		if len(p.ExpectedLabels) > 0 && run.flow.Serial.UsesLabels() {
			run.Group, run.noGroup = run.flow.GroupOf(p.Event, p.request.Header, p.ExpectedLabels)
		}
		if run.noGroup != "" {
			p.ungrouped = append(p.ungrouped, stats.Ungrouped{Flow: run.Flow, Reason: run.noGroup})
		}
		run.Event = p.ID
		all[i] = run.New
	}
	return all
}

// ErrSlowCommit is the cause to give a context whose timeout means that the store is too slow to take deliveries.
var ErrSlowCommit = errors.New("the store did not commit in time")

var errKeyLocked = fmt.Errorf("%w on this key's event", store.ErrLocked)

var accepting = store.Operation[[]*pending]{
	Kind: store.Accepts,
	Apply: func(t *store.Txn, requests []*[]*pending) error {
		var all []*pending
		for _, request := range requests {
			all = append(all, *request...)
		}
		return acceptAll(t, all)
	},
}

// Accept stores each event whose key is new, together with its runs. A webhook for a
// known key is counted, and its body is kept if it is a conflict. When Accept returns
// nil, all of that is on disk, and so is the original of each duplicate.
func Accept(ctx context.Context, s *store.Store, newEvents ...NewEvent) ([]store.Outcome, error) {
	all := make([]*pending, len(newEvents))
	for i := range newEvents {
		all[i] = newPending(&newEvents[i])
		// The cluster seldom changes, so routing here takes that work off the one writer.
		all[i].route(nodes.LatestCluster(s))
	}
	left := all
	err := store.RetryWhileLocked(ctx, func() error {
		if err := accepting.Submit(ctx, s, new(left)); err != nil {
			return err
		}
		left = slices.DeleteFunc(slices.Clone(left), func(p *pending) bool { return p.Outcome != "" })
		if len(left) > 0 {
			return errKeyLocked
		}
		return nil
	})
	// If the caller's own context has ended, that says nothing about the store.
	if ctx.Err() == nil || errors.Is(context.Cause(ctx), ErrSlowCommit) {
		s.NoteAccept(err)
	}
	if err != nil {
		return nil, err
	}
	outcomes := make([]store.Outcome, len(all))
	for i, p := range all {
		if p.needsBinding {
			if err := s.Write(ctx, p.bindLate); err != nil {
				return nil, err
			}
		}
		outcomes[i] = p.Outcome
		newEvents[i].Expectation = p.expectationID
		if p.Outcome == store.Accepted {
			newEvents[i].Ungrouped = p.ungrouped
			stats.CountUngrouped(s, p.ungrouped)
		}
	}
	return outcomes, nil
}

// acceptAll stores the events of one commit.
func acceptAll(t *store.Txn, all []*pending) error {
	if len(all) == 0 {
		return nil
	}
	incoming := make([]*events.Incoming, len(all))
	for i, p := range all {
		incoming[i] = &p.Incoming
	}

	// These three share one round trip.
	expected, err := requestExpected(t, all)
	if err != nil {
		return err
	}
	getCluster := nodes.RequestCluster(t)
	if err := events.TakeKeys(t, incoming); err != nil {
		return err
	}
	cluster, err := getCluster()
	if err != nil {
		return err
	}

	if err := expected.join(t, all); err != nil {
		return err
	}

	var accepted, repeats []*events.Incoming
	var started []runs.New
	for _, p := range all {
		if p.Outcome != store.Accepted {
			if p.Origin == store.Webhook {
				repeats = append(repeats, &p.Incoming)
			}
			continue
		}
		accepted = append(accepted, &p.Incoming)
		p.route(cluster)
		started = append(started, p.newRuns()...)
	}
	events.StoreContents(t, accepted)
	if err := runs.Start(t, started); err != nil {
		return err
	}
	return events.CountRepeats(t, repeats)
}
