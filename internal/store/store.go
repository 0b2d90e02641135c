// Package store keeps events and their runs, and makes the promises about them.
//
// It owns every statement that SQLite and PostgreSQL share. A driver supplies
// transactions ([DB]), and what happens inside them is decided here. Callers use
// verbs: the methods of [Store] change things, and those of [View] read them.
// Every change to a run is in transition.go.
package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/store/batch"
)

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	db       DB
	writers  writers
	watchers watchers
	waiters  *waiters
	expects  *batch.Writer[*expecting]

	lastCluster atomic.Pointer[cluster] // As the latest transaction saw it.
	acceptFault atomic.Pointer[fault]   // Nil if the latest events were stored.
	onCommit    hooks[func(time.Duration)]
	ownNames    ownNames
	aliases     atomic.Pointer[rename.Aliases]
	ownFlows    atomic.Pointer[ownFlows]
}

// New returns a store on db, whose schema must be up to date.
func New(db DB) *Store {
	s := &Store{db: db, waiters: newWaiters()}
	s.lastCluster.Store(new(cluster))
	s.ownFlows.Store(new(ownFlows))
	s.aliases.Store(new(rename.Aliases))
	s.ownNames.sources = map[string][]string{}
	s.startWriters()
	s.expects = batch.NewWriter(maxWrites, s.commitExpectations)
	return s
}

// Close finishes the writes in hand and releases the database.
func (s *Store) Close() error {
	s.StopWaits()
	s.expects.Close()
	s.writers.close()
	return s.db.Close()
}

// OnCommit has fn told how long each shared commit takes.
func (s *Store) OnCommit(fn func(time.Duration)) { s.onCommit.add(fn) }

// hooks holds the functions that the inboxes on a store have registered.
type hooks[F any] struct {
	mu   sync.Mutex
	list []F
}

func (h *hooks[F]) add(fn F) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.list = append(h.list, fn)
}

func (h *hooks[F]) all() []F {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.list
}

// A txn is a write transaction, with what the store knows about it.
type txn struct {
	Tx
	writesAlone bool     // No other transaction can write until it ends.
	nodes       []string // Their announcements.
	ownFlows    *ownFlows
	aliases     *rename.Aliases
	seen        *cluster // Made of nodes and ownFlows, once it is asked for.
	lastCluster *atomic.Pointer[cluster]

	woken   map[Queue]struct{} // The queues in which it has made a run due.
	arrived []Ref              // The events that it has accepted, under each name that they are waited for by.
	ended   []int64            // The events of which it has ended a run.
}

// transact commits what fn does, and then wakes whoever waits for that.
func (s *Store) transact(ctx context.Context, fn func(*txn) error) error {
	var t *txn
	err := s.db.Write(ctx, func(tx Tx) error {
		t = s.begin(tx)
		return fn(t)
	})
	if err == nil {
		s.notify(t)
	}
	return err
}

// begin asks for what every write depends on: whether this version may still use
// the store, and which nodes are running. The answers come in the first round trip.
func (s *Store) begin(tx Tx) *txn {
	aliases := s.aliases.Load()
	t := &txn{
		Tx:          withAliases(tx, aliases),
		aliases:     aliases,
		writesAlone: s.db.OneWriter(),
		ownFlows:    s.ownFlows.Load(),
		lastCluster: &s.lastCluster,
		woken:       map[Queue]struct{}{},
	}
	t.sendForNodes()
	return t
}

// write runs fn in a transaction of its own. If that meets another session's
// lock it starts again, so fn may be called more than once.
func (s *Store) write(ctx context.Context, fn func(*txn) error) error {
	return untilUnlocked(ctx, func() error { return s.transact(ctx, fn) })
}

// lockPatience is how long a write goes on trying to get past a lock.
const lockPatience = 7 * time.Second

// untilUnlocked calls try again for as long as it returns [ErrLocked], within reason.
func untilUnlocked(ctx context.Context, try func() error) error {
	start := time.Now()
	var lockErr error
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := try()
		if err != nil && lockErr != nil && ctx.Err() != nil {
			return lockErr // The time went on the lock, so the store as a whole is not to blame.
		}
		if !errors.Is(err, ErrLocked) || time.Since(start) > lockPatience {
			return err
		}
		lockErr = err
		if !sleep(ctx, pause) {
			return err
		}
	}
}

// Yield stands back after a write that began at start, for as long as it took.
// SQLite has one writer, and upkeep that wrote without a break would leave
// deliveries only a short commit between two long ones.
func Yield(ctx context.Context, start time.Time) {
	sleep(ctx, min(max(time.Since(start), 5*time.Millisecond), time.Second))
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
