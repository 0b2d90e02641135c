package store

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store/batch"
)

const (
	// CommitTimeout is when a commit gives up on a database that has stopped answering.
	CommitTimeout = 10 * time.Second

	// maxWrites bounds the size of a commit, and with it the wait of a write that just missed one.
	maxWrites = 1024
	// maxLeases bounds the steps that get their runs in one commit, where leases have a writer
	// of their own. If hundreds started together, deliveries would wait behind them for the CPU.
	maxLeases = 16
)

// A Kind is a kind of frequent write. The writes that share a commit are applied in this order.
type Kind int

// The kinds. Leases come after the others, so that they find the work which the same commit
// adds, and never take a run whose result or renewal is in it.
const (
	Accepts Kind = iota
	Files
	Results
	Changes
	Renewals
	LeaseChecks
	Leases
	// Expectations never share a commit with another kind, so that deliveries do not wait for their locks.
	Expectations
	kinds
)

// An Operation is a frequent write whose concurrent requests share one commit, and so one sync.
// A request holds both what is asked and the result. Each kind has one operation.
type Operation[Request any] struct {
	Kind Kind
	// Apply does all the requests of one commit. It may be called again after a rollback.
	Apply func(*Txn, []*Request) error
}

// Submit returns once the request is committed. If ctx ends first it may still be
// committed, and the caller must not touch it again.
func (op *Operation[Request]) Submit(ctx context.Context, s *Store, request *Request) error {
	w := &write{operation: op, request: request}
	err := s.writers.byKind[op.Kind].Do(ctx, w)
	if !errors.Is(err, ErrLocked) {
		return err
	}
	// Its batch has met a lock. It tries again where waiting holds up no other write.
	contended := s.writers.contended
	if op.Kind == Expectations {
		contended = s.writers.byKind[Expectations]
	}
	return RetryWhileLocked(ctx, func() error { return contended.Do(ctx, w) })
}

func (op *Operation[Request]) kind() Kind { return op.Kind }

func (op *Operation[Request]) apply(t *Txn, writes []*write) error {
	requests := make([]*Request, len(writes))
	for i, w := range writes {
		requests[i] = w.request.(*Request)
	}
	return op.Apply(t, requests)
}

// A write is one request of an [Operation] of any type.
type write struct {
	operation interface {
		kind() Kind
		apply(*Txn, []*write) error
	}
	request any
}

// writers holds the goroutines that put waiting writes into commits.
//
// Where the database has one writer, the kinds share one too, and so share its syncs.
// Otherwise each has its own, so that no kind waits for another's round trips.
type writers struct {
	byKind    [kinds]*batch.Writer[*write]
	contended *batch.Writer[*write] // For the writes that have met a lock.
}

func (s *Store) startWriters() {
	w := &s.writers
	w.byKind[Expectations] = s.newWriter(maxWrites, ErrBadData, ErrLocked)
	if s.db.OneWriter() {
		w.contended = s.newWriter(maxWrites, ErrBadData)
		for kind := range Expectations {
			w.byKind[kind] = w.contended
		}
		return
	}
	w.contended = s.newWriter(maxWrites, ErrBadData, ErrLocked)
	w.byKind[Accepts] = s.newWriter(maxWrites, ErrBadData)
	w.byKind[Results] = s.newWriter(maxWrites, ErrBadData)
	w.byKind[Files] = w.byKind[Results]
	w.byKind[Changes] = w.byKind[Results]
	w.byKind[Renewals] = s.newWriter(maxWrites, ErrBadData)
	w.byKind[LeaseChecks] = w.byKind[Renewals]
	w.byKind[Leases] = s.newWriter(maxLeases, ErrBadData)
}

// newWriter starts a writer. A batch that fails with one of itemErrors is tried again
// in halves, until the write that causes the error is alone.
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

func (w *writers) close() {
	for _, writer := range w.byKind {
		writer.Close()
	}
	w.contended.Close()
}

func (s *Store) commit(writes []*write) error {
	ctx, cancel := context.WithTimeout(context.Background(), CommitTimeout)
	defer cancel()
	start := time.Now()
	defer func() { s.commitTimes.tell(time.Since(start)) }()

	var byKind [kinds][]*write
	for _, w := range writes {
		kind := w.operation.kind()
		byKind[kind] = append(byKind[kind], w)
	}
	return s.WriteOnce(ctx, func(t *Txn) error {
		for _, ofKind := range byKind {
			if len(ofKind) == 0 {
				continue
			}
			if err := ofKind[0].operation.apply(t, ofKind); err != nil {
				return err
			}
		}
		return nil
	})
}

// OnCommit registers a function that is told how long each shared commit takes.
func (s *Store) OnCommit(fn func(time.Duration)) { s.commitTimes.add(fn) }
