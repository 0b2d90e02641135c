package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce/internal/store"
)

// FindDamage implements store.DB. It has the database read every value of every table.
func (d *db) FindDamage(ctx context.Context) (damage []string, err error) {
	for _, table := range store.Tables {
		err := d.Read(ctx, func(tx store.Tx) error {
			_, err := tx.Exec(`SELECT sum(octet_length(t::text)) FROM ` + table.Table + ` t`)
			return err
		})
		if errors.Is(err, store.ErrBadData) {
			damage = append(damage, "table "+table.Table+": "+err.Error())
		} else if err != nil {
			return nil, err
		}
	}
	return damage, nil
}

// RebuildKeyIndex implements store.DB. It holds up no write, and fails while a key has two events.
func (d *db) RebuildKeyIndex(ctx context.Context) error {
	conn, release, err := d.connections.acquireLowPriority(ctx)
	if err != nil {
		return classify(err)
	}
	defer release()
	// These statements cannot be in a transaction, so they name the schema.
	exec := func(statement string) error {
		_, err := conn.Exec(ctx, statement, pgx.QueryExecModeSimpleProtocol)
		return classify(err)
	}
	reindexErr := exec(`REINDEX TABLE CONCURRENTLY hookonce.events`)

	// A rebuild that fails leaves invalid indexes behind, which every write might have to keep up.
	rows, _ := conn.Query(ctx, `SELECT indexrelid::regclass::text FROM pg_index
		WHERE indrelid = 'hookonce.events'::regclass AND NOT indisvalid
		AND indexrelid::regclass::text ~ '_cc(new|old)[0-9]*$'`, pgx.QueryExecModeSimpleProtocol)
	leftovers, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, index := range leftovers {
		err = errors.Join(err, exec(`DROP INDEX CONCURRENTLY `+index))
	}
	return errors.Join(reindexErr, err)
}
