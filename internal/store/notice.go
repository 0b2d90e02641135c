package store

import (
	"context"
	"sync"
	"time"
)

// A Notice says what a commit has done that someone in this process may be waiting for.
type Notice struct {
	// Due holds the queues in which a run has become due. The zero Queue stands for any.
	Due map[Queue]struct{}
	// Arrived holds the new events, under each name by which they can be waited for.
	Arrived []Ref
	// Ended holds the ids of the events of which a run has ended.
	Ended []int64
	// Advanced holds the ids of the events of which a run has come to another step, or a file has been saved.
	Advanced []int64
	// Expectations holds the random ids of the expectations that have changed.
	Expectations []string
}

// Wake notes that a run has become due in q.
func (t *Txn) Wake(q Queue) {
	if t.Due == nil {
		t.Due = map[Queue]struct{}{}
	}
	t.Due[q] = struct{}{}
}

// WakeIfDue calls Wake if a run with that due time is due now. A zero time means that it has none.
func (t *Txn) WakeIfDue(q Queue, due time.Time) {
	if !due.IsZero() && !due.After(t.Now()) {
		t.Wake(q)
	}
}

// WakeAll notes that any queue or pause may have changed.
func (t *Txn) WakeAll() { t.Wake(Queue{}) }

// Notify tells this process's subscribers, and other nodes, what the transaction has committed.
func (t *Txn) Notify() {
	t.Store.subscribers.tell(&t.Notice)
	if b, ok := t.Store.db.(Broadcaster); ok && len(t.Due) > 0 {
		b.Broadcast()
	}
}

// Subscribe registers a function that is called after each commit of this process, until
// cancel is called. It must not block.
func (s *Store) Subscribe(fn func(*Notice)) (cancel func()) { return s.subscribers.add(fn) }

// Watch calls due whenever a run may have become due in a queue, until ctx ends. The zero
// Queue stands for any. Work that another process adds may not be reported, so the caller
// must poll too. Due must not block.
func (s *Store) Watch(ctx context.Context, due func(Queue)) {
	cancel := s.Subscribe(func(n *Notice) {
		for q := range n.Due {
			due(q)
		}
	})
	defer cancel()
	if b, ok := s.db.(Broadcaster); ok {
		b.Listen(ctx, func() { due(Queue{}) })
	}
	<-ctx.Done()
}

// listeners is a set of functions that are told of a T.
type listeners[T any] struct {
	mu  sync.RWMutex
	all map[*func(T)]struct{}
}

func (l *listeners[T]) add(fn func(T)) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.all == nil {
		l.all = map[*func(T)]struct{}{}
	}
	l.all[&fn] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.all, &fn)
	}
}

func (l *listeners[T]) tell(value T) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for fn := range l.all {
		(*fn)(value)
	}
}
