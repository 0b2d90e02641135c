package upkeep

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// prunePage keeps each transaction short, so that deliveries wait little.
const prunePage = 200

// Prune removes the bodies and attempts of events that have been finished for at
// least age, and returns how many events that was. An event with a waiting,
// running or dead run is not finished. Keys, types, labels and runs stay.
//
// It also removes the expectations that have been met or overdue for that long,
// unless their event still has its body.
func Prune(ctx context.Context, s *store.Store, age time.Duration) (pruned int, err error) {
	if pruned, err = pruneEvents(ctx, s, age); err != nil {
		return pruned, err
	}
	return pruned, expectations.Prune(ctx, s, age)
}

func pruneEvents(ctx context.Context, s *store.Store, age time.Duration) (pruned int, err error) {
	for after := int64(0); ; {
		page, err := store.Read(ctx, s, func(v store.View) (prunable, error) { return findPrunable(v, after, age) })
		if err != nil || page.next == 0 {
			return pruned, err
		}
		after = page.next
		if len(page.events) == 0 {
			continue
		}
		start := time.Now()
		var removed int
		err = s.Write(ctx, func(t *store.Txn) (err error) {
			removed, err = prune(t, page.events, age)
			return err
		})
		if err != nil {
			return pruned, err
		}
		pruned += removed
		store.Yield(ctx, start)
	}
}

// prunable is the events of one page that may be pruned.
type prunable struct {
	events []int64
	next   int64 // The id after which the next page starts, or 0 if there is no need for one.
}

func findPrunable(tx store.Tx, after int64, age time.Duration) (prunable, error) {
	type body struct {
		event      int64
		receivedAt time.Time
	}
	bodies, err := store.Select(tx, `SELECT b.event_id, e.received_at FROM bodies b JOIN events e ON e.id = b.event_id
		WHERE b.event_id > ? ORDER BY b.event_id LIMIT ?`, []any{after, prunePage},
		func(b *body) []any { return []any{&b.event, store.Time(&b.receivedAt)} })
	if err != nil {
		return prunable{}, err
	}

	// Ids are in the order of arrival, so the search can stop at the first page with nothing old.
	// The exception is a page with a time in the future, from before the clock was put back.
	var page prunable
	var old []int64
	for _, b := range bodies {
		isOld := !b.receivedAt.After(tx.Now().Add(-age))
		if isOld {
			old = append(old, b.event)
		}
		if isOld || b.receivedAt.After(tx.Now().Add(store.ClockSlack)) {
			page.next = bodies[len(bodies)-1].event
		}
	}
	page.events, err = finishedEvents(tx, old, age)
	return page, err
}

func prune(tx *store.Txn, ids []int64, age time.Duration) (pruned int, err error) {
	// A replay locks the body too, so what is finished under the lock stays finished.
	in, args := store.InList(ids)
	locked, err := store.SelectColumn[int64](tx,
		`SELECT event_id FROM bodies WHERE event_id `+in+` FOR UPDATE SKIP LOCKED`, args...)
	if err != nil {
		return 0, err
	}
	ids, err = finishedEvents(tx, locked, age)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	if err := events.RemoveBodies(tx, ids); err != nil {
		return 0, err
	}
	return len(ids), runs.RemoveAttempts(tx, ids)
}

// finishedEvents returns those of the events to which nothing has happened for age.
func finishedEvents(tx store.Tx, ids []int64, age time.Duration) ([]int64, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	in, args := store.InList(ids)
	cutoff := tx.Now().Add(-age).UnixMicro()
	return store.SelectColumn[int64](tx, `SELECT event_id FROM bodies b WHERE event_id `+in+` AND stored_at <= ?
		AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.event_id = b.event_id
			AND (r.state NOT IN ('done', 'skipped') OR r.since > ?))
		AND NOT EXISTS (SELECT 1 FROM conflicts c WHERE c.event_id = b.event_id AND c.received_at > ?)`,
		append(args, cutoff, cutoff, cutoff)...)
}
