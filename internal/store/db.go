package store

import (
	"context"
	"time"
)

// A DB is what a database driver gives the store.
type DB interface {
	// Write calls fn in a transaction, and commits it unless fn fails. When it returns
	// nil, the changes are on disk. It may call fn again after a rollback.
	Write(ctx context.Context, fn func(Tx) error) error
	// Read calls fn in a read-only transaction, which blocks no write.
	Read(ctx context.Context, fn func(Tx) error) error
	// OneWriter reports whether only one transaction can write at a time.
	OneWriter() bool
	// FindDamage reads the whole database, and describes what is wrong with it.
	FindDamage(ctx context.Context) ([]string, error)
	// RebuildKeyIndex rebuilds the index of keys from the events.
	RebuildKeyIndex(ctx context.Context) error
	// Close releases the database.
	Close() error
}

// A Tx is one transaction.
//
// Statements are written once, in the SQL that SQLite and PostgreSQL share, with ? for each
// argument. Tables are joined in the order in which they should be read. A query may end
// in a FOR UPDATE clause.
//
// The methods whose names start with Send, and the locks, may be buffered to save a round
// trip. They run, and their callbacks are called, no later than the next Exec, Query, Flush
// or commit. An error of theirs is returned from that call.
type Tx interface {
	Keys
	Dialect

	// Now is the database's time at the start of the transaction. Reading it may take a
	// round trip, so a statement that should be in the first round trip uses :clock instead.
	Now() time.Time
	// Exec runs a statement, and returns the number of rows that it changed.
	Exec(query string, args ...any) (int64, error)
	// Query calls each for every row. Each must not use the transaction.
	Query(query string, args []any, each func(Row) error) error
	// Send runs b once for each row of arguments. If each is not nil, it is called with the
	// index of every such row that an update changes, and with every result of a lookup.
	Send(b *Bulk, rows [][]any, each func(index int, result Row) error)
	// SendQuery is like Query, for a statement without arguments.
	SendQuery(query string, each func(Row) error)
	// Flush waits for everything that has been buffered.
	Flush() error
}

// A Row is one row of a query's result.
type Row interface{ Scan(dest ...any) error }

// Keys is how a database keeps keys unique. No other statement adds an event, or looks one up by its key.
type Keys interface {
	// AddEvents adds each row whose key is new. For each row it returns the event that now
	// has the key. Of several rows with the same source and key, only the first can be new.
	AddEvents(rows []EventRow) ([]Added, error)
	// Find returns the events, of any source, that have one of the keys. It uses the same index as AddEvents.
	Find(keys ...string) ([]Ref, error)
	// FindForWrite is a quicker Find, for a transaction that writes.
	FindForWrite(names []Name) (map[Name]int64, error)
	// Adopt updates the index and the next id after a copy has inserted events with their own ids.
	Adopt() error
}

// An EventRow is a new row of the table events. The database adds its id and its times.
type EventRow struct {
	Name
	Type       string
	Origin     Origin
	Labels     string
	Deliveries int64
}

// Added says which event has a key, and whether it was added just now.
type Added struct {
	ID  int64
	New bool
}

// Dialect is the part of a [Tx] that each database does in its own way.
type Dialect interface {
	// Queues returns each queue that has waiting or leased runs, with the time when its
	// first run is due. Its cost does not grow with the length of the queues.
	Queues() (map[Queue]time.Time, error)
	// StateIn returns an SQL condition that column holds one of the states. It is
	// written so that the database uses its index of the runs that are not done.
	StateIn(column string, states ...State) string
	// Lock keeps other transactions from locking any of the names until this one ends.
	Lock(names []string)
	// LockJobs is like Lock, for the ids of jobs. Shared locks do not exclude each other.
	// A transaction calls it once, before it locks anything else.
	LockJobs(names []string, shared bool)
	// SendIn runs a query that ends in the name of a text column, for the rows in which
	// that column holds one of the values.
	SendIn(query string, values []string, each func(Row) error)
	// WriteProblem says why the database would refuse writes, or returns "".
	WriteProblem() (string, error)
}

// A Broadcaster is a DB that can tell other nodes about new work sooner than their
// next poll. A broadcast is only a hint, and may be lost.
type Broadcaster interface {
	// Broadcast does not block.
	Broadcast()
	// Listen calls heard after other nodes' broadcasts, until ctx ends.
	Listen(ctx context.Context, heard func())
}
