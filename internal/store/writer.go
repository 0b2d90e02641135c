package store

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store/batch"
)

const (
	// commitTimeout gives up on a database that has stopped answering.
	commitTimeout = 10 * time.Second

	// maxWrites bounds a commit, and with it the wait of those who just missed one.
	maxWrites = 1024
	// maxLeases bounds the steps that get their runs at one moment, where leases have a writer to themselves.
	// If hundreds started together, deliveries would wait behind them for the CPU.
	maxLeases = 16
)

// writers put whatever is waiting into one commit each.
//
// Where the database has one writer, so has the store, and everything shares its
// syncs. Otherwise each kind of write has its own, so that none waits for another
// kind's round trips, and writes that have met a lock are set aside.
type writers struct {
	accepts   *batch.Writer[*write]
	renewals  *batch.Writer[*write]
	leases    *batch.Writer[*write]
	results   *batch.Writer[*write]
	contended *batch.Writer[*write]
}

// A write is one caller's share of a commit. One of its fields is set, and holds
// both the request and room for the answer.
type write struct {
	offers  []*offer
	finish  *finishing
	renewal *renewal
	inquiry *inquiry
	lease   *leasing
	change  *changeStep
}

func (s *Store) startWriters() {
	// A batch that fails for bad data is halved until the bad write is alone.
	shared := func() *batch.Writer[*write] { return s.newWriter(maxWrites, ErrBadData) }
	if s.db.OneWriter() {
		only := shared()
		s.writers = writers{accepts: only, renewals: only, leases: only, results: only, contended: only}
		return
	}
	s.writers = writers{
		accepts:   shared(),
		renewals:  shared(),
		leases:    s.newWriter(maxLeases, ErrBadData),
		results:   shared(),
		contended: s.newWriter(maxWrites, ErrBadData, ErrLocked),
	}
}

// newWriter starts a writer that halves a batch which fails with one of itemErrors.
func (s *Store) newWriter(limit int, itemErrors ...error) *batch.Writer[*write] {
	return batch.NewWriter(limit, func(writes []*write) error {
		err := s.commit(writes)
		for _, itemError := range itemErrors {
			if errors.Is(err, itemError) {
				return batch.ItemError{Err: err}
			}
		}
		return err
	})
}

func (w writers) close() {
	for _, writer := range []*batch.Writer[*write]{w.accepts, w.renewals, w.leases, w.results, w.contended} {
		writer.Close()
	}
}

// submit returns once w is committed. If its batch meets a lock, w tries again
// among the contended writes, where waiting holds up no one else.
func (s *Store) submit(ctx context.Context, to *batch.Writer[*write], w *write) error {
	err := to.Do(ctx, w)
	if !errors.Is(err, ErrLocked) {
		return err
	}
	return untilUnlocked(ctx, func() error { return s.writers.contended.Do(ctx, w) })
}

func (s *Store) commit(writes []*write) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	start := time.Now()
	defer func() {
		for _, report := range s.onCommit.all() {
			report(time.Since(start))
		}
	}()
	return s.transact(ctx, func(t *txn) error {
		// Leases come last: they find the work that this commit adds, and never
		// take a run whose result or renewal is in it.
		for _, apply := range []func(*txn, []*write) error{acceptAll, finishAll, changeAll, renewAll, inquireAll, leaseAll} {
			if err := apply(t, writes); err != nil {
				return err
			}
		}
		return nil
	})
}

// requests returns the part of each write that part picks, where it has one.
func requests[R any](writes []*write, part func(*write) *R) []*R {
	var all []*R
	for _, w := range writes {
		if request := part(w); request != nil {
			all = append(all, request)
		}
	}
	return all
}
