package store

import (
	"context"
	"errors"
	"time"
)

// A DB is what a database driver gives the store.
type DB interface {
	// Write calls fn in a transaction and commits it unless fn fails. When it
	// returns nil, the changes are on disk. It may call fn again after a rollback.
	Write(ctx context.Context, fn func(Tx) error) error
	// Read calls fn in a read-only transaction, which holds up no write.
	Read(ctx context.Context, fn func(Tx) error) error
	// OneWriter reports whether only one transaction can write at a time.
	OneWriter() bool
	// FindDamage reads the database's files whole, and describes what is wrong with them.
	FindDamage(ctx context.Context) ([]string, error)
	// RebuildKeyIndex makes the index of keys anew from the events.
	RebuildKeyIndex(ctx context.Context) error
	// Close releases the database.
	Close() error
}

// A Tx is one transaction.
//
// Statements are written once, in the SQL that SQLite and PostgreSQL share, with
// ? for each argument. Tables are joined in the order in which they should be
// walked. A query may end in a FOR UPDATE clause.
type Tx interface {
	Native
	// Now is the database's time at the start of the transaction. To know it may take
	// a round trip, so a statement that should share the first one says :clock.
	Now() time.Time
	// Exec runs a statement and returns the number of rows that it changed.
	Exec(query string, args ...any) (int64, error)
	// Query calls each for every row. Each must not use the transaction.
	Query(query string, args []any, each func(Row) error) error
	// Send runs b for each row of arguments. If each is not nil, it is called with
	// the index of every row that an update changes, and with every result of a lookup.
	//
	// A driver may hold b back to save a round trip, but no longer than until the
	// next Exec, Query, Flush or commit. Any error is returned from that call.
	Send(b *Bulk, rows [][]any, each func(index int, result Row) error)
	// SendQuery is Query for a statement without arguments. It may be held back as Send is.
	SendQuery(query string, each func(Row) error)
	// Flush waits for all that has been sent.
	Flush() error
}

// A Row is one row of a query's result.
type Row interface{ Scan(dest ...any) error }

// Native is the part of a [Tx] that each database does in its own way.
type Native interface {
	Keys
	// Queues returns each queue that holds due or leased runs, with the time when
	// its first run is due. Its cost does not grow with the length of the queues.
	Queues() (map[Queue]time.Time, error)
	// StateIn returns a condition that column holds one of the states, spelt so
	// that the database uses its index of the runs that are not done.
	StateIn(column string, states ...State) string
	// Lock keeps other transactions from locking any of the names until this one
	// ends. It may be held back as Send is.
	Lock(names []string)
	// LockJobs is Lock for the names of jobs. Those who lock a job as shared do not
	// keep each other out. A transaction calls it once, before it locks anything else.
	LockJobs(names []string, shared bool)
	// SendIn runs a query that ends in the name of a text column, for the rows in which
	// that holds one of the values. It is one statement, and may be held back as Send is.
	SendIn(query string, values []string, each func(Row) error)
	// WriteProblem says why the database would refuse writes, or returns "".
	WriteProblem() (string, error)
}

// A Broadcaster is a DB that can tell other nodes about new work sooner than
// their next poll. It is a hint, and may be lost.
type Broadcaster interface {
	// Broadcast does not block.
	Broadcast()
	// Listen calls heard after other nodes' broadcasts, until ctx ends.
	Listen(ctx context.Context, heard func())
}

// A driver tells three kinds of fault apart. These two concern only the rows that
// a statement touched. Any other error is a fault of the whole store.
var (
	// ErrLocked means that another session holds a lock, and did not let go soon.
	ErrLocked = errors.New("another session of the database holds a lock")
	// ErrBadData means that a row is damaged, or that the database refuses it.
	ErrBadData = errors.New("bad data")
)

// IsStoreFault reports whether err would meet any write, as opposed to one that
// touches a certain row.
func IsStoreFault(err error) bool {
	return err != nil && !errors.Is(err, ErrLocked) && !errors.Is(err, ErrBadData) && !errors.Is(err, ErrLeaseLost)
}
