// Package health tracks what is wrong on a node: whether its store is failing, and
// which smaller problems an operator should hear of.
package health

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

const (
	// RetryEvery is how often work that waits for a failing store tries again.
	RetryEvery = 250 * time.Millisecond

	// recoveryDelay is how long a node leases nothing after the store has failed. Leases
	// may have expired meanwhile, and their holders should get to record their results first.
	recoveryDelay = 2 * time.Second

	logEvery = 30 * time.Second
)

// A Store tracks whether the store works well enough for this node to take on more runs.
// It is safe for concurrent use.
type Store struct {
	Log *slog.Logger

	mu         sync.Mutex
	unrecorded int // Results that have failed to commit, and are being tried again.
	failedAt   time.Time
	loggedAt   time.Time
}

// Observe takes the error of a call to the store that was made with ctx, and reports
// whether the store as a whole is at fault. If so, leasing stops for a while.
func (s *Store) Observe(ctx context.Context, err error) (isStoreFault bool) {
	if !store.IsStoreFault(err) || ctx.Err() != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failedAt = time.Now()
	if time.Since(s.loggedAt) > logEvery {
		s.loggedAt = s.failedAt
		s.Log.Error("the store is failing, so no step starts until it is back", "error", err)
	}
	return true
}

// StopLeasing stops leasing until resume is called. It is for a result that has failed
// to commit: the result of a step that started now could not be recorded either.
func (s *Store) StopLeasing() (resume func()) {
	s.addUnrecorded(1)
	return func() { s.addUnrecorded(-1) }
}

func (s *Store) addUnrecorded(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unrecorded += n
}

// MayLease reports whether the node may take on more runs.
func (s *Store) MayLease() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unrecorded == 0 && time.Since(s.failedAt) > recoveryDelay
}
