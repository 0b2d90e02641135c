package lane

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/timing"
)

// Leases is the set of leases that a node holds. Each has a timer that cancels its task
// when the lease expires, unless a renewal has put that off. It is safe for concurrent use.
type Leases struct {
	mu     sync.Mutex
	timers map[runs.Lease]*time.Timer
}

// add adds a lease that began no earlier than start. It calls onExpiry if the lease expires.
func (ls *Leases) add(lease runs.Lease, start time.Time, onExpiry func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.timers == nil {
		ls.timers = map[runs.Lease]*time.Timer{}
	}
	ls.timers[lease] = time.AfterFunc(time.Until(start.Add(timing.LeaseTerm)), onExpiry)
}

func (ls *Leases) remove(lease runs.Lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.timers[lease].Stop()
	delete(ls.timers, lease)
}

func (ls *Leases) holds(lease runs.Lease) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.timers[lease] != nil
}

// All returns the leases that are held.
func (ls *Leases) All() []runs.Lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Collect(maps.Keys(ls.timers))
}

// SetExpiry sets when some leases expire. It ignores those that are no longer held.
func (ls *Leases) SetExpiry(leases []runs.Lease, expiry time.Time) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, lease := range leases {
		if timer := ls.timers[lease]; timer != nil {
			timer.Reset(time.Until(expiry))
		}
	}
}
