package store

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
)

// An index of events by source, type or time would slow every delivery. Instead,
// each block of ids is summed up once, some time after it is full, and a search
// reads only the blocks that may hold a match. A block without a summary may hold anything.

const (
	blockSize = 10_000
	// blockSettles is far longer than any transaction that could still commit an event into a block.
	blockSettles = 5 * time.Minute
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
	insertBlocks     = insertInto[blockTimes]("blocks")
	insertBlockTypes = insertInto[blockType]("block_types")
)

type blockSummary struct {
	times blockTimes
	types []blockType
}

// SumUpBlocks gives a summary to each block that is ready for one.
func (s *Store) SumUpBlocks(ctx context.Context) error {
	for {
		start := time.Now()
		summary, err := Read(ctx, s, View.sumUpNextBlock)
		if err != nil || summary.types == nil {
			return err
		}
		err = s.write(ctx, func(t *txn) error {
			insertBlocks.send(t, []blockTimes{summary.times}, nil)
			insertBlockTypes.send(t, summary.types, nil)
			return nil
		})
		if err != nil {
			return err
		}
		Yield(ctx, start)
	}
}

// summedUpTo returns the first id that is in no summary.
func (v View) summedUpTo() (id int64, err error) {
	_, err = Get(v.tx, `SELECT (coalesce(max(block), -1) + 1) * ? FROM blocks`, []any{blockSize}, &id)
	return id, err
}

// sumUpNextBlock returns a summary without types if no block is ready.
func (v View) sumUpNextBlock() (s blockSummary, err error) {
	const firstFrom = `SELECT id, received_at FROM events WHERE id >= ? ORDER BY id LIMIT 1`
	var id int64
	var at time.Time
	if id, err = v.summedUpTo(); err != nil {
		return s, err
	}
	if found, err := Get(v.tx, firstFrom, []any{id}, &id, Time(&at)); err != nil || !found {
		return s, err
	}
	block := id / blockSize
	end := (block + 1) * blockSize
	found, err := Get(v.tx, firstFrom, []any{end}, &id, Time(&at))
	if err != nil || !found || v.Now().Sub(at) < blockSettles {
		return s, err
	}

	const inBlock = ` FROM events WHERE id >= ? AND id < ?`
	bounds := []any{end - blockSize, end}
	s.times.Block = block
	_, err = Get(v.tx, `SELECT min(received_at), max(received_at)`+inBlock, bounds,
		Time(&s.times.First), Time(&s.times.Last))
	if err != nil {
		return s, err
	}
	s.types, err = Select(v.tx, `SELECT DISTINCT source, type`+inBlock, bounds, func(t *blockType) []any {
		t.Block = block
		return []any{&t.Source, &t.Type}
	})
	return s, err
}

// spansOfBlocks returns what is left of span without the blocks that hold nothing for s, newest first.
func (v View) spansOfBlocks(s Search, span Span) ([]Span, error) {
	summedUpTo, err := v.summedUpTo()
	if err != nil || summedUpTo <= span.From {
		return []Span{span}, err
	}
	until := cmp.Or(s.Until, time.UnixMicro(math.MaxInt64))
	blocks, err := SelectColumn[int64](v.tx, `SELECT block FROM blocks b WHERE last_at >= ? AND first_at <= ?
		AND EXISTS (SELECT 1 FROM block_types t WHERE t.block = b.block AND ? IN ('', t.source) AND ? IN ('', t.type))
		ORDER BY block DESC`,
		s.Since.UnixMicro(), until.UnixMicro(), SourceName(safetext.Storable(s.Source)), safetext.Storable(s.Type))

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
	add(summedUpTo, span.Before)
	for _, block := range blocks {
		add(block*blockSize, (block+1)*blockSize)
	}
	return spans, err
}
