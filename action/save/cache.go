package save

import (
	"context"
	"sync"
	"time"
)

const (
	// cacheFor is short enough that the links of an erased file stop within a second.
	cacheFor = 500 * time.Millisecond
	// storeWithin is how long a link waits for the store and the bucket.
	storeWithin = 10 * time.Second
)

// A cache spares the store a read for each range that a player asks for. The zero value is empty.
type cache[T any] struct {
	mu      sync.Mutex
	entries map[string]func() (T, error)
	since   time.Time
}

// get returns what load returned for key, errors too, if that call began less than [cacheFor] ago.
// Requests that come during the call share it, so it does not end with ctx.
func (c *cache[T]) get(ctx context.Context, key string, load func(context.Context) (T, error)) (T, error) {
	c.mu.Lock()
	if time.Since(c.since) >= cacheFor {
		c.entries = map[string]func() (T, error){}
		c.since = time.Now()
	}
	entry, ok := c.entries[key]
	if !ok {
		entry = sync.OnceValues(func() (T, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeWithin)
			defer cancel()
			return load(ctx)
		})
		c.entries[key] = entry
	}
	c.mu.Unlock()
	return entry()
}

// maxChecksums bounds the memory of a [checksumCache], which starts afresh when it is full.
const maxChecksums = 4096

// checksums spares a file that lacks its mark from being read for each range that a player asks for.
var checksums = checksumCache{sums: map[fileVersion]string{}}

// A checksumCache remembers the checksums of files for as long as they stay unchanged.
type checksumCache struct {
	mu   sync.Mutex
	sums map[fileVersion]string
}

type fileVersion struct {
	location       string
	size, modified int64
}

func (c *checksumCache) get(ctx context.Context, location string, file *stored) (string, error) {
	version := fileVersion{location: location, size: file.size, modified: file.modified.UnixNano()}
	c.mu.Lock()
	sum, isKnown := c.sums[version]
	c.mu.Unlock()
	if isKnown {
		return sum, nil
	}
	read, err := file.content(ctx)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.sums) >= maxChecksums {
		clear(c.sums)
	}
	c.sums[version] = read.sha256
	return read.sha256, nil
}
