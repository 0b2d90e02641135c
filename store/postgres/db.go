package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hookonce/hookonce/internal/store"
)

// These read the database's clock, in microseconds.
const (
	startTime   = `(extract(epoch FROM transaction_timestamp()) * 1000000)::bigint`
	currentTime = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`
)

// Every setting is local to its transaction, since the next may get another session.
const (
	// settings is for every transaction. The timeout frees the locks of a node that
	// freezes in the middle of one.
	settings = `set_config('search_path', 'hookonce', true), set_config('jit', 'off', true),
		set_config('idle_in_transaction_session_timeout', '10s', true)`

	// durably may follow settings. It keeps a stricter setting, such as remote_apply.
	durably = `, CASE current_setting('synchronous_commit')
		WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

	// briefly keeps one locked row from holding up everyone who shares a commit.
	briefly = `, set_config('lock_timeout', '200ms', true)`

	// byIndex keeps the planner to the indexes that the statements were written for.
	// A queue grows and shrinks far faster than its statistics are renewed.
	byIndex = `, set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
		set_config('plan_cache_mode', 'force_generic_plan', true)`

	beginWrite = `BEGIN ISOLATION LEVEL READ COMMITTED`
	beginRead  = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`
)

type db struct {
	connections *connections
	ownsPool    bool
	// hasOwnSessions is false behind a pooler.
	hasOwnSessions bool

	id         string // Tells this node's broadcasts from others'.
	broadcasts chan struct{}
	stop       context.CancelFunc
	stopped    sync.WaitGroup
}

func newDB(pool *pgxpool.Pool, ownsPool bool) *db {
	ctx, stop := context.WithCancel(context.Background())
	d := &db{
		connections: newConnections(pool),
		ownsPool:    ownsPool,
		id:          rand.Text(),
		broadcasts:  make(chan struct{}, 1),
		stop:        stop,
	}
	d.stopped.Go(func() { d.broadcast(ctx) })
	return d
}

func (d *db) Write(ctx context.Context, fn func(store.Tx) error) error {
	write := func() error { return d.transact(ctx, beginWrite, settings+durably+briefly+byIndex, fn) }
	err := write()
	if sqlState(err) == readOnlyTransaction {
		// A session that began while the database was read-only stays so, and so do the others in the pool.
		d.connections.pool.Reset()
		return write()
	}
	for sqlState(err) == noSuchStatement { // The pool's owner has run DISCARD ALL, and they are prepared again.
		err = write()
	}
	return err
}

func (d *db) Read(ctx context.Context, fn func(store.Tx) error) error {
	if err := d.connections.lowPriority.take(ctx); err != nil {
		return err
	}
	defer d.connections.lowPriority.giveBack()
	return d.transact(ctx, beginRead, settings, fn)
}

func (*db) OneWriter() bool { return false }

func (d *db) Close() error {
	d.stop()
	d.stopped.Wait()
	if d.ownsPool {
		d.connections.pool.Close()
	}
	return nil
}

func (d *db) transact(ctx context.Context, begin, settings string, fn func(store.Tx) error) error {
	conn, release, err := d.connections.acquire(ctx)
	if err != nil {
		return classify(err)
	}
	defer release() // This closes a connection that is left inside a transaction.

	t := &transaction{ctx: ctx, conn: conn.Conn(), prepares: d.hasOwnSessions && begin == beginWrite}
	t.queue(begin, nil, nil)
	t.queueSettings(startTime, settings)
	err = fn(t)
	if err == nil {
		err = t.commit()
	}
	if err != nil && conn.Conn().PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, "ROLLBACK", pgx.QueryExecModeSimpleProtocol)
	}
	return err
}

// commit sends COMMIT in the same round trip as whatever has been held back.
func (t *transaction) commit() error {
	t.queue("COMMIT", nil, nil)
	if err := t.Flush(); err != nil {
		return err
	}
	if t.lastTag.String() != "COMMIT" {
		return errors.New("the database rolled the transaction back")
	}
	return nil
}

// ReadFormat implements upkeep.Exporter.
func (*db) ReadFormat(tx store.Tx) (format int, err error) {
	_, err = store.Get(tx, `SELECT version FROM format`, nil, &format)
	return format, err
}
