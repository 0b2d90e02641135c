package sqlite

import (
	"context"
	"errors"
	"fmt"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hookonce/hookonce/internal/store"
)

const (
	// busyTimeout is how long a write waits for another process's lock.
	busyTimeout = 3 * time.Second

	readers = 6

	// logSizeLimit is the journal_size_limit of writerOptions.
	logSizeLimit = 67108864

	// FULL syncs the WAL at every commit, and fullfsync makes macOS mean it.
	writerOptions = "mode=rw&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)" +
		"&_pragma=cache_size(-8192)&_pragma=wal_autocheckpoint(2000)&_pragma=journal_size_limit(67108864)"
	readerOptions = "mode=rw&_pragma=query_only(1)"
)

// A db is one connection that writes and a few that read.
type db struct {
	path           string
	writer, reader *pool
	turnstile      turnstile
}

func newDB(path string) (*db, error) {
	turnstile, err := newTurnstile(path)
	if err != nil {
		return nil, err
	}
	writer, err := newPool(path, 1, writerOptions)
	if err != nil {
		return nil, err
	}
	reader, err := newPool(path, readers, readerOptions)
	if err != nil {
		return nil, errors.Join(err, writer.close())
	}
	return &db{path: path, writer: writer, reader: reader, turnstile: turnstile}, nil
}

func (d *db) Write(ctx context.Context, fn func(store.Tx) error) error {
	return d.writer.transact(ctx, d.beginWrite, fn)
}

func (d *db) beginWrite(c *conn) error {
	err := d.turnstile.pass(func() error {
		_, err := c.Exec("BEGIN IMMEDIATE")
		return err
	})
	if code(err) == sqlite3.SQLITE_BUSY {
		return fmt.Errorf("another process has held the store's write lock for %v: %w", busyTimeout, err)
	}
	return err
}

func (d *db) Read(ctx context.Context, fn func(store.Tx) error) error {
	return d.reader.transact(ctx, beginRead, fn)
}

func beginRead(c *conn) error {
	_, err := c.Exec("BEGIN")
	return err
}

func (*db) OneWriter() bool { return true }

func (d *db) Close() error { return errors.Join(d.reader.close(), d.writer.close()) }
