package events

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// Known reports which of some keys a source has.
func Known(ctx context.Context, s *store.Store, source string, keys ...string) (map[string]bool, error) {
	return store.Read(ctx, s, func(v store.View) (map[string]bool, error) {
		ids, err := findInSource(v, source, keys...)
		known := map[string]bool{}
		for key := range ids {
			known[key] = true
		}
		return known, err
	})
}

// ReceivedAt returns, for each of the keys that a source has, when it was first received.
func ReceivedAt(v store.View, source string, keys ...string) (map[string]time.Time, error) {
	ids, err := findInSource(v, source, keys...)
	if err != nil {
		return nil, err
	}
	times := map[string]time.Time{}
	for key, id := range ids {
		var at time.Time
		if _, err := store.Get(v, `SELECT received_at FROM events WHERE id = ?`, []any{id}, store.Time(&at)); err != nil {
			return nil, err
		}
		times[key] = at
	}
	return times, nil
}

// findInSource returns the ids of the events that a source has with those keys.
func findInSource(tx store.Tx, source string, keys ...string) (map[string]int64, error) {
	refs, err := tx.Find(keys...)
	ids := map[string]int64{}
	for _, ref := range refs {
		if ref.Source == source {
			ids[ref.Key] = ref.ID
		}
	}
	return ids, err
}

// ErrLost is returned when events that were read a moment ago are no longer in the store.
var ErrLost = errors.New("the store has lost events that were just read from it, as in a failover; start again")

var findNames = store.NewLookup[store.EventID](`SELECT source, key FROM events WHERE id = :event_id`)

// CheckRefs returns [ErrLost] unless each id still belongs to the event of that name.
// A write must call it for ids that come from an earlier transaction.
func CheckRefs(t *store.Txn, refs []store.Ref) error {
	names := make([]store.Name, len(refs))
	findNames.Send(t, store.EventIDs(IDsOf(refs)), func(i int, row store.Row) error {
		return row.Scan(store.SourceInto(&names[i].Source), &names[i].Key)
	})
	if err := t.Flush(); err != nil {
		return err
	}
	for i, ref := range refs {
		if names[i] != ref.Name {
			return ErrLost
		}
	}
	return nil
}

// IDsOf returns the row ids of refs, in order.
func IDsOf(refs []store.Ref) []int64 {
	ids := make([]int64, len(refs))
	for i, ref := range refs {
		ids[i] = ref.ID
	}
	return ids
}

// An Arrival tells an event from any other that has had the same id, as before a restore or a failover.
type Arrival struct {
	store.Ref
	ReceivedAt time.Time
}

// FirstFrom returns the event with an id or, if there is none, the next one. It reports false if there is neither.
func FirstFrom(v store.View, id int64) (a Arrival, found bool, err error) {
	found, err = store.Get(v, `SELECT id, source, key, received_at FROM events WHERE id >= ? ORDER BY id LIMIT 1`,
		[]any{id}, &a.ID, &a.Source, &a.Key, store.Time(&a.ReceivedAt))
	return a, found, err
}
