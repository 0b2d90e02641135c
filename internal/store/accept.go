package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// An Origin says how an event came in.
type Origin string

// The origins.
const (
	Webhook   Origin = "webhook"
	Reconcile Origin = "reconcile"
	Import    Origin = "import" // A key alone, with no type and no body.
	Alert     Origin = "alert"
	App       Origin = "app" // Published by the application.
)

// AlertSource is the name of the built-in source.
const AlertSource = "hookonce"

// An Event is the first accepted delivery of a key.
type Event struct {
	Source, Key, Type string
	Origin            Origin
	Labels            map[string]string
	ReceivedAt        time.Time // Set by the store.
	ContentType       string
	Headers           map[string]string
	Body              []byte
}

// A NewEvent is an event on offer, with the work that it starts if its key is
// new. [Flows.Offer] makes one. One that is made by hand starts only what it lists.
type NewEvent struct {
	Event
	// Starts holds the first step of each flow that matches.
	Starts []Queue
	// Header is all of the delivery's, where there is one. A flow may find its group there.
	Header http.Header

	flows        Flows
	forEveryNode bool
}

// An Outcome says what became of an event on offer.
type Outcome string

// The outcomes.
const (
	Accepted  Outcome = "accepted"
	Duplicate Outcome = "duplicate"
	Conflict  Outcome = "conflict"
)

// An offer is an event on its way through a commit.
type offer struct {
	*NewEvent
	runs      []newRun
	routedFor *cluster // The nodes that runs was worked out for.

	expected *expectation // That of its job, or nil.
	id       int64        // Of the event that has its key.
	outcome  Outcome      // Empty if another session has that event locked.
}

// route works out the offer's runs, unless that was done for the same nodes.
func (o *offer) route(c *cluster) {
	if o.routedFor != c {
		o.runs = c.runsFor(o.NewEvent)
		o.routedFor = c
	}
}

// ErrSlowCommit is the cause to give a context whose timeout means that the store is too slow to take deliveries.
var ErrSlowCommit = errors.New("the store did not commit in time")

var errKeyLocked = fmt.Errorf("%w on this key's event", ErrLocked)

// Accept stores each event whose key is new, together with its runs. A webhook
// for a known key is counted, and kept if it is a conflict. When Accept returns
// nil, all of that is on disk, and so is the original of each duplicate.
func (s *Store) Accept(ctx context.Context, events ...NewEvent) ([]Outcome, error) {
	offers := make([]*offer, len(events))
	for i := range events {
		offers[i] = &offer{NewEvent: &events[i]}
		offers[i].route(s.lastCluster.Load()) // Here, so that the writer seldom has to.
	}
	unsettled := offers
	err := untilUnlocked(ctx, func() error {
		if err := s.submit(ctx, s.writers.accepts, &write{offers: unsettled}); err != nil {
			return err
		}
		unsettled = slices.DeleteFunc(slices.Clone(unsettled), func(o *offer) bool { return o.outcome != "" })
		if len(unsettled) > 0 {
			return errKeyLocked
		}
		return nil
	})
	if ctx.Err() == nil || errors.Is(context.Cause(ctx), ErrSlowCommit) { // Any other end of ctx is the caller's affair.
		s.noteAccept(err)
	}
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(offers))
	for i, o := range offers {
		outcomes[i] = o.outcome
	}
	return outcomes, nil
}

func acceptAll(t *txn, writes []*write) error {
	var offers []*offer
	for _, w := range writes {
		offers = append(offers, w.offers...)
	}
	if len(offers) == 0 {
		return nil
	}
	rows := make([]EventRow, len(offers))
	for i, o := range offers {
		rows[i] = eventRowOf(&o.Event)
	}
	expected := sendForExpectationsOf(t, offers) // The answer comes in the round trip of AddEvents.
	added, err := t.AddEvents(rows)
	if err != nil {
		return err
	}

	var fresh, repeats []*offer
	for i, o := range offers {
		o.id = added[i].ID
		o.expected = expected.of(rows[i].Name)
		o.outcome = Duplicate
		if added[i].New {
			o.outcome = Accepted
			fresh = append(fresh, o)
		} else if o.Origin == Webhook {
			repeats = append(repeats, o)
		}
	}
	meetFresh(t, fresh)
	if err := storeFresh(t, fresh); err != nil {
		return err
	}
	return countRepeats(t, repeats)
}

func eventRowOf(e *Event) EventRow {
	row := EventRow{
		Name:   Name{Source: e.Source, Key: e.Key},
		Type:   e.Type,
		Origin: e.Origin,
		Labels: object(e.Labels),
	}
	if e.Origin == Webhook {
		row.Deliveries = 1
	}
	return row
}

// storeFresh stores all that belongs to events whose keys were new.
func storeFresh(t *txn, fresh []*offer) error {
	var bodies []bodyRow
	var labels []labelRow
	var runs []startRow
	for _, o := range fresh {
		if o.Origin != Import {
			bodies = append(bodies, bodyRowOf(o.id, &o.Event, t.Now()))
		}
		labels = append(labels, labelRowsOf(o.id, o.allLabels())...)
		t.arrived = append(t.arrived, Ref{ID: o.id, Name: Name{Source: o.Source, Key: o.Key}})
		o.route(t.cluster())
		for _, run := range o.runs {
			runs = append(runs, startRow{
				RunID:   RunID{Event: o.id, Flow: run.flow},
				arrival: arriveAt(run.first, t.Now()),
				Turn:    Turn{Group: run.group},
			})
		}
	}
	insertBodies.send(t, bodies, nil)
	insertLabels.send(t, labels, nil)
	if err := enqueue(t, runs); err != nil {
		return err
	}
	startFirstRuns.send(t, runs, nil)
	return nil
}

// enqueue gives runs that are about to start their places: in their groups, and
// in their queues. Those of one queue get due times a microsecond apart, the last
// of them now, so that a queue is in the order of acceptance and has few ties.
func enqueue(t *txn, runs []startRow) error {
	if err := joinGroups(t, runs); err != nil {
		return err
	}
	later := map[Queue]time.Duration{}
	for i := range slices.Backward(runs) {
		run := &runs[i]
		q := Queue{Flow: run.Flow, Step: run.Step}
		if run.DueAt.Equal(t.Now()) {
			run.DueAt = run.DueAt.Add(-later[q])
			later[q] += time.Microsecond
		}
		t.wakeFor(q, run.DueAt)
	}
	return nil
}

// wakeFor wakes q's watchers if a run that is due at that time is due now.
func (t *txn) wakeFor(q Queue, due time.Time) {
	if !due.IsZero() && !due.After(t.Now()) {
		t.wake(q)
	}
}

type bodyRow struct {
	Event       int64     `db:"event_id"`
	StoredAt    time.Time `db:"stored_at"`
	ContentType string    `db:"content_type"`
	Headers     string    `db:"headers"`
	Body        []byte    `db:"body"`
}

var insertBodies = insertNewInto[bodyRow]("bodies")

func bodyRowOf(id int64, e *Event, now time.Time) bodyRow {
	return bodyRow{Event: id, StoredAt: now, ContentType: e.ContentType, Headers: object(e.Headers), Body: e.Body}
}

type labelRow struct {
	Value string `db:"value"`
	Name  string `db:"name"`
	Event int64  `db:"event_id"`
}

var insertLabels = insertInto[labelRow]("labels")

func labelRowsOf(id int64, labels map[string]string) []labelRow {
	var rows []labelRow
	for name, value := range labels {
		rows = append(rows, labelRow{Value: value, Name: name, Event: id})
	}
	return rows
}
