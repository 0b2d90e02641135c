package events

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// Counting every key takes seconds in a large store, and a counter would be one more write in each
// commit. Instead, each block that has a summary is counted once, and its totals are stored.
//
// An old block can still change, as when one of its keys is delivered again. The commit that
// changes it marks it as stale. Until a stale block has been counted again, its stored
// totals are ignored and its rows are counted, so the sum is always exact.

// Totals counts what some events have.
type Totals struct {
	Events     int64 `db:"events"`
	Duplicates int64 `db:"duplicates"`
	Conflicts  int64 `db:"conflicts"`
	Runs       int64 `db:"runs"`
}

func (t *Totals) add(other Totals) {
	t.Events += other.Events
	t.Duplicates += other.Duplicates
	t.Conflicts += other.Conflicts
	t.Runs += other.Runs
}

// CountAll returns the totals of all events.
func CountAll(v store.View) (all Totals, err error) {
	var uncounted int64
	if _, err := store.Get(v, `SELECT coalesce(max(block), -1) + 1 FROM block_totals`, nil, &uncounted); err != nil {
		return all, err
	}
	_, err = store.Get(v, `SELECT coalesce(sum(events), 0), coalesce(sum(duplicates), 0), coalesce(sum(conflicts), 0),
			coalesce(sum(runs), 0)
		FROM block_totals WHERE block NOT IN (SELECT block FROM stale_blocks)`,
		nil, &all.Events, &all.Duplicates, &all.Conflicts, &all.Runs)
	if err != nil {
		return all, err
	}
	stale, err := store.SelectColumn[int64](v, `SELECT DISTINCT block FROM stale_blocks WHERE block < ?`, uncounted)
	if err != nil {
		return all, err
	}

	spans := []Span{{From: uncounted * blockSize, Before: math.MaxInt64}}
	for _, block := range stale {
		spans = append(spans, spanOf(block))
	}
	for _, span := range spans {
		totals, err := countSpan(v, span)
		if err != nil {
			return all, err
		}
		all.add(totals)
	}
	return all, nil
}

func spanOf(block int64) Span { return Span{From: block * blockSize, Before: (block + 1) * blockSize} }

func countSpan(v store.View, span Span) (t Totals, err error) {
	var repeats, conflictingRepeats int64
	_, err = store.Get(v, `SELECT * FROM
			(SELECT count(*), coalesce(sum(deliveries - CASE WHEN origin = 'webhook' THEN 1 ELSE 0 END), 0)
				FROM events WHERE id >= ? AND id < ?) AS e,
			(SELECT count(*), coalesce(sum(deliveries), 0)
				FROM conflicts WHERE event_id >= ? AND event_id < ? AND deliveries > 0) AS c,
			(SELECT count(*) FROM runs WHERE event_id >= ? AND event_id < ?) AS r`,
		[]any{span.From, span.Before, span.From, span.Before, span.From, span.Before},
		&t.Events, &repeats, &t.Conflicts, &conflictingRepeats, &t.Runs)
	t.Duplicates = repeats - conflictingRepeats
	return t, err
}

// A staleMark says that one commit has changed a block. Each commit adds a row of its
// own, so it waits for no other, and a count that cannot see it yet cannot remove it.
type staleMark struct {
	Block int64 `db:"block"`
	Nonce int64 `db:"nonce"`
}

// insertStaleMarks leaves out the block that is still being filled, which is
// not counted until long after this transaction has ended.
var insertStaleMarks = store.NewStatement[staleMark](store.Bulk{
	Kind:  store.Insert,
	Table: "stale_blocks",
	Guard: fmt.Sprintf(`:block < (SELECT max(id) FROM events) / %d`, blockSize),
})

// MarkStale must be called by a commit that changes the [Totals] of events which were there before it.
func MarkStale(tx store.Tx, ids ...int64) {
	var marks []staleMark
	seen := map[int64]bool{}
	for _, id := range ids {
		if block := id / blockSize; !seen[block] {
			seen[block] = true
			marks = append(marks, staleMark{Block: block, Nonce: rand.Int64()})
		}
	}
	insertStaleMarks.Send(tx, marks, nil)
}

type totalsRow struct {
	Block int64 `db:"block"`
	Totals
}

var insertTotals = store.InsertNewInto[totalsRow]("block_totals")

// countBlocks stores the totals of each summarized block that has none, or is stale.
// It goes in order, so the blocks that have never been counted are always the last ones.
func countBlocks(ctx context.Context, s *store.Store) error {
	blocks, err := store.Read(ctx, s, func(v store.View) ([]int64, error) {
		return store.SelectColumn[int64](v, `SELECT block FROM blocks
			WHERE block NOT IN (SELECT block FROM block_totals) OR block IN (SELECT block FROM stale_blocks)
			ORDER BY block`)
	})
	if err != nil {
		return err
	}
	for _, block := range blocks {
		start := time.Now()
		if err := s.Write(ctx, func(t *store.Txn) error { return countBlock(t, block) }); err != nil {
			return err
		}
		store.Yield(ctx, start)
	}
	return nil
}

// countBlock removes the marks before it counts, so it counts every change whose mark it has removed.
func countBlock(t *store.Txn, block int64) error {
	t.Lock([]string{"block totals"}) // Another node may be counting too.
	for _, table := range []string{"stale_blocks", "block_totals"} {
		if _, err := t.Exec(`DELETE FROM `+table+` WHERE block = ?`, block); err != nil {
			return err
		}
	}
	totals, err := countSpan(t.View, spanOf(block))
	insertTotals.Send(t, []totalsRow{{Block: block, Totals: totals}}, nil)
	return err
}
