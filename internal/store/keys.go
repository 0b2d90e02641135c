package store

import (
	"context"
	"errors"
)

// Keys is how a database keeps keys unique. No other statement adds an event, or
// looks for one by its key.
type Keys interface {
	// AddEvents accepts each row's key and returns, for each, the event that has it
	// now. Of rows with the same source and key only the first can be new.
	AddEvents(rows []EventRow) ([]Added, error)
	// Find returns the events, of any source, that have one of the keys. It goes by
	// the same index as AddEvents.
	Find(keys ...string) ([]Ref, error)
	// FindForWrite is a quicker Find for a transaction that writes.
	FindForWrite(names []Name) (map[Name]int64, error)
	// Adopt takes account of events that a copy has inserted with their ids.
	Adopt() error
}

// An EventRow is a new row of the table events, but for its id and its times, which
// are the transaction's.
type EventRow struct {
	Name
	Type       string
	Origin     Origin
	Labels     string
	Deliveries int64
}

// Added says which event has a key, and whether it was made just now.
type Added struct {
	ID  int64
	New bool
}

// A Name is a key with its scope.
type Name struct{ Source, Key string }

// A Ref is an event's id and name.
type Ref struct {
	ID int64
	Name
}

// IDs returns the ids of refs by name.
func IDs(refs []Ref) map[Name]int64 {
	ids := make(map[Name]int64, len(refs))
	for _, ref := range refs {
		ids[ref.Name] = ref.ID
	}
	return ids
}

// RefFields is the fields of [Select] for a query that returns id, source and key.
func RefFields(r *Ref) []any { return []any{&r.ID, SourceInto(&r.Source), &r.Key} }

// ErrEventsLost is returned when events that were read a moment ago are no longer in the store.
var ErrEventsLost = errors.New("the store has lost events that were just read from it, as in a failover; start again")

var findEventNames = lookup[RunID](`SELECT source, key FROM events WHERE id = :event_id`)

// checkRefs returns [ErrEventsLost] unless each id still belongs to the event of that name.
// It is for ids from an earlier transaction: after a failover or a restore they are given out again.
func checkRefs(tx Tx, events []Ref) error {
	rows := make([]RunID, len(events))
	for i, e := range events {
		rows[i].Event = e.ID
	}
	names := make([]Name, len(events))
	findEventNames.send(tx, rows, func(i int, row Row) error { return row.Scan(SourceInto(&names[i].Source), &names[i].Key) })
	if err := tx.Flush(); err != nil {
		return err
	}
	for i, e := range events {
		if names[i] != e.Name {
			return ErrEventsLost
		}
	}
	return nil
}

// Find returns the events, of any source, that have a key.
func (v View) Find(key string) ([]Ref, error) { return v.tx.Find(key) }

// Known reports which of a page of keys a source has. It writes nothing.
func (s *Store) Known(ctx context.Context, source string, keys ...string) (map[string]bool, error) {
	return Read(ctx, s, func(v View) (map[string]bool, error) {
		ids, err := findIn(v.tx, source, keys...)
		known := map[string]bool{}
		for key := range ids {
			known[key] = true
		}
		return known, err
	})
}

// findIn returns the ids of those of the keys that a source has.
func findIn(tx Tx, source string, keys ...string) (map[string]int64, error) {
	refs, err := tx.Find(keys...)
	ids := map[string]int64{}
	for _, ref := range refs {
		if ref.Source == source {
			ids[ref.Key] = ref.ID
		}
	}
	return ids, err
}
