package events

import (
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// A repeatKind is an event, and the type with which its key came again.
type repeatKind struct {
	event     int64
	eventType string
}

// A tally counts the repeats of each kind in one commit, because one statement can change a row only once.
type tally map[repeatKind]int

type tallyRow struct {
	Event int64     `db:"event_id"`
	Type  string    `db:"type"`
	Now   time.Time `db:"now"`
	Count int       `db:"count"`
}

func (counts tally) rows(now time.Time) []tallyRow {
	rows := make([]tallyRow, 0, len(counts))
	for kind, count := range counts {
		rows = append(rows, tallyRow{Event: kind.event, Type: kind.eventType, Now: now, Count: count})
	}
	return rows
}

const addDeliveries = `deliveries = deliveries + :count, last_delivery_at = :now`

// countPlainDuplicates does not wait for an event that is locked. Only that key's
// delivery may be delayed, and not the others in the commit.
var countPlainDuplicates = store.NewStatement[tallyRow](store.Bulk{
	Kind:       store.Update,
	Table:      "events",
	Set:        addDeliveries,
	Where:      `id = :event_id`,
	Guard:      `type = :type AND deliveries > 0`,
	SkipLocked: true,
})

// CountRepeats records webhooks whose keys are known, and sets the Outcome of those that
// are conflicts. Nearly all are plain duplicates, for which one statement is enough.
func CountRepeats(t *store.Txn, repeats []*Incoming) error {
	if len(repeats) == 0 {
		return nil
	}
	uncounted := tally{}
	ids := make([]int64, len(repeats))
	for i, in := range repeats {
		uncounted[repeatKind{event: in.ID, eventType: in.Type}]++
		ids[i] = in.ID
	}
	MarkStale(t, ids...)
	rows := uncounted.rows(t.Now())
	countPlainDuplicates.Send(t, rows, func(i int, _ store.Row) error {
		delete(uncounted, repeatKind{event: rows[i].Event, eventType: rows[i].Type})
		return nil
	})
	if err := t.Flush(); err != nil || len(uncounted) == 0 {
		return err
	}
	isCounted := func(in *Incoming) bool { return uncounted[repeatKind{event: in.ID, eventType: in.Type}] == 0 }
	return countOtherRepeats(t, slices.DeleteFunc(slices.Clone(repeats), isCounted))
}

type conflictRow struct {
	Event      int64     `db:"event_id"`
	Type       string    `db:"type"`
	ReceivedAt time.Time `db:"received_at"`
	Deliveries int       `db:"deliveries"`
	Body       []byte    `db:"body"`
}

var (
	countDeliveries = store.UpdateIn[tallyRow]("events", addDeliveries, `id = :event_id`)
	insertConflicts = store.InsertInto[conflictRow]("conflicts")
	countConflicts  = store.UpdateIn[tallyRow]("conflicts", `deliveries = deliveries + :count`,
		`event_id = :event_id AND type = :type`)
)

// countOtherRepeats records conflicts, and the first webhooks for keys that came in another way.
func countOtherRepeats(t *store.Txn, repeats []*Incoming) error {
	originals, err := lockOriginals(t, repeats)
	if err != nil {
		return err
	}
	labels := map[int64]map[string]string{}
	deliveries := tally{}
	conflicts := tally{}
	var newConflicts []conflictRow
	for _, in := range repeats {
		e := originals[in.ID]
		if e == nil {
			in.Outcome = ""
			continue
		}
		isErased := !e.erasedAt.IsZero()
		if e.deliveries == 0 && len(in.Labels) > 0 && !isErased { // Only a webhook has the labels of its URL.
			labels[in.ID] = in.allLabels()
		}
		e.deliveries++
		deliveries[repeatKind{event: in.ID}]++
		if e.eventType == in.Type || e.origin == store.Import || isErased {
			continue
		}
		in.Outcome = store.Conflict
		kind := repeatKind{event: in.ID, eventType: in.Type}
		if conflicts[kind] == 0 {
			newConflicts = append(newConflicts, conflictRow{Event: in.ID, Type: in.Type, ReceivedAt: t.Now(), Body: in.Body})
		}
		conflicts[kind]++
	}
	countDeliveries.Send(t, deliveries.rows(t.Now()), nil)
	insertConflicts.Send(t, newConflicts, nil)
	countConflicts.Send(t, conflicts.rows(t.Now()), nil)
	return AddLabels(t, labels)
}

// An original is the event that has the key of a repeat.
type original struct {
	eventType  string
	origin     store.Origin
	deliveries int64
	erasedAt   time.Time
}

var findOriginals = store.NewLookup[store.EventID](
	`SELECT type, origin, deliveries, erased_at FROM events WHERE id = :event_id FOR UPDATE SKIP LOCKED`)

// lockOriginals returns the originals by id. It leaves out those that another session has locked.
func lockOriginals(t *store.Txn, repeats []*Incoming) (map[int64]*original, error) {
	ids := make([]store.EventID, len(repeats))
	for i, in := range repeats {
		ids[i].Event = in.ID
	}
	originals := map[int64]*original{}
	findOriginals.Send(t, ids, func(i int, row store.Row) error {
		e := new(original)
		originals[ids[i].Event] = e
		return row.Scan(&e.eventType, &e.origin, &e.deliveries, store.Time(&e.erasedAt))
	})
	return originals, t.Flush()
}
