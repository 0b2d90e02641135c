package store

import (
	"context"
	"errors"
)

// A Handle is a Store as programs outside this module hold it. It shows them
// nothing but Close, which leaves the store's verbs free to change.
type Handle struct{ store *Store }

// Close finishes the writes in hand and releases the database.
func (h *Handle) Close() error { return h.store.Close() }

// OpenHandle returns the handle of a store on db, whose schema must be up to date. It closes db if it fails.
func OpenHandle(ctx context.Context, db DB) (*Handle, error) {
	s := New(db)
	if err := s.LoadAliases(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return Wrap(s), nil
}

// Wrap returns the handle of s.
func Wrap(s *Store) *Handle { return &Handle{store: s} }

// Unwrap returns the store behind h.
func Unwrap(h *Handle) *Store { return h.store }

// DriverOf returns the database under s. It is for the driver that made s, and
// for tests that need to reach behind the verbs.
func DriverOf(s *Store) DB { return s.db }
