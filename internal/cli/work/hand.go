package work

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/timing"
)

// staleAfter is how long a lease may go unconfirmed before it is taken to be in doubt.
var staleAfter = 3 * timing.RenewEvery

// maxUnrecorded is how many finished tasks are remembered whose leases were lost.
const maxUnrecorded = 256

// A hand is the tasks that a worker holds, and those that it has finished in vain.
type hand struct {
	changed chan struct{}

	mu sync.Mutex
	// confirmed holds when the server last confirmed each job's lease.
	confirmed  map[*job]time.Time
	unrecorded []finished // The oldest first.
}

// A finished is work that is done, and that the server does not know of.
type finished struct {
	idempotencyKey string
	output         json.RawMessage
}

func newHand() *hand { return &hand{changed: make(chan struct{}, 1), confirmed: map[*job]time.Time{}} }

// now goes by the wall clock, since the monotonic one stands still while a laptop sleeps.
func now() time.Time { return time.Now().Round(0) }

// add returns the jobs in hand that are earlier attempts at the same work.
func (h *hand) add(j *job) (earlier []*job) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for other := range h.confirmed {
		if j.Attempt > 1 && other.IdempotencyKey == j.IdempotencyKey {
			earlier = append(earlier, other)
		}
	}
	h.confirmed[j] = now()
	return earlier
}

func (h *hand) confirm(j *job) { h.change(func() { h.confirmed[j] = now() }) }

func (h *hand) remove(j *job) { h.change(func() { delete(h.confirmed, j) }) }

func (h *hand) change(fn func()) {
	h.mu.Lock()
	fn()
	h.mu.Unlock()
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

func (h *hand) size() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.confirmed)
}

// awaitRoom returns how many more tasks the hand can take, once that is any or ctx has ended.
func (h *hand) awaitRoom(ctx context.Context, limit int) int {
	for {
		if room := h.room(limit); room > 0 {
			return room
		}
		select {
		case <-h.changed:
		case <-ctx.Done():
			return 0
		}
	}
}

// room is none while a lease is in doubt. It may have lapsed, and the worker would take its own task from itself.
func (h *hand) room(limit int) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	since := now().Add(-staleAfter)
	for _, at := range h.confirmed {
		if at.Before(since) {
			return 0
		}
	}
	return limit - len(h.confirmed)
}

// remember keeps finished work, in case its task comes again.
func (h *hand) remember(f finished) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.unrecorded) == maxUnrecorded {
		h.unrecorded = slices.Delete(h.unrecorded, 0, 1)
	}
	h.unrecorded = append(h.unrecorded, f)
}

// recall returns the output of work that has been done already, and forgets it.
func (h *hand) recall(idempotencyKey string) (output json.RawMessage, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.unrecorded, func(f finished) bool { return f.idempotencyKey == idempotencyKey })
	if i < 0 {
		return nil, false
	}
	output = h.unrecorded[i].output
	h.unrecorded = slices.Delete(h.unrecorded, i, i+1)
	return output, true
}
