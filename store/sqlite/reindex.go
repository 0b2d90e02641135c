package sqlite

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

const (
	// reindexChunk is how many keys are sorted in memory, so that those of one commit share pages.
	reindexChunk = 1 << 20
	// reindexBatch is how many are written in one commit.
	reindexBatch = 5000

	newIndexPrefix = "key_index_new_"
)

type indexEntry struct {
	hash  int32
	event int64
}

// RebuildKeyIndex implements store.DB. It fills a new index in short transactions while the
// old one stays in use, and swaps the two in the last.
func (d *db) RebuildKeyIndex(ctx context.Context) error {
	// With a name of its own, a rebuild fails if another has replaced it, and swaps in nothing.
	index := newIndexPrefix + rand.Text()
	if err := d.Write(ctx, func(tx store.Tx) error { return createIndex(tx, index) }); err != nil {
		return err
	}
	for last := int64(0); ; {
		var entries []indexEntry
		err := d.Read(ctx, func(tx store.Tx) (err error) {
			entries, err = entriesAfter(tx, last)
			return err
		})
		if err != nil {
			return err
		}
		if len(entries) < reindexBatch {
			return d.Write(ctx, func(tx store.Tx) error { return swapIndex(tx, index, last) })
		}
		last = entries[len(entries)-1].event
		slices.SortFunc(entries, func(a, b indexEntry) int { return cmp.Compare(a.hash, b.hash) })
		for batch := range slices.Chunk(entries, reindexBatch) {
			start := time.Now()
			if err := d.Write(ctx, func(tx store.Tx) error { return insertEntries(tx, index, batch) }); err != nil {
				return err
			}
			store.Yield(ctx, start)
		}
	}
}

// createIndex also drops what an interrupted rebuild has left.
func createIndex(tx store.Tx, index string) error {
	leftovers, err := store.SelectColumn[string](tx,
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB ?`, newIndexPrefix+"*")
	if err != nil {
		return err
	}
	for _, name := range leftovers {
		if _, err := tx.Exec(`DROP TABLE ` + name); err != nil {
			return err
		}
	}
	_, err = tx.Exec(`CREATE TABLE ` + index + ` (
		hash INTEGER NOT NULL, event_id INTEGER NOT NULL, PRIMARY KEY (hash, event_id)) STRICT, WITHOUT ROWID`)
	return err
}

// entriesAfter returns the entries of the next chunk of events, in their order.
func entriesAfter(tx store.Tx, last int64) (entries []indexEntry, err error) {
	const query = `SELECT id, key FROM events WHERE id > ? ORDER BY id LIMIT ?`
	err = tx.Query(query, []any{last, reindexChunk}, func(row store.Row) error {
		var id int64
		var key string
		err := row.Scan(&id, &key)
		entries = append(entries, indexEntry{hash: hashOf(key), event: id})
		return err
	})
	return entries, err
}

func insertEntries(tx store.Tx, index string, entries []indexEntry) error {
	insert := `INSERT INTO ` + index + ` (hash, event_id) VALUES (?, ?)`
	for _, entry := range entries {
		if _, err := tx.Exec(insert, int64(entry.hash), entry.event); err != nil {
			return err
		}
	}
	return nil
}

// swapIndex adds the events after last, and puts the new index in the old one's place. It leaves
// no key out of the index, so what other processes hold in memory is still enough for them.
func swapIndex(tx store.Tx, index string, last int64) error {
	for {
		entries, err := entriesAfter(tx, last)
		if err != nil {
			return err
		}
		if len(entries) == 0 {
			break
		}
		if err := insertEntries(tx, index, entries); err != nil {
			return err
		}
		last = entries[len(entries)-1].event
	}
	if _, err := tx.Exec(`DROP TABLE key_index; ALTER TABLE ` + index + ` RENAME TO key_index`); err != nil {
		return err
	}
	_, err := tx.Exec(`UPDATE key_shards SET mark = ?`, last)
	return err
}
