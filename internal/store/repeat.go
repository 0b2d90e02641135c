package store

import (
	"slices"
	"time"
)

// A duplicateRow counts the plain duplicates of one event in one commit.
type duplicateRow struct {
	Event int64     `db:"event_id"`
	Type  string    `db:"type"`
	Now   time.Time `db:"now"`
	Count int       `db:"count"`
}

// countDuplicates never waits for an event that is locked: only that key's
// delivery may be held up, and not the others in the commit.
var countDuplicates = newStatement[duplicateRow](Bulk{
	Kind:       Update,
	Table:      "events",
	Set:        `deliveries = deliveries + :count, last_delivery_at = :now`,
	Where:      `id = :event_id`,
	Guard:      `type = :type AND deliveries > 0`,
	SkipLocked: true,
})

// countRepeats records webhooks whose keys are known. Nearly all are plain
// duplicates, which take one statement; the others need a closer look.
func countRepeats(t *txn, repeats []*offer) error {
	if len(repeats) == 0 {
		return nil
	}
	uncounted := tally{}
	for _, o := range repeats {
		uncounted[repeatKind{event: o.id, eventType: o.Type}]++
	}
	rows := uncounted.rows(t.Now())
	countDuplicates.send(t, rows, func(i int, _ Row) error {
		delete(uncounted, repeatKind{event: rows[i].Event, eventType: rows[i].Type})
		return nil
	})
	if err := t.Flush(); err != nil {
		return err
	}
	isCounted := func(o *offer) bool { return uncounted[repeatKind{event: o.id, eventType: o.Type}] == 0 }
	return countOddRepeats(t, slices.DeleteFunc(repeats, isCounted))
}

// A knownEvent is the event that has the key of a repeat.
type knownEvent struct {
	eventType  string
	origin     Origin
	deliveries int64
	erasedAt   time.Time
}

type conflictRow struct {
	Event      int64     `db:"event_id"`
	Type       string    `db:"type"`
	ReceivedAt time.Time `db:"received_at"`
	Deliveries int       `db:"deliveries"`
	Body       []byte    `db:"body"`
}

var (
	lockKnownEvents = lookup[RunID](
		`SELECT type, origin, deliveries, erased_at FROM events WHERE id = :event_id FOR UPDATE SKIP LOCKED`)
	countDeliveries = newStatement[duplicateRow](Bulk{
		Kind: Update, Table: "events", Set: `deliveries = deliveries + :count, last_delivery_at = :now`, Where: `id = :event_id`,
	})
	insertConflicts = insertInto[conflictRow]("conflicts")
	countConflicts  = newStatement[duplicateRow](Bulk{
		Kind: Update, Table: "conflicts", Set: `deliveries = deliveries + :count`, Where: `event_id = :event_id AND type = :type`,
	})
)

// countOddRepeats records conflicts, and webhooks for keys that came in another way.
// An offer whose event is locked is left without an outcome.
func countOddRepeats(t *txn, repeats []*offer) error {
	if len(repeats) == 0 {
		return nil
	}
	ids := make([]RunID, len(repeats))
	for i, o := range repeats {
		ids[i].Event = o.id
	}
	known := map[int64]*knownEvent{}
	lockKnownEvents.send(t, ids, func(i int, row Row) error {
		e := new(knownEvent)
		known[ids[i].Event] = e
		return row.Scan(&e.eventType, &e.origin, &e.deliveries, Time(&e.erasedAt))
	})
	if err := t.Flush(); err != nil {
		return err
	}

	labels := map[int64]map[string]string{}
	deliveries := tally{}
	conflicts := tally{}
	var firstConflicts []conflictRow
	for _, o := range repeats {
		e := known[o.id]
		if e == nil {
			o.outcome = ""
			continue
		}
		isErased := !e.erasedAt.IsZero()
		if e.deliveries == 0 && len(o.Labels) > 0 && !isErased { // Only a webhook knows the labels of its URL.
			labels[o.id] = o.allLabels()
		}
		e.deliveries++
		deliveries[repeatKind{event: o.id}]++
		if e.eventType == o.Type || e.origin == Import || isErased {
			continue
		}
		o.outcome = Conflict
		kind := repeatKind{event: o.id, eventType: o.Type}
		if conflicts[kind] == 0 {
			firstConflicts = append(firstConflicts, conflictRow{Event: o.id, Type: o.Type, ReceivedAt: t.Now(), Body: o.Body})
		}
		conflicts[kind]++
	}
	countDeliveries.send(t, deliveries.rows(t.Now()), nil)
	insertConflicts.send(t, firstConflicts, nil)
	countConflicts.send(t, conflicts.rows(t.Now()), nil)
	return addLabels(t, labels)
}

// A repeatKind is an event, and the type with which its key came again.
type repeatKind struct {
	event     int64
	eventType string
}

// A tally counts the repeats of each kind in one commit. A statement changes a row only once.
type tally map[repeatKind]int

func (counts tally) rows(now time.Time) []duplicateRow {
	rows := make([]duplicateRow, 0, len(counts))
	for kind, count := range counts {
		rows = append(rows, duplicateRow{Event: kind.event, Type: kind.eventType, Now: now, Count: count})
	}
	return rows
}
