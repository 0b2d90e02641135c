package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
)

//go:embed migrations
var migrations embed.FS

// migrationLock is the advisory lock under which one node migrates while the others wait.
const migrationLock = 0x486f6f6b6f6e6365 // "Hookonce"

// migrateWithin is how long a migration goes on trying to get its locks.
const migrateWithin = 2 * time.Minute

func migrate(ctx context.Context, d *db, mayBeNew bool) error {
	start := time.Now()
	var state schemaState
	if err := d.Read(ctx, state.read); err != nil || len(state.pending) == 0 {
		return err
	}
	if state.format == 0 && !mayBeNew {
		return fmt.Errorf("%w in database %q", store.ErrNoStore, state.database)
	}
	if store.KeepsFormat(ctx) {
		return nil
	}
	// To change a table takes a lock that everyone else queues behind. So a migration
	// does not wait long for it, and running nodes get their turn between its tries.
	for {
		err := d.Write(ctx, func(tx store.Tx) error { return upgrade(tx.(*transaction)) })
		if !errors.Is(err, store.ErrLocked) {
			return err
		}
		if time.Since(start) > migrateWithin || !sleep.For(ctx, 300*time.Millisecond) {
			return fmt.Errorf("a long transaction keeps the store from being upgraded; end it, and start again: %w", err)
		}
	}
}

func upgrade(t *transaction) error {
	if _, err := t.Exec(`SELECT pg_advisory_xact_lock(?)`, migrationLock); err != nil {
		return err
	}
	var state schemaState
	if err := state.read(t); err != nil || len(state.pending) == 0 { // Another node may have been first.
		return err
	}
	if err := nodes.CheckMayMigrate(t, state.format); err != nil {
		return err
	}
	var scripts []string
	if !state.exists { // IF NOT EXISTS would demand the right to create one either way.
		scripts = append(scripts, `CREATE SCHEMA hookonce`)
	}
	if state.format == 0 {
		scripts = append(scripts, `CREATE TABLE format (version bigint NOT NULL); INSERT INTO format VALUES (0)`)
	}
	scripts = append(scripts, state.pending...)
	scripts = append(scripts, fmt.Sprintf(`UPDATE format SET version = %d`, store.Format))
	if _, err := t.conn.Exec(t.ctx, strings.Join(scripts, ";\n"), pgx.QueryExecModeSimpleProtocol); err != nil {
		return fmt.Errorf("preparing the schema hookonce in database %q: %w", state.database, classify(err))
	}
	return nil
}

type schemaState struct {
	database string
	exists   bool
	format   int
	pending  []string
}

func (s *schemaState) read(tx store.Tx) (err error) {
	var encoding string
	var tables, formatTables int
	_, err = store.Get(tx, `SELECT current_database()::text, current_setting('server_encoding'),
			count(n.oid) > 0, count(c.oid), count(*) FILTER (WHERE c.relname = 'format')
		FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname = 'hookonce'`,
		nil, &s.database, &encoding, &s.exists, &tables, &formatTables)
	switch {
	case err != nil:
		return err
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("database %q has the encoding %s, which cannot hold every key; use one with UTF8",
			s.database, encoding)
	case formatTables > 0:
		if _, err := store.Get(tx, `SELECT version FROM hookonce.format`, nil, &s.format); err != nil {
			return err
		}
	case tables > 0:
		return errors.New("the schema hookonce holds tables that are not a Hookonce store; they were left unchanged")
	}
	s.pending, err = store.Pending(migrations, s.format)
	return err
}
