// Package stall finds the client that has gone longest without progress. A server
// that runs out of memory or connections drops that client to make room for another.
package stall

import (
	"container/list"
	"iter"
	"time"
)

// After is how long a client must have made no progress to count as stalled.
const After = 250 * time.Millisecond

// A Tracker orders clients by when they last made progress. Its zero value is empty.
// It is not safe for concurrent use.
type Tracker[C comparable] struct {
	order    list.List // Of *entry[C], the longest without progress first.
	elements map[C]*list.Element
}

type entry[C any] struct {
	client     C
	progressAt time.Time
}

// Progress notes that a client has made progress just now. A new client is added.
func (t *Tracker[C]) Progress(client C) {
	if element := t.elements[client]; element != nil {
		element.Value.(*entry[C]).progressAt = time.Now()
		t.order.MoveToBack(element)
		return
	}
	if t.elements == nil {
		t.elements = map[C]*list.Element{}
	}
	t.elements[client] = t.order.PushBack(&entry[C]{client: client, progressAt: time.Now()})
}

// Has reports whether a client is being tracked.
func (t *Tracker[C]) Has(client C) bool { return t.elements[client] != nil }

// Len returns how many clients are being tracked.
func (t *Tracker[C]) Len() int { return t.order.Len() }

// Remove stops tracking a client, and reports whether it was being tracked.
func (t *Tracker[C]) Remove(client C) bool {
	element := t.elements[client]
	if element == nil {
		return false
	}
	t.order.Remove(element)
	delete(t.elements, client)
	return true
}

// WithoutProgress yields the clients that have made no progress for at least d, the
// longest first. The caller may remove the client that it has been given.
func (t *Tracker[C]) WithoutProgress(d time.Duration) iter.Seq[C] {
	return func(yield func(C) bool) {
		for element := t.order.Front(); element != nil; {
			e := element.Value.(*entry[C])
			element = element.Next()
			if time.Since(e.progressAt) < d || !yield(e.client) {
				return
			}
		}
	}
}
