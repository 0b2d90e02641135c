package lane

import (
	"math"
	"sync/atomic"
	"time"
)

const (
	// maxLargeBytes limits the total size of the large tasks that a node holds. A task is large if its
	// event and outputs were too big to come with its lease. Concurrency limits the small ones.
	maxLargeBytes = 32 << 20

	// memoryRecheck is how often a lane that lacks memory checks whether other lanes have freed some.
	memoryRecheck = 50 * time.Millisecond
)

// memoryUse tracks one lane's use of the node's memory for large tasks. A lane that holds
// none may always take one, so that other steps' large events cannot starve it.
type memoryUse struct {
	nodeBytes *atomic.Int64 // What all lanes hold together.
	held      int           // How many large tasks this lane holds.

	// These describe the last batch that the lane leased.
	largest  int64 // The size of its largest task, or 0 if it had no large one.
	overflow bool  // One of its tasks did not fit.
}

// capacity returns how many tasks would fit, if they are like those of the last batch.
func (m *memoryUse) capacity() int {
	if m.largest == 0 {
		return math.MaxInt
	}
	fit := int((maxLargeBytes - m.nodeBytes.Load()) / m.largest)
	if m.held == 0 || !m.overflow { // One is worth trying: it may be small.
		return max(fit, 1)
	}
	return fit
}

// startBatch forgets the last batch.
func (m *memoryUse) startBatch() {
	m.largest = 0
	m.overflow = false
}

// reserve takes the memory for a large task, and reports whether it fits.
func (m *memoryUse) reserve(size int64) bool {
	m.largest = max(m.largest, size)
	if m.nodeBytes.Add(size) > maxLargeBytes && m.held > 0 {
		m.nodeBytes.Add(-size)
		m.overflow = true
		return false
	}
	m.held++
	return true
}

func (m *memoryUse) release(size int64) {
	m.held--
	m.nodeBytes.Add(-size)
}
