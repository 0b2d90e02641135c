package save

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// maxMemory is how much of its files one step holds in memory, whatever its concurrency.
// Each step has its own, so that a slow destination holds up no other.
const maxMemory = 128 << 20

// A reservation is one file's share of its step's memory.
type reservation struct {
	from *semaphore.Weighted
	size int64
}

// grow waits until r has at least size bytes. It holds none while it waits, so files cannot deadlock.
func (r *reservation) grow(ctx context.Context, size int64) error {
	size = max(size, chunkSize) // Even the smallest file needs connections and their buffers.
	if size <= r.size {
		return nil
	}
	r.release()
	if r.from.Acquire(ctx, size) != nil {
		return context.Cause(ctx)
	}
	r.size = size
	return nil
}

func (r *reservation) release() {
	r.from.Release(r.size)
	r.size = 0
}
