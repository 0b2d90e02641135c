package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// pollWaitersEvery is how often the store is asked what other processes have done, while anyone waits.
const pollWaitersEvery = 100 * time.Millisecond

// A waiter is a call of [Store.Wait].
type waiter struct {
	WaitRequest
	event   atomic.Int64  // Its event's id, once that is known.
	polled  atomic.Bool   // The latest look for it has succeeded.
	stirred chan struct{} // Its wait may be over.
	// stranded says that, at the latest poll, all its unfinished runs were ones that no node can do.
	stranded atomic.Bool
}

// waiters is the calls of [Store.Wait]. This process's commits stir them at once,
// and one goroutine polls for them all, for as long as there are any.
type waiters struct {
	mu      sync.Mutex
	all     map[*waiter]struct{}
	byKey   waiterIndex[string]
	byEvent waiterIndex[int64]
	fresh   []*waiter // Those that have not been looked for yet.

	stopped    chan struct{} // Closed by StopWaits.
	hasFresh   chan struct{}
	endPolling context.CancelFunc
}

type waiterIndex[K comparable] map[K]map[*waiter]struct{}

func (index waiterIndex[K]) add(key K, w *waiter) {
	if index[key] == nil {
		index[key] = map[*waiter]struct{}{}
	}
	index[key][w] = struct{}{}
}

func (index waiterIndex[K]) remove(key K, w *waiter) {
	delete(index[key], w)
	if len(index[key]) == 0 {
		delete(index, key)
	}
}

func newWaiters() *waiters {
	return &waiters{
		all:     map[*waiter]struct{}{},
		byKey:   waiterIndex[string]{},
		byEvent: waiterIndex[int64]{},
		stopped: make(chan struct{}),
	}
}

func (s *Store) addWaiter(r WaitRequest) (*waiter, error) {
	ws := s.waiters
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.all) == MaxWaiters {
		return nil, ErrTooManyWaiters
	}
	if len(ws.all) == 0 {
		var ctx context.Context
		ctx, ws.endPolling = context.WithCancel(context.Background())
		ws.hasFresh = make(chan struct{}, 1)
		go s.pollWaiters(ctx, ws.hasFresh)
	}
	w := &waiter{WaitRequest: r, stirred: make(chan struct{}, 1)}
	ws.all[w] = struct{}{}
	ws.byKey.add(w.Key, w)
	ws.fresh = append(ws.fresh, w)
	nudge(ws.hasFresh)
	return w, nil
}

func (ws *waiters) remove(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.all, w)
	ws.byKey.remove(w.Key, w)
	ws.byEvent.remove(w.event.Load(), w)
	if len(ws.all) == 0 {
		ws.fresh = nil
		ws.endPolling()
	}
}

// forgetEvent has w look for its event again, since the row with that id is not it.
func (ws *waiters) forgetEvent(w *waiter, id int64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byEvent.remove(id, w)
	w.event.Store(0)
	w.stranded.Store(false)
}

// StopWaits ends every wait, now and from now on.
func (s *Store) StopWaits() {
	s.waiters.mu.Lock()
	defer s.waiters.mu.Unlock()
	if !isClosed(s.waiters.stopped) {
		close(s.waiters.stopped)
	}
}

// notify stirs those who wait for the events that t has accepted, or ended a run of.
func (ws *waiters) notify(t *txn) {
	ws.arrive(t.arrived)
	if len(t.ended) == 0 {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, event := range t.ended {
		for w := range ws.byEvent[event] {
			nudge(w.stirred)
		}
	}
}

// arrive tells waiters which event is theirs. Each then reads it, so that it misses
// no run that ended before it was listed by event.
func (ws *waiters) arrive(events []Ref) {
	if len(events) == 0 {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, e := range events {
		for w := range ws.byKey[e.Key] {
			if (w.Source == "" || w.Source == e.Source) && w.event.CompareAndSwap(0, e.ID) {
				ws.byEvent.add(e.ID, w)
				nudge(w.stirred)
			}
		}
	}
}

// pollWaiters looks for each new waiter at once, and for all of them again and
// again, until ctx ends. However many they are, the polls take about a twentieth of the time.
func (s *Store) pollWaiters(ctx context.Context, hasFresh <-chan struct{}) {
	poll := time.NewTimer(pollWaitersEvery)
	defer poll.Stop()
	look := func(all []*waiter) {
		// A read that is cancelled costs its connection, so this one outlasts ctx.
		// If it fails, a waiter hears of that when its time is up.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
		defer cancel()
		_ = s.lookFor(ctx, all)
	}
	for {
		select {
		case <-hasFresh:
			look(s.waiters.takeFresh())
		case <-poll.C:
			start := time.Now()
			look(s.waiters.list())
			poll.Reset(min(max(pollWaitersEvery, 19*time.Since(start)), 2*time.Second))
		case <-ctx.Done():
			return
		}
	}
}

func (ws *waiters) takeFresh() []*waiter {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	fresh := ws.fresh
	ws.fresh = nil
	return fresh
}

func (ws *waiters) list() []*waiter {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.all))
}

// nudge sends on a channel with room for one, unless that has been done already.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
