package hookonce

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/stall"
)

const (
	// smallBody is the size up to which a body can draw on the budget's reserve.
	smallBody = 16 << 10
	reserve   = 8 << 20

	// A body is stalled if it does not fill one more part of its buffer, out of
	// progressParts, within [stall.After]. The more memory it holds, the faster it must
	// arrive, so a trickle keeps nothing. This matters only when room has run out.
	progressParts = 32

	// waitForRoom is how long a body waits for others to finish or to prove stalled.
	waitForRoom = time.Second
)

var (
	errCrowded = errors.New("too many bodies are in flight")
	errStalled = fmt.Errorf("%w, and this one had stalled", errCrowded)
)

// A budget caps the memory of all bodies in flight. Part of it is reserved for
// small ones, so that large uploads cannot shut ordinary deliveries out. When room
// runs out, stalled uploads give way. A body that has arrived never does.
type budget struct {
	mu    sync.Mutex
	limit int64
	used  int64

	arriving     stall.Tracker[*share] // The bodies that may have to give way.
	arrivingSize int64
}

// fit makes the budget large enough for a source with the given body limit.
func (b *budget) fit(maxBody int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = max(b.limit, 32<<20, 2*maxBody+reserve)
}

// A share is the part of a budget that one body holds. Nil is the share of a body that needs none.
type share struct {
	budget     *budget
	interrupt  func() error // Makes the body's read fail.
	unreported int          // Bytes received since the last progress. Only the reader uses it.

	// These are guarded by the budget's lock.
	size    int64
	gaveWay bool
}

func (b *budget) newShare(interrupt func() error) *share {
	return &share{budget: b, interrupt: interrupt}
}

// grow makes the share as large as size, or returns an error that wraps errCrowded.
func (s *share) grow(size int64) error {
	giveUpAt := time.Now().Add(waitForRoom)
	for {
		worthWaiting, err := s.tryToGrow(size)
		if !worthWaiting || time.Now().After(giveUpAt) {
			return err
		}
		time.Sleep(stall.After / 10)
	}
}

func (s *share) tryToGrow(size int64) (worthWaiting bool, err error) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.gaveWay {
		return false, errStalled
	}
	limit := b.limit
	if size > smallBody+1 { // readBody asks for one byte more than the body has.
		limit -= reserve
	}
	if arrived := b.used - b.arrivingSize; arrived+size > limit {
		return false, errCrowded // It would not fit even if all others gave way.
	}
	for b.used-s.size+size > limit {
		if !b.dropStalled(s) {
			return true, errCrowded
		}
	}

	s.unlist()
	b.used += size - s.size
	s.size = size
	b.arriving.Progress(s)
	b.arrivingSize += size
	return false, nil
}

// dropStalled ends the upload, other than the asker's, that has been stalled for longest.
// It reports whether there was one.
func (b *budget) dropStalled(asker *share) bool {
	for s := range b.arriving.WithoutProgress(stall.After) {
		if s == asker {
			continue
		}
		s.unlist()
		// Behind a ResponseWriter that has no deadlines the read goes on, and keeps its memory.
		if s.interrupt() == nil {
			s.gaveWay = true
			b.used -= s.size
			s.size = 0
		}
		return true
	}
	return false
}

// unlist takes s off the list of those that may have to give way. The caller holds the lock.
func (s *share) unlist() {
	if s.budget.arriving.Remove(s) {
		s.budget.arrivingSize -= s.size
	}
}

// received notes that n more bytes have arrived in a buffer of the given size.
func (s *share) received(n, bufferSize int) {
	if s == nil {
		return
	}
	s.unreported += n
	if s.unreported < bufferSize/progressParts {
		return
	}
	s.unreported = 0
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	if s.budget.arriving.Has(s) {
		s.budget.arriving.Progress(s)
	}
}

// keep ends the time in which s may have to give way, and reports whether it never had to.
func (s *share) keep() bool {
	if s == nil {
		return true
	}
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.unlist()
	return !s.gaveWay
}

func (s *share) release() {
	if s == nil {
		return
	}
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.budget.used -= s.size
	s.size = 0
}
