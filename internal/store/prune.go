package store

import (
	"context"
	"time"
)

// prunePage keeps each transaction short, so that deliveries wait little.
const prunePage = 200

// Prune removes the bodies and attempts of events that have been finished for at
// least age, and returns how many events that was. An event with a waiting,
// running or dead run is not finished. Keys, types, labels and runs stay.
//
// It also removes the expectations that have been met or overdue for that long,
// unless their event still has its body.
func (s *Store) Prune(ctx context.Context, age time.Duration) (pruned int, err error) {
	if pruned, err = s.pruneEvents(ctx, age); err != nil {
		return pruned, err
	}
	return pruned, s.pruneExpectations(ctx, age)
}

func (s *Store) pruneEvents(ctx context.Context, age time.Duration) (pruned int, err error) {
	for after := int64(0); ; {
		page, err := Read(ctx, s, func(v View) (prunable, error) { return findPrunable(v.tx, after, age) })
		if err != nil || page.next == 0 {
			return pruned, err
		}
		after = page.next
		if len(page.events) == 0 {
			continue
		}
		start := time.Now()
		var removed int
		err = s.write(ctx, func(t *txn) (err error) {
			removed, err = prune(t, page.events, age)
			return err
		})
		if err != nil {
			return pruned, err
		}
		pruned += removed
		Yield(ctx, start)
	}
}

// prunable is the events of one page that may be pruned.
type prunable struct {
	events []int64
	next   int64 // The id after which the next page starts, or 0 if there is no need for one.
}

func findPrunable(tx Tx, after int64, age time.Duration) (prunable, error) {
	type body struct {
		event      int64
		receivedAt time.Time
	}
	bodies, err := Select(tx, `SELECT b.event_id, e.received_at FROM bodies b JOIN events e ON e.id = b.event_id
		WHERE b.event_id > ? ORDER BY b.event_id LIMIT ?`, []any{after, prunePage},
		func(b *body) []any { return []any{&b.event, Time(&b.receivedAt)} })
	if err != nil {
		return prunable{}, err
	}

	// Ids follow the time of arrival, so the first page with nothing old is the last.
	// Only if the clock has been put back can older events follow one from the future.
	var page prunable
	var old []int64
	for _, b := range bodies {
		isOld := !b.receivedAt.After(tx.Now().Add(-age))
		if isOld {
			old = append(old, b.event)
		}
		if isOld || b.receivedAt.After(tx.Now().Add(clockSlack)) {
			page.next = bodies[len(bodies)-1].event
		}
	}
	page.events, err = finished(tx, old, age)
	return page, err
}

func prune(tx Tx, ids []int64, age time.Duration) (pruned int, err error) {
	// A replay locks the body too, so what is finished under the lock stays finished.
	in, args := inList(ids)
	locked, err := SelectColumn[int64](tx,
		`SELECT event_id FROM bodies WHERE event_id `+in+` FOR UPDATE SKIP LOCKED`, args...)
	if err != nil {
		return 0, err
	}
	ids, err = finished(tx, locked, age)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	in, args = inList(ids)
	for _, removal := range []string{`DELETE FROM bodies`, `DELETE FROM attempts`, `UPDATE conflicts SET body = NULL`} {
		if _, err := tx.Exec(removal+` WHERE event_id `+in, args...); err != nil {
			return 0, err
		}
	}
	return len(ids), nil
}

// finished returns those of the events to which nothing has happened for age.
func finished(tx Tx, ids []int64, age time.Duration) ([]int64, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	in, args := inList(ids)
	cutoff := tx.Now().Add(-age).UnixMicro()
	return SelectColumn[int64](tx, `SELECT event_id FROM bodies b WHERE event_id `+in+` AND stored_at <= ?
		AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.event_id = b.event_id
			AND (r.state NOT IN ('done', 'skipped') OR r.since > ?))
		AND NOT EXISTS (SELECT 1 FROM conflicts c WHERE c.event_id = b.event_id AND c.received_at > ?)`,
		append(args, cutoff, cutoff, cutoff)...)
}

// An endedExpectation is one that has been met or overdue for long enough.
type endedExpectation struct {
	Job
	endedAt int64
}

func (s *Store) pruneExpectations(ctx context.Context, age time.Duration) error {
	for from := int64(0); ; {
		page, err := Read(ctx, s, func(v View) ([]endedExpectation, error) {
			return Select(v.tx, `SELECT source, id, ended_at FROM expectations x WHERE ended_at BETWEEN ? AND ?
				AND NOT EXISTS (SELECT 1 FROM bodies b WHERE b.event_id = x.event_id) ORDER BY ended_at LIMIT ?`,
				[]any{from, v.Now().Add(-age).UnixMicro(), prunePage},
				func(x *endedExpectation) []any { return []any{SourceInto(&x.Source), &x.ID, &x.endedAt} })
		})
		if err != nil || len(page) == 0 {
			return err
		}
		from = page[len(page)-1].endedAt
		start := time.Now()
		if err := s.write(ctx, func(t *txn) error { return removeEnded(t, page) }); err != nil {
			return err
		}
		Yield(ctx, start)
	}
}

// removeEnded leaves an expectation alone that has been met, or made anew, since it was found.
func removeEnded(t *txn, page []endedExpectation) error {
	jobs := make([]Job, len(page))
	for i, x := range page {
		jobs[i] = x.Job
	}
	found, err := lockExpectations(t, jobs)
	if err != nil {
		return err
	}
	var unchanged []*expectation
	for _, x := range page {
		if now := found[x.Job]; now != nil && now.endedAt.UnixMicro() == x.endedAt {
			unchanged = append(unchanged, now)
		}
	}
	removeExpectations(t, unchanged)
	return nil
}
