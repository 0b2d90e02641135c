package events

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
)

// An index of events by source, type or time would slow every delivery. Instead, events are
// divided by id into blocks. Some time after a block is full, its sources, types and times
// are summarized, and a search reads only the blocks that may hold a match. A block that
// has no summary yet may hold anything.

const (
	blockSize = 10_000
	// summarizeAfter is far longer than any transaction that could still commit an event into a full block.
	summarizeAfter = 5 * time.Minute
)

type blockType struct {
	Block  int64  `db:"block"`
	Source string `db:"source"`
	Type   string `db:"type"`
}

type blockTimes struct {
	Block int64     `db:"block"`
	First time.Time `db:"first_at"`
	Last  time.Time `db:"last_at"`
}

var (
	insertBlocks     = store.InsertInto[blockTimes]("blocks")
	insertBlockTypes = store.InsertInto[blockType]("block_types")
)

type blockSummary struct {
	times blockTimes
	types []blockType
}

// SummarizeBlocks gives a summary to each block that is ready for one, and brings the totals of blocks up to date.
func SummarizeBlocks(ctx context.Context, s *store.Store) error {
	if err := summarizeReadyBlocks(ctx, s); err != nil {
		return err
	}
	return countBlocks(ctx, s)
}

func summarizeReadyBlocks(ctx context.Context, s *store.Store) error {
	for {
		start := time.Now()
		summary, err := store.Read(ctx, s, summarizeNextBlock)
		if err != nil || summary.types == nil {
			return err
		}
		err = s.Write(ctx, func(t *store.Txn) error {
			insertBlocks.Send(t, []blockTimes{summary.times}, nil)
			insertBlockTypes.Send(t, summary.types, nil)
			return nil
		})
		if err != nil {
			return err
		}
		store.Yield(ctx, start)
	}
}

// firstUnsummarized returns the first id that is in no summary.
func firstUnsummarized(v store.View) (id int64, err error) {
	_, err = store.Get(v, `SELECT (coalesce(max(block), -1) + 1) * ? FROM blocks`, []any{blockSize}, &id)
	return id, err
}

// summarizeNextBlock returns a summary without types if no block is ready.
func summarizeNextBlock(v store.View) (s blockSummary, err error) {
	const firstFrom = `SELECT id, received_at FROM events WHERE id >= ? ORDER BY id LIMIT 1`
	var id int64
	var at time.Time
	if id, err = firstUnsummarized(v); err != nil {
		return s, err
	}
	if found, err := store.Get(v, firstFrom, []any{id}, &id, store.Time(&at)); err != nil || !found {
		return s, err
	}
	block := id / blockSize
	end := (block + 1) * blockSize
	found, err := store.Get(v, firstFrom, []any{end}, &id, store.Time(&at))
	if err != nil || !found || v.Now().Sub(at) < summarizeAfter {
		return s, err
	}

	const inBlock = ` FROM events WHERE id >= ? AND id < ?`
	bounds := []any{end - blockSize, end}
	s.times.Block = block
	_, err = store.Get(v, `SELECT min(received_at), max(received_at)`+inBlock, bounds,
		store.Time(&s.times.First), store.Time(&s.times.Last))
	if err != nil {
		return s, err
	}
	s.types, err = store.Select(v, `SELECT DISTINCT source, type`+inBlock, bounds, func(t *blockType) []any {
		t.Block = block
		return []any{&t.Source, &t.Type}
	})
	return s, err
}

// A Span is the event ids from From up to, but not including, Before.
type Span struct{ From, Before int64 }

// A BlockFilter is the conditions of a search that the summaries of blocks can answer. Any field may be zero.
type BlockFilter struct {
	Source, Type string
	Since, Until time.Time
}

// SpansThatMayMatch returns the parts of span whose blocks may hold a match, newest first.
func SpansThatMayMatch(v store.View, s BlockFilter, span Span) ([]Span, error) {
	unsummarized, err := firstUnsummarized(v)
	if err != nil || unsummarized <= span.From {
		return []Span{span}, err
	}
	until := cmp.Or(s.Until, time.UnixMicro(math.MaxInt64))
	blocks, err := store.SelectColumn[int64](v, `SELECT block FROM blocks b WHERE last_at >= ? AND first_at <= ?
		AND EXISTS (SELECT 1 FROM block_types t WHERE t.block = b.block AND ? IN ('', t.source) AND ? IN ('', t.type))
		ORDER BY block DESC`,
		s.Since.UnixMicro(), until.UnixMicro(), store.SourceName(safetext.Storable(s.Source)), safetext.Storable(s.Type))

	var spans []Span
	add := func(from, before int64) {
		part := Span{From: max(from, span.From), Before: min(before, span.Before)}
		switch last := len(spans) - 1; {
		case part.From >= part.Before:
		case last >= 0 && spans[last].From == part.Before:
			spans[last].From = part.From
		default:
			spans = append(spans, part)
		}
	}
	add(unsummarized, span.Before)
	for _, block := range blocks {
		add(block*blockSize, (block+1)*blockSize)
	}
	return spans, err
}
