package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// export copies a store that has no file of its own, such as one in PostgreSQL, into an empty file.
func export(ctx context.Context, source *store.Store, file string) error {
	// The file gets its name only once it is whole and synced, so it needs no journal.
	p, err := newPool(file, 1, "mode=rw&_pragma=journal_mode(OFF)&_pragma=synchronous(OFF)")
	if err != nil {
		return err
	}
	defer p.close() //nolint:errcheck // All is written by the commit.
	return p.transact(ctx, beginRead, func(target store.Tx) error {
		if err := upkeep.Export(ctx, source, target, createTables); err != nil {
			return err
		}
		return target.Adopt()
	})
}

// createTables gives an empty file the given format, and returns the tables that a copy has to fill.
func createTables(tx store.Tx, format int) ([]*store.Bulk, error) {
	_, scripts, err := readFormat(tx)
	if err != nil {
		return nil, err
	}
	stamp := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, format)
	if _, err := tx.Exec(strings.Join(append(scripts[:format], stamp), ";\n")); err != nil {
		return nil, err
	}

	// The file is asked, since store.Tables knows only the latest format.
	names, err := store.SelectColumn[string](tx, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	if err != nil {
		return nil, err
	}
	var tables []*store.Bulk
	for _, name := range names {
		if slices.Contains(ownTables, name) {
			continue
		}
		columns, err := store.Select(tx, `SELECT name FROM pragma_table_info(?)`, []any{name},
			func(c *store.Column) []any { return []any{&c.Name} })
		if err != nil {
			return nil, err
		}
		tables = append(tables, &store.Bulk{Kind: store.Insert, Table: name, Columns: columns})
	}
	return tables, nil
}

// ownTables are filled by this driver and its migrations, and never copied. The last is of format 2.
var ownTables = []string{"key_index", "key_shards", "compatibility"}
