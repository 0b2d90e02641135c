package waits

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
)

// A waiter is one call of [Waiters.Wait].
type waiter struct {
	Request
	woken   sleep.Signal // Its wait may be over.
	stopped <-chan struct{}

	event  atomic.Int64 // The row id of its event, once that is known.
	polled atomic.Bool  // The latest poll for it has succeeded.
}

// Waiters holds the waiting calls of one inbox or command.
type Waiters struct {
	store *store.Store
	own   func() nodes.Node

	mu       sync.Mutex
	all      map[*waiter]struct{}
	byKey    index[string, *waiter]
	byEvent  index[int64, *waiter]
	unpolled []*waiter
	stopped  chan struct{} // Closed while waits are stopped.

	// These belong to the goroutine that polls, which runs while there are waiters.
	hasUnpolled sleep.Signal
	stopPolling context.CancelFunc

	watchCount int
	watcher    *watcher // It runs while there are watches.
}

// New returns the waiters of an inbox. Own returns the inbox's flows and expectable sources,
// which it may not have announced. It is nil for a command.
func New(s *store.Store, own func() nodes.Node) *Waiters {
	return &Waiters{
		store:   s,
		own:     own,
		all:     map[*waiter]struct{}{},
		byKey:   index[string, *waiter]{},
		byEvent: index[int64, *waiter]{},
		stopped: make(chan struct{}),
	}
}

// Own returns the flows and expectable sources of the inbox. A command has none.
func (ws *Waiters) Own() nodes.Node {
	if ws.own == nil {
		return nodes.Node{}
	}
	return ws.own()
}

// Stop ends every wait with [ErrStopped], now and until [Waiters.Resume].
func (ws *Waiters) Stop() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if !ws.isStopped() {
		close(ws.stopped)
	}
}

// Resume undoes [Waiters.Stop].
func (ws *Waiters) Resume() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.isStopped() {
		ws.stopped = make(chan struct{})
	}
}

func (ws *Waiters) isStopped() bool {
	select {
	case <-ws.stopped:
		return true
	default:
		return false
	}
}

func (ws *Waiters) isFull() bool { return len(ws.all)+ws.watchCount >= Max }

func (ws *Waiters) add(r Request) (*waiter, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.isFull() {
		return nil, ErrTooMany
	}
	if len(ws.all) == 0 {
		var ctx context.Context
		ctx, ws.stopPolling = context.WithCancel(context.Background())
		ws.hasUnpolled = sleep.NewSignal()
		go ws.poll(ctx, ws.hasUnpolled)
	}
	w := &waiter{Request: r, woken: sleep.NewSignal(), stopped: ws.stopped}
	ws.all[w] = struct{}{}
	ws.byKey.add(w.Key, w)
	ws.unpolled = append(ws.unpolled, w)
	ws.hasUnpolled.Send()
	return w, nil
}

func (ws *Waiters) remove(w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.all, w)
	ws.byKey.remove(w.Key, w)
	ws.byEvent.remove(w.event.Load(), w)
	if len(ws.all) == 0 {
		ws.unpolled = nil
		ws.stopPolling()
	}
}

// wake wakes those who wait for the events that a commit has accepted, or ended a run of.
func (ws *Waiters) wake(n *store.Notice) {
	ws.assign(n.Arrived)
	if len(n.Ended) == 0 {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, event := range n.Ended {
		for w := range ws.byEvent[event] {
			w.woken.Send()
		}
	}
}

// assign tells waiters the row ids of their events, and wakes them. Each then reads its
// event, so that it does not miss a run that ended before the id was known.
func (ws *Waiters) assign(events []store.Ref) {
	if len(events) == 0 {
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, e := range events {
		for w := range ws.byKey[e.Key] {
			if w.isFor(e.Name) && w.event.CompareAndSwap(0, e.ID) {
				ws.byEvent.add(e.ID, w)
				w.woken.Send()
			}
		}
	}
}

// forgetEvent makes the polls search for the event of w again, because the row with that id is another's.
func (ws *Waiters) forgetEvent(w *waiter, id int64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byEvent.remove(id, w)
	w.event.Store(0)
}

func (ws *Waiters) takeUnpolled() []*waiter {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	unpolled := ws.unpolled
	ws.unpolled = nil
	return unpolled
}

func (ws *Waiters) list() []*waiter {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.all))
}

// An index finds waiters or watches by a key.
type index[K, W comparable] map[K]map[W]struct{}

func (x index[K, W]) add(key K, w W) {
	if x[key] == nil {
		x[key] = map[W]struct{}{}
	}
	x[key][w] = struct{}{}
}

func (x index[K, W]) remove(key K, w W) {
	delete(x[key], w)
	if len(x[key]) == 0 {
		delete(x, key)
	}
}
