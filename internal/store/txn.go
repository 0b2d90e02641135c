package store

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/sleep"
)

// A View is a transaction in which rooms read. It knows renamed sources by their present names.
type View struct {
	Tx
	Aliases rename.Aliases
}

// Read returns what fn computes from one snapshot of the store. It blocks no write.
func Read[T any](ctx context.Context, s *Store, fn func(View) (T, error)) (T, error) {
	var answer T
	err := s.Read(ctx, func(v View) (err error) {
		answer, err = fn(v)
		return err
	})
	return answer, err
}

// Read calls fn with one snapshot of the store.
func (s *Store) Read(ctx context.Context, fn func(View) error) error {
	return s.db.Read(ctx, func(tx Tx) error { return fn(s.view(tx)) })
}

func (s *Store) view(tx Tx) View {
	aliases := *s.aliases.Load()
	return View{Tx: withAliases(tx, aliases), Aliases: aliases}
}

// A Txn is a transaction in which rooms write.
type Txn struct {
	View
	Store *Store
	// Notice is sent to the store's subscribers once the transaction has committed.
	Notice
}

// IsOnlyWriter reports whether no other transaction can write until this one ends.
func (t *Txn) IsOnlyWriter() bool { return t.Store.db.OneWriter() }

// Write runs fn in a transaction of its own. If that meets another session's lock it starts
// again, so fn may be called more than once. Frequent writes use an [Operation] instead.
func (s *Store) Write(ctx context.Context, fn func(*Txn) error) error {
	return RetryWhileLocked(ctx, func() error { return s.WriteOnce(ctx, fn) })
}

// WriteOnce is like [Store.Write], but returns [ErrLocked] instead of starting again.
func (s *Store) WriteOnce(ctx context.Context, fn func(*Txn) error) error {
	var t *Txn
	err := s.db.Write(ctx, func(tx Tx) error {
		t = s.Join(tx)
		return fn(t)
	})
	if err == nil {
		t.Notify()
	}
	return err
}

// Join returns a Txn inside a transaction of the caller's, who calls [Txn.Notify] once that has committed.
func (s *Store) Join(tx Tx) *Txn { return &Txn{View: s.view(tx), Store: s} }

// lockTimeout is how long a write goes on trying to get past a lock.
const lockTimeout = 7 * time.Second

// RetryWhileLocked calls try again for as long as it returns [ErrLocked], up to a few seconds.
func RetryWhileLocked(ctx context.Context, try func() error) error {
	start := time.Now()
	var lockErr error
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := try()
		if err != nil && lockErr != nil && ctx.Err() != nil {
			return lockErr // The time was spent on the lock, so this is no fault of the whole store.
		}
		if !errors.Is(err, ErrLocked) || time.Since(start) > lockTimeout {
			return err
		}
		lockErr = err
		if !sleep.For(ctx, pause) {
			return err
		}
	}
}

// Yield pauses after a write that began at start, for as long as that write took. SQLite
// has one writer, and background work that wrote without a pause would delay every delivery.
func Yield(ctx context.Context, start time.Time) {
	sleep.For(ctx, min(max(time.Since(start), 5*time.Millisecond), time.Second))
}
