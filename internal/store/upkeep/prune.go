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

// A Retention says how long what finished events hold is kept.
type Retention struct {
	Bodies time.Duration
	// Outputs is zero to keep them for ever, and otherwise at least Bodies.
	Outputs time.Duration
	// ContextSteps are the steps whose output is an expectation's context. It goes with the body, as the expectation does.
	ContextSteps []store.Queue
}

// Prune removes the bodies, attempts and contexts of events that have been finished for at
// least r.Bodies, and returns how many events that was. An event with a waiting,
// running or dead run is not finished. Keys, types, labels and runs stay.
//
// It also removes the expectations that have been met or overdue for that long,
// unless their event still has its body.
func Prune(ctx context.Context, s *store.Store, r Retention) (pruned int, err error) {
	if pruned, err = pruneEvents(ctx, s, r); err != nil {
		return pruned, err
	}
	if err := pruneLateConflicts(ctx, s, r.Bodies); err != nil {
		return pruned, err
	}
	return pruned, expectations.Prune(ctx, s, r.Bodies)
}

func pruneEvents(ctx context.Context, s *store.Store, r Retention) (pruned int, err error) {
	const withBodies = `SELECT b.event_id, e.received_at FROM bodies b JOIN events e ON e.id = b.event_id
		WHERE b.event_id > ?`
	for after := int64(0); ; {
		page, err := store.Read(ctx, s, func(v store.View) (oldEvents, error) {
			page, err := findOldEvents(v, withBodies, after, r.Bodies)
			if err == nil {
				page.ids, err = finishedEvents(v, page.ids, r.Bodies)
			}
			return page, err
		})
		if err != nil || page.next == 0 {
			return pruned, err
		}
		after = page.next
		if len(page.ids) == 0 {
			continue
		}
		start := time.Now()
		var removed int
		err = s.Write(ctx, func(t *store.Txn) (err error) {
			removed, err = prune(t, page.ids, r)
			return err
		})
		if err != nil {
			return pruned, err
		}
		pruned += removed
		store.Yield(ctx, start)
	}
}

// oldEvents is the events of one page that arrived long enough ago.
type oldEvents struct {
	ids  []int64
	next int64 // The id after which the next page starts, or 0 if there is no need for one.
}

// findOldEvents reads a page of a query, which gives the id and time of arrival of events after an id.
func findOldEvents(tx store.Tx, query string, after int64, age time.Duration) (oldEvents, error) {
	type arrival struct {
		event int64
		at    time.Time
	}
	arrivals, err := store.Select(tx, query+` ORDER BY 1 LIMIT ?`, []any{after, prunePage},
		func(a *arrival) []any { return []any{&a.event, store.Time(&a.at)} })

	// Ids are in the order of arrival, so the search can stop at the first page with nothing old.
	// The exception is a page with a time in the future, from before the clock was put back.
	var page oldEvents
	for _, a := range arrivals {
		isOld := !a.at.After(tx.Now().Add(-age))
		if isOld {
			page.ids = append(page.ids, a.event)
		}
		if isOld || a.at.After(tx.Now().Add(store.ClockSlack)) {
			page.next = arrivals[len(arrivals)-1].event
		}
	}
	return page, err
}

func prune(tx *store.Txn, ids []int64, r Retention) (pruned int, err error) {
	// A replay locks the body too, so what is finished under the lock stays finished.
	in, args := store.InList(ids)
	locked, err := store.SelectColumn[int64](tx,
		`SELECT event_id FROM bodies WHERE event_id `+in+` FOR UPDATE SKIP LOCKED`, args...)
	if err != nil {
		return 0, err
	}
	ids, err = finishedEvents(tx, locked, r.Bodies)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	if err := events.RemoveBodies(tx, ids); err != nil {
		return 0, err
	}
	if err := runs.RemoveAttempts(tx, ids); err != nil || len(r.ContextSteps) == 0 {
		return len(ids), err
	}
	contexts, err := findExpiredOutputs(tx.View, ids, Retention{ContextSteps: r.ContextSteps})
	if err != nil {
		return 0, err
	}
	return len(ids), contexts.remove(tx)
}

// pruneLateConflicts removes the bodies of the conflicts that came after their event's body had been removed.
func pruneLateConflicts(ctx context.Context, s *store.Store, age time.Duration) error {
	for {
		start := time.Now()
		var cutoff time.Time
		ids, err := store.Read(ctx, s, func(v store.View) ([]int64, error) {
			cutoff = v.Now().Add(-age)
			return store.SelectColumn[int64](v, `SELECT event_id FROM conflicts c WHERE body IS NOT NULL AND received_at <= ?
				AND NOT EXISTS (SELECT 1 FROM bodies b WHERE b.event_id = c.event_id) LIMIT ?`, cutoff.UnixMicro(), prunePage)
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		err = s.Write(ctx, func(t *store.Txn) error { return events.RemoveConflictBodies(t, ids, cutoff) })
		if err != nil {
			return err
		}
		store.Yield(ctx, start)
	}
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
