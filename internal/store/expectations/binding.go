package expectations

import (
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// An event belongs to an expectation in one of two ways. It may be bound to it, because its job
// came with the expectation's ticket. Otherwise it belongs to the expectation that has its job's id.

// A Match is the expectation that an event belongs to. Its Row is nil if there is none.
type Match struct {
	*Row
	// JobTry is the try that the event's job was submitted for. It may be earlier than the present one.
	JobTry int
}

// Matches holds the expectations of some events.
type Matches struct {
	byID  Found
	bound map[int64]Match
}

// Of returns the expectation of one of the events.
func (m Matches) Of(event store.Ref) Match {
	if match, isBound := m.bound[event.ID]; isBound {
		return match
	}
	return Match{Row: m.byID.Of(event.Name), JobTry: 1}
}

var findBound = store.NewLookup[store.EventID](`SELECT ` + columns + `, b.try AS job_try
	FROM bindings b JOIN expectations x ON x.uid = b.uid WHERE b.event_id = :event_id`)

// RequestMatches asks for the expectations of events. The answer is ready once the transaction is flushed.
func RequestMatches(tx store.Tx, events []store.Ref) Matches {
	if len(events) == 0 {
		return Matches{}
	}
	names := make([]store.Name, len(events))
	ids := make([]store.EventID, len(events))
	for i, event := range events {
		names[i] = event.Name
		ids[i].Event = event.ID
	}
	m := Matches{byID: request(tx, JobsOf(names...)), bound: map[int64]Match{}}
	findBound.Send(tx, ids, func(i int, row store.Row) error {
		match := Match{Row: new(Row)}
		err := row.Scan(append(match.fields(), &match.JobTry)...)
		m.bound[events[i].ID] = match
		return err
	})
	return m
}

// ByUID holds expectations by their random ids.
type ByUID map[string]*Row

// For returns the expectation that an event's ticket names, or nil. A ticket is good only in its own source.
func (all ByUID) For(source string, ticket store.Ticket) *Row {
	if x := all[ticket.UID]; x != nil && x.Source == source {
		return x
	}
	return nil
}

// RequestByUID asks for expectations by their random ids. The answer is ready once the transaction is flushed.
func RequestByUID(tx store.Tx, uids []string) ByUID {
	if len(uids) == 0 {
		return nil
	}
	found := ByUID{}
	tx.SendIn(`SELECT `+columns+` FROM expectations x WHERE x.uid`, uids, func(row store.Row) error {
		x := new(Row)
		err := row.Scan(x.fields()...)
		found[x.UID] = x
		return err
	})
	return found
}

var findTickets = store.NewLookup[store.EventID](`SELECT uid, try FROM bindings WHERE event_id = :event_id`)

// TicketsOf returns the ticket of each of the events that is bound, even if its expectation is gone.
func TicketsOf(tx store.Tx, events []int64) (map[int64]store.Ticket, error) {
	tickets := map[int64]store.Ticket{}
	findTickets.Send(tx, store.EventIDs(events), func(i int, row store.Row) error {
		var ticket store.Ticket
		err := row.Scan(&ticket.UID, &ticket.Try)
		tickets[events[i]] = ticket
		return err
	})
	return tickets, tx.Flush()
}

// TicketsFor returns the ticket that each of some new events goes by. That is its own,
// unless an earlier event of its job is bound: a job is bound only once.
func TicketsFor(t *store.Txn, events []*store.Event) ([]store.Ticket, error) {
	tickets := make([]store.Ticket, len(events))
	var siblings []store.Name
	for i, e := range events {
		tickets[i] = e.Ticket
		siblings = append(siblings, namesOf(e.Source, e.Siblings)...)
	}
	if len(siblings) == 0 {
		return tickets, nil
	}
	ids, err := t.FindForWrite(siblings)
	if err != nil {
		return nil, err
	}
	var earlier []int64
	for _, id := range ids {
		earlier = append(earlier, id)
	}
	bound, err := TicketsOf(t, earlier)
	for i, e := range events {
		for _, name := range namesOf(e.Source, e.Siblings) {
			if ticket, isBound := bound[ids[name]]; isBound {
				tickets[i] = ticket
			}
		}
	}
	return tickets, err
}

// BoundEvents returns the events that are bound to an expectation, of any try.
func BoundEvents(v store.View, uid string) ([]int64, error) {
	return store.SelectColumn[int64](v, `SELECT event_id FROM bindings WHERE uid = ? ORDER BY event_id`, uid)
}

type bindingRow struct {
	Event   int64     `db:"event_id"`
	UID     string    `db:"uid"`
	Try     int       `db:"try"`
	EndedAt time.Time `db:"ended_at"`
}

var insertBindings = store.InsertNewInto[bindingRow]("bindings")

// Arrivals collects what the events of one commit do to expectations.
type Arrivals struct {
	bindings []bindingRow
	met      []*Row
}

// AddByID notes an event of the job whose id x has.
func (a *Arrivals) AddByID(x *Row, event store.Ref, now time.Time) {
	if x.Try == 1 && x.meet(event, now) {
		a.met = append(a.met, x)
	}
}

// AddBound notes an event that has come with the ticket of one of x's tries.
func (a *Arrivals) AddBound(x *Row, try int, event store.Ref, now time.Time) {
	row := bindingRow{Event: event.ID, UID: x.UID, Try: try}
	if x.isEndedBy(event.Key) {
		row.EndedAt = now
	}
	a.bindings = append(a.bindings, row)
	if try == x.Try && x.meet(event, now) {
		a.met = append(a.met, x)
	}
}

// Record stores what has been noted. The caller holds the expectations' locks, which may be shared.
func (a *Arrivals) Record(t *store.Txn) {
	insertBindings.Send(t, a.bindings, nil)
	for _, row := range a.bindings {
		t.Expectations = append(t.Expectations, row.UID)
	}
	recordMet(t, a.met)
}

// LockArrival is like [RequestShared] for one event, but locks its job and its ticket against everyone else.
func LockArrival(t *store.Txn, e *store.Event) (byID, byTicket *Row, err error) {
	jobs := JobsOf(e.Name())
	t.LockJobs(slices.Concat(idsOf(jobs), []string{e.Ticket.UID}), false)
	found := request(t, jobs)
	byUID := RequestByUID(t, []string{e.Ticket.UID})
	err = t.Flush()
	return found.Of(e.Name()), byUID.For(e.Source, e.Ticket), err
}
