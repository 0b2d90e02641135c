package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/timing"
)

// ErrCopied is returned by [Copy] when an earlier call has done its work.
var ErrCopied = errors.New("the destination already holds this store")

// Copy copies everything from one store to another, which must hold nothing that a user stored.
// It returns the number of events. No server may be running on either.
//
// It is one transaction: after an interruption the destination is still empty, so
// no server can ever start on half of the keys. Progress is told how many rows are
// done, of how many.
func Copy(ctx context.Context, from, to *store.Store, progress func(done, total int64)) (events int64, err error) {
	err = store.DriverOf(from).Read(ctx, func(source store.Tx) error {
		inSource, err := takeCensus(source, "source")
		if err != nil {
			return err
		}
		events = inSource.rows["events"]
		// The driver's own transactions are used, so that sources keep the names that they are stored under.
		return store.DriverOf(to).Write(ctx, func(target store.Tx) error {
			if err := checkEmpty(target, inSource); err != nil {
				return err
			}
			c := copier{source: source, target: target, total: inSource.allRows(), progress: progress}
			if err := c.copyTables(ctx, store.Tables); err != nil {
				return err
			}
			return target.Adopt()
		})
	})
	return events, err
}

// bookkeeping names the tables that a server fills just by running. A copy may replace what they hold.
var bookkeeping = []string{
	"nodes", "polls", "settings", "tallies", "step_tallies", "rejections", "secret_uses", "spent_tickets", "changes",
	"audit",
	"destinations",
}

func checkEmpty(target store.Tx, source census) error {
	inTarget, err := takeCensus(target, "destination")
	if err != nil {
		return err
	}
	for _, table := range store.Tables {
		rows := inTarget.rows[table.Table]
		if rows == 0 || slices.Contains(bookkeeping, table.Table) {
			continue
		}
		if inTarget.rows["events"] > 0 && inTarget.equal(source) {
			return ErrCopied
		}
		return fmt.Errorf("the destination already holds %s (%d), and stores cannot be merged; copy into an empty one",
			table.Table, rows)
	}
	return nil
}

// WriteBackup writes a backup of a store to a new file. That is an SQLite file whatever the store is, so
// the SQLite driver sets this when it is imported. A program that has only PostgreSQL need not hold it.
var WriteBackup func(ctx context.Context, s *store.Store, to string) error

// An Exporter is a DB whose store is backed up through [Export], as it has no file to copy.
type Exporter interface {
	// ReadFormat returns the store's format, which may be an older one.
	ReadFormat(store.Tx) (int, error)
}

// Export copies one snapshot of a store into target, while servers run on it. CreateTables
// gives target the store's format, and returns the tables of that format.
func Export(
	ctx context.Context, from *store.Store, target store.Tx, createTables func(store.Tx, int) ([]*store.Bulk, error),
) error {
	exporter, ok := store.DriverOf(from).(Exporter)
	if !ok {
		return errors.New("the store is an SQLite file; back it up by its path")
	}
	return store.DriverOf(from).Read(ctx, func(source store.Tx) error {
		format, err := exporter.ReadFormat(source)
		if err != nil {
			return err
		}
		tables, err := createTables(target, format)
		if err != nil {
			return err
		}
		c := copier{source: source, target: target, progress: func(_, _ int64) {}}
		return c.copyTables(ctx, tables)
	})
}

// A census is enough about a stopped store to tell it from any other, and from itself at another time.
type census struct {
	rows         map[string]int64 // By table.
	lastDelivery int64
	lastMove     int64
}

func (c census) equal(other census) bool {
	return maps.Equal(c.rows, other.rows) && c.lastDelivery == other.lastDelivery && c.lastMove == other.lastMove
}

func (c census) allRows() (total int64) {
	for _, rows := range c.rows {
		total += rows
	}
	return total
}

func takeCensus(tx store.Tx, role string) (census, error) {
	c := census{rows: map[string]int64{}}
	published, err := nodes.ReadPublished(store.View{Tx: tx})
	if err != nil {
		return c, err
	}
	if published.Live > 0 {
		return c, fmt.Errorf("a server is running on the %s; stop it first (one that was killed counts for %v more)",
			role, timing.NodeTimeout)
	}
	for _, table := range store.Tables {
		var rows int64
		if _, err := store.Get(tx, `SELECT count(*) FROM `+table.Table, nil, &rows); err != nil {
			return c, err
		}
		c.rows[table.Table] = rows
	}
	_, err = store.Get(tx, `SELECT (SELECT coalesce(max(last_delivery_at), 0) FROM events),
		(SELECT coalesce(max(since), 0) FROM runs)`, nil, &c.lastDelivery, &c.lastMove)
	return c, err
}

// A copier copies tables, with only a few rows in memory at a time.
type copier struct {
	source, target store.Tx
	done, total    int64
	progress       func(done, total int64)

	rows  [][]any
	bytes int
}

func (c *copier) copyTables(ctx context.Context, tables []*store.Bulk) error {
	for _, table := range tables {
		if err := c.copyTable(ctx, table); err != nil {
			return fmt.Errorf("copying %s: %w", table.Table, err)
		}
	}
	return nil
}

func (c *copier) copyTable(ctx context.Context, table *store.Bulk) error {
	const maxRows, maxBytes = 2000, 4 << 20
	if _, err := c.target.Exec(`DELETE FROM ` + table.Table); err != nil {
		return err
	}
	err := c.source.Query(`SELECT `+table.ColumnNames()+` FROM `+table.Table, nil, func(row store.Row) error {
		if err := c.take(row, len(table.Columns)); err != nil {
			return err
		}
		if len(c.rows) < maxRows && c.bytes < maxBytes {
			return nil
		}
		return c.flush(ctx, table)
	})
	if err != nil {
		return err
	}
	return c.flush(ctx, table)
}

func (c *copier) take(row store.Row, columns int) error {
	values := make([]any, columns)
	into := make([]any, columns)
	for i := range values {
		into[i] = &values[i]
	}
	if err := row.Scan(into...); err != nil {
		return err
	}
	for _, value := range values {
		switch value := value.(type) {
		case string:
			c.bytes += len(value)
		case []byte:
			c.bytes += len(value)
		}
	}
	c.rows = append(c.rows, values)
	return nil
}

func (c *copier) flush(ctx context.Context, table *store.Bulk) error {
	if len(c.rows) > 0 {
		c.target.Send(table, c.rows, nil)
	}
	err := c.target.Flush()
	c.done += int64(len(c.rows))
	c.progress(c.done, c.total)
	c.rows = nil
	c.bytes = 0
	return cmp.Or(err, ctx.Err())
}
