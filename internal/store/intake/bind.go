package intake

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// expected holds the expectations that the events of one commit may belong to.
type expected struct {
	byID    expectations.Found
	byUID   expectations.ByUID
	tickets map[*pending]store.Ticket
}

// requestExpected locks the jobs and tickets of events, and asks for their expectations.
// The answer is ready once the transaction is flushed.
func requestExpected(t *store.Txn, all []*pending) (expected, error) {
	for _, p := range all {
		p.belongsTo(nil) // A commit may be tried more than once.
	}
	// Nobody expects an alert, and its caller may hold job locks already.
	all = slices.DeleteFunc(slices.Clone(all), func(p *pending) bool { return p.Origin == store.Alert })
	if len(all) == 0 || expectations.HasNone(t) {
		return expected{}, nil
	}
	incoming := make([]*store.Event, len(all))
	names := make([]store.Name, len(all))
	for i, p := range all {
		incoming[i] = p.Event
		names[i] = p.Name()
	}
	tickets, err := expectations.TicketsFor(t, incoming)
	if err != nil {
		return expected{}, err
	}
	e := expected{tickets: map[*pending]store.Ticket{}}
	var uids []string
	for i, ticket := range tickets {
		if ticket.UID != "" {
			e.tickets[all[i]] = ticket
			uids = append(uids, ticket.UID)
		}
	}
	e.byID, e.byUID = expectations.RequestShared(t, names, uids)
	if t.IsOnlyWriter() { // The answers are there already, so an event's row can have its labels from the start.
		for _, p := range all {
			p.belongsTo(cmp.Or(e.byUID.For(p.Source, e.tickets[p]), e.byID.Of(p.Name())))
		}
	}
	return e, nil
}

// join gives each event the labels of its expectation. It binds the new events that have
// tickets, and records which expectations are met.
func (e expected) join(t *store.Txn, all []*pending) error {
	var arrivals expectations.Arrivals
	var repeats []*pending
	for _, p := range all {
		ticket := e.tickets[p]
		byID := e.byID.Of(p.Name())
		byTicket := e.byUID.For(p.Source, ticket)
		p.belongsTo(byID)
		p.needsBinding = false
		if p.Outcome != store.Accepted {
			if byTicket != nil {
				repeats = append(repeats, p)
			}
			continue
		}
		if byTicket != nil {
			p.belongsTo(byTicket)
			arrivals.AddBound(byTicket, ticket.Try, p.ref(), t.Now())
		}
		if byID != nil && (byTicket == nil || byID.UID != byTicket.UID) {
			arrivals.AddByID(byID, p.ref(), t.Now())
		}
	}
	arrivals.Record(t)
	return joinRepeats(t, repeats)
}

// joinRepeats is for duplicates that have tickets. Each goes by the expectation that its event has already.
func joinRepeats(t *store.Txn, repeats []*pending) error {
	if len(repeats) == 0 {
		return nil
	}
	refs := make([]store.Ref, len(repeats))
	for i, p := range repeats {
		refs[i] = p.ref()
	}
	matches := expectations.RequestMatches(t, refs)
	if err := t.Flush(); err != nil {
		return err
	}
	for _, p := range repeats {
		x := matches.Of(p.ref()).Row
		p.belongsTo(x)
		p.needsBinding = x == nil && p.Ticket.UID != ""
	}
	return nil
}

func (p *pending) ref() store.Ref { return store.Ref{ID: p.ID, Name: p.Name()} }

// belongsTo notes the event's expectation, which may be nil.
func (p *pending) belongsTo(x *expectations.Row) {
	p.ExpectedLabels = nil
	p.expectationID = ""
	if x != nil {
		p.ExpectedLabels = x.Labels
		p.expectationID = x.ID
	}
}

// bindLate binds a job that first came without its ticket, now that a duplicate has brought it.
// It has a commit of its own, because it needs the job's lock alone, as a late expectation does.
func (p *pending) bindLate(t *store.Txn) error {
	byID, x, err := expectations.LockArrival(t, p.Event)
	if err != nil || byID != nil || x == nil {
		return err
	}
	names := []store.Name{p.Name()}
	for _, key := range p.Siblings {
		names = append(names, store.Name{Source: p.Source, Key: key})
	}
	byName, err := t.FindForWrite(names)
	if err != nil {
		return err
	}
	ids := slices.Sorted(maps.Values(byName))
	if tickets, err := expectations.TicketsOf(t, ids); err != nil || len(tickets) > 0 {
		return err
	}
	if isErased, err := isAnyErased(t, ids); err != nil || isErased {
		return err
	}

	var arrivals expectations.Arrivals
	labels := map[int64]map[string]string{}
	for name, id := range byName {
		arrivals.AddBound(x, p.Ticket.Try, store.Ref{ID: id, Name: name}, t.Now())
		labels[id] = x.Labels
	}
	arrivals.Record(t)
	p.belongsTo(x)
	runs.ReleaseFromContext(t, ids)
	return events.AddLabels(t, labels)
}

var findErasedAt = store.NewLookup[store.EventID](`SELECT erased_at FROM events WHERE id = :event_id`)

func isAnyErased(t *store.Txn, ids []int64) (isErased bool, err error) {
	findErasedAt.Send(t, store.EventIDs(ids), func(_ int, row store.Row) error {
		var erasedAt time.Time
		err := row.Scan(store.Time(&erasedAt))
		isErased = isErased || !erasedAt.IsZero()
		return err
	})
	err = t.Flush()
	return isErased, err
}
