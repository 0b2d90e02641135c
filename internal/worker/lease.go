package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// leases tracks what this node holds, from lease to recorded result. Each lease
// has a timer that cancels its attempt unless a renewal puts it off.
type leases struct {
	mu     sync.Mutex
	timers map[store.Lease]*time.Timer
}

// add holds a lease that began no earlier than from. Lost is called if it lapses
// or is taken away.
func (ls *leases) add(l store.Lease, from time.Time, lost func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.timers == nil {
		ls.timers = map[store.Lease]*time.Timer{}
	}
	ls.timers[l] = time.AfterFunc(time.Until(from.Add(timing.LeaseTerm)), lost)
}

func (ls *leases) remove(l store.Lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.timers[l].Stop()
	delete(ls.timers, l)
}

func (ls *leases) holds(l store.Lease) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.timers[l] != nil
}

func (ls *leases) all() []store.Lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Collect(maps.Keys(ls.timers))
}

// endAt sets the end of those leases that are still held.
func (ls *leases) endAt(end time.Time, leases []store.Lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range leases {
		if timer := ls.timers[l]; timer != nil {
			timer.Reset(time.Until(end))
		}
	}
}

// renew keeps all leases alive until ctx ends.
func (w *Worker) renew(ctx context.Context) {
	for sleep(ctx, timing.RenewEvery) {
		held := w.leases.all()
		if len(held) == 0 {
			continue
		}
		asked := time.Now() // This node's reckoning of a lease must end before the store's.
		if err := w.renewSome(ctx, held, asked); store.IsStoreFault(err) && ctx.Err() == nil {
			w.health.failed(err)
		}
	}
}

// renewSome renews leases. If one's row is damaged, it halves them until that one is alone.
func (w *Worker) renewSome(ctx context.Context, held []store.Lease, asked time.Time) error {
	missed, err := w.store.Renew(ctx, held, timing.LeaseTerm)
	if errors.Is(err, store.ErrBadData) && len(held) > 1 {
		half := len(held) / 2
		return errors.Join(w.renewSome(ctx, held[:half], asked), w.renewSome(ctx, held[half:], asked))
	}
	if err != nil {
		return err
	}
	renewed := slices.DeleteFunc(slices.Clone(held), func(l store.Lease) bool { return slices.Contains(missed.Locked, l) })
	w.leases.endAt(asked.Add(timing.LeaseTerm), renewed)
	w.leases.endAt(asked, missed.Lost)
	return nil
}
