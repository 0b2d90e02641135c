// Package store is the part of the store that all its other packages share: transactions, shared
// commits, and statements that run on both SQLite and PostgreSQL.
//
// A driver supplies a [DB]. What happens inside its transactions is decided by the packages
// below this one, which are called rooms. Each room has one job, and its package comment
// names the tables that it may write. Any room may read any table.
//
// A room's function that takes a [View] reads, and one that takes a [Txn] is part of its
// caller's commit. One that takes a [Store] has committed by the time it returns.
//
// Tables written: settings.
package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/rename"
)

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	db      DB
	writers writers
	closed  chan struct{}
	closing sync.Once

	aliases     atomic.Pointer[rename.Aliases]
	acceptFault atomic.Pointer[fault] // Nil if the latest events were stored.
	subscribers listeners[*Notice]
	commitTimes listeners[time.Duration]
	locals      sync.Map // See [Local].
}

// New returns a store on db, whose schema must be up to date.
func New(db DB) *Store {
	s := &Store{db: db, closed: make(chan struct{})}
	s.aliases.Store(new(rename.Aliases))
	s.startWriters()
	return s
}

// Close finishes the writes that are queued, and releases the database.
func (s *Store) Close() error {
	s.closing.Do(func() { close(s.closed) })
	s.writers.close()
	return s.db.Close()
}

// Closed returns a channel that [Store.Close] closes.
func (s *Store) Closed() <-chan struct{} { return s.closed }

// DriverOf returns the database under s, for what only a driver can do.
func DriverOf(s *Store) DB { return s.db }

// Local returns the one T that belongs to s, which starts as a zero value.
// A room keeps there what it remembers of a store between transactions.
func Local[T any](s *Store) *T {
	key := (*T)(nil)
	value, found := s.locals.Load(key)
	if !found {
		value, _ = s.locals.LoadOrStore(key, new(T))
	}
	return value.(*T)
}

// A Handle is a Store as programs outside this module hold it. It has no method
// but Close, so that everything else is free to change.
type Handle struct{ store *Store }

// Open returns the handle of a store on db, whose schema must be up to date. It closes db if it fails.
func Open(ctx context.Context, db DB) (*Handle, error) {
	s := New(db)
	if err := s.LoadAliases(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return Wrap(s), nil
}

// Close finishes the writes that are queued, and releases the database.
func (h *Handle) Close() error { return h.store.Close() }

// Wrap returns the handle of s.
func Wrap(s *Store) *Handle { return &Handle{store: s} }

// Unwrap returns the store behind h.
func Unwrap(h *Handle) *Store { return h.store }
