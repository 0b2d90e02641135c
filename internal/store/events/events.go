// Package events stores events, with their bodies, labels and conflicts.
//
// A row of the table events is a key, and is never deleted. What retention or erasure
// removes is in other tables, so that neither can make a key new again.
//
// Tables written: events, bodies, labels, conflicts, blocks, block_types, block_totals, stale_blocks.
package events

import (
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// An Incoming is an event on its way into the store.
type Incoming struct {
	*store.Event
	// ExpectedLabels holds the labels of its job's expectation. They win over its own.
	ExpectedLabels map[string]string

	// The functions of this package set the rest.

	ID int64 // Of the event that has its key.
	// Outcome is empty if another session has that event locked, and the caller should try again.
	Outcome store.Outcome

	rowHasExpectedLabels bool
}

func (in *Incoming) allLabels() map[string]string {
	if len(in.ExpectedLabels) == 0 {
		return in.Labels
	}
	return mergeLabels(in.Labels, in.ExpectedLabels)
}

// TakeKeys adds a row for each event whose key is new, and sets the ID and Outcome of all.
// The caller then passes the new ones to [StoreContents], and the others to [CountRepeats].
func TakeKeys(t *store.Txn, all []*Incoming) error {
	rows := make([]store.EventRow, len(all))
	for i, in := range all {
		labels := store.EncodeMap(in.allLabels())
		rows[i] = store.EventRow{Name: in.Name(), Type: in.Type, Origin: in.Origin, Labels: labels}
		in.rowHasExpectedLabels = len(in.ExpectedLabels) > 0
		if in.Origin == store.Webhook {
			rows[i].Deliveries = 1
		}
	}
	added, err := t.AddEvents(rows)
	if err != nil {
		return err
	}
	for i, in := range all {
		in.ID = added[i].ID
		in.Outcome = store.Duplicate
		if added[i].New {
			in.Outcome = store.Accepted
		}
	}
	return nil
}

type bodyRow struct {
	Event       int64     `db:"event_id"`
	StoredAt    time.Time `db:"stored_at"`
	ContentType string    `db:"content_type"`
	Headers     string    `db:"headers"`
	Body        []byte    `db:"body"`
}

var insertBodies = store.InsertNewInto[bodyRow]("bodies")

// StoreContents stores the bodies and labels of events whose keys were new.
func StoreContents(t *store.Txn, accepted []*Incoming) {
	var bodies []bodyRow
	var labels []labelRow
	var relabelled []eventLabelsRow
	for _, in := range accepted {
		if in.Origin != store.Import {
			bodies = append(bodies, bodyRow{
				Event:       in.ID,
				StoredAt:    t.Now(),
				ContentType: in.ContentType,
				Headers:     store.EncodeMap(in.Headers),
				Body:        in.Body,
			})
		}
		all := in.allLabels()
		labels = append(labels, labelRows(in.ID, all)...)
		if len(in.ExpectedLabels) > 0 && !in.rowHasExpectedLabels {
			relabelled = append(relabelled, eventLabelsRow{Event: in.ID, Labels: store.EncodeMap(all)})
		}
		t.Arrived = append(t.Arrived, store.Ref{ID: in.ID, Name: in.Name()})
	}
	setEventLabels.Send(t, relabelled, nil)
	insertBodies.Send(t, bodies, nil)
	insertLabels.Send(t, labels, nil)
}

var lockBodies = store.NewLookup[store.EventID](`SELECT event_id FROM bodies WHERE event_id = :event_id FOR UPDATE`)

// LockBodies keeps the bodies of events from being removed until the transaction ends.
// It reports for each event whether it has one.
func LockBodies(t *store.Txn, ids []int64) (hasBody []bool, err error) {
	return lockBodies.Match(t, store.EventIDs(ids))
}

// RemoveBodies removes the bodies of events, and those of their conflicts.
func RemoveBodies(t *store.Txn, ids []int64) error {
	in, args := store.InList(ids)
	if _, err := t.Exec(`DELETE FROM bodies WHERE event_id `+in, args...); err != nil {
		return err
	}
	_, err := t.Exec(`UPDATE conflicts SET body = NULL WHERE event_id `+in, args...)
	return err
}

// RemoveConflictBodies removes the bodies of those of the events' conflicts that came no later than cutoff.
func RemoveConflictBodies(t *store.Txn, ids []int64, cutoff time.Time) error {
	in, args := store.InList(ids)
	_, err := t.Exec(`UPDATE conflicts SET body = NULL WHERE event_id `+in+` AND received_at <= ?`,
		append(args, cutoff.UnixMicro())...)
	return err
}

// Erase removes the labels, bodies and conflicts of events. It marks the events as
// erased, so that no later delivery adds anything to them.
func Erase(t *store.Txn, ids []int64) error {
	if err := removeLabels(t, ids); err != nil {
		return err
	}
	MarkStale(t, ids...)
	in, args := store.InList(ids)
	_, err := t.Exec(`UPDATE events SET labels = '{}', erased_at = coalesce(erased_at, ?) WHERE id `+in,
		append([]any{t.Now().UnixMicro()}, args...)...)
	if err != nil {
		return err
	}
	if _, err := t.Exec(`DELETE FROM bodies WHERE event_id `+in, args...); err != nil {
		return err
	}
	_, err = t.Exec(`DELETE FROM conflicts WHERE event_id `+in, args...)
	return err
}
