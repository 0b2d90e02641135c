package worker

import (
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// cursorLag keeps a cursor behind runs whose commits may still be under way. The
// poll finds any that take longer.
const cursorLag = 250 * time.Millisecond

// A part is where in its queue a lane asks for runs.
type part int

const (
	fresh      part = iota // Ordinary runs, the longest due first.
	background             // The runs of a large retry or replay. They get the room that fresh ones leave.
	parts
)

// A cursor says where in its queue a lane may find due runs.
//
// It remembers how far the lane has got because PostgreSQL keeps the index entries
// of finished runs for as long as any session holds a snapshot. A lane that always
// began at the head of its queue would walk more of them with each lease.
type cursor struct {
	due  [parts]bool
	from [parts]time.Time
}

func newCursor() cursor {
	var c cursor
	c.from[fresh] = store.FreshFrom
	return c
}

func (c *cursor) anyDue() bool { return c.due[fresh] || c.due[background] }

func (c *cursor) markDue() { c.due[fresh] = true }

// rewind makes sure that a run which has been due since that time is found.
func (c *cursor) rewind(due time.Time) {
	p := fresh
	if due.Before(store.FreshFrom) {
		p = background
	}
	c.due[p] = true
	if due.Before(c.from[p]) {
		c.from[p] = due
	}
}

// reset takes a poll's word for when the queue's first run was due.
func (c *cursor) reset(first, now time.Time) {
	c.markDue()
	if first.Before(store.FreshFrom) {
		c.due[background] = true
		c.from[background] = first
		c.from[fresh] = store.FreshFrom
		return
	}
	c.from[fresh] = earlier(first, now.Add(-cursorLag))
}

// take returns the part to ask next, and counts it as empty until it is heard from.
// A run that comes due meanwhile marks it again.
func (c *cursor) take() (part, time.Time) {
	p := background
	if c.due[fresh] {
		p = fresh
	}
	c.due[p] = false
	return p, c.from[p]
}

// advance notes what a lease from a part gave, and whether there may be more.
func (c *cursor) advance(p part, tasks []store.Task, more bool) {
	c.due[p] = c.due[p] || more
	if len(tasks) == 0 {
		return
	}
	last := tasks[len(tasks)-1]
	switch {
	case p == fresh:
		c.from[fresh] = earlier(last.DueAt, last.StartedAt.Add(-cursorLag))
	case p == background && last.DueAt.Before(store.FreshFrom):
		c.from[background] = last.DueAt
	case p == background: // It has run on into the fresh part.
		c.due[background] = false
		c.due[fresh] = true
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
