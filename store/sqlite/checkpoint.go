package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
)

// readerPatience is how long a checkpoint is tried again while a reader is in its way.
const readerPatience = 3 * time.Second

var errLongReader = fmt.Errorf("%w: a long read keeps its write-ahead log from being emptied", store.ErrBusy)

// EmptyLog implements upkeep.Scrubber.
func (d *db) EmptyLog(ctx context.Context) error { return d.awaitReaders(ctx, d.truncateLog) }

// A logTask reports false if a reader has kept it from finishing.
type logTask func(ctx context.Context, file *sql.DB) (isDone bool, err error)

// awaitReaders repeats a task until it is done, on a connection of its own.
func (d *db) awaitReaders(ctx context.Context, task logTask) error {
	return withFile(d.path, writerOptions, func(file *sql.DB) error {
		for start := time.Now(); time.Since(start) < readerPatience; {
			if isDone, err := task(ctx, file); err != nil || isDone {
				return err
			}
			if !sleep.For(ctx, 100*time.Millisecond) {
				return ctx.Err()
			}
		}
		return errLongReader
	})
}

// checkpoint copies the log to the file. It holds up no write.
func checkpoint(ctx context.Context, file *sql.DB) (isDone bool, err error) {
	var isBusy bool
	var frames, copied int
	err = file.QueryRowContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`).Scan(&isBusy, &frames, &copied)
	return !isBusy && copied == frames, err
}

// truncateLog keeps writers out while it copies the log and waits for readers. So it
// first copies what it can without the lock, and then waits only for a moment.
func (d *db) truncateLog(ctx context.Context, file *sql.DB) (isDone bool, err error) {
	if isDone, err := checkpoint(ctx, file); err != nil || !isDone {
		return false, err
	}
	var isBusy bool
	err = d.turnstile.pass(func() error {
		result := file.QueryRowContext(ctx, `PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)`)
		return result.Scan(&isBusy, new(int), new(int))
	})
	return !isBusy, err
}
