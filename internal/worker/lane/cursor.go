package lane

import (
	"time"

	"github.com/hookonce/hookonce/internal/store/runs"
)

// CommitLag is how far a cursor stays behind the store's clock, so that it does not move
// past runs whose commits are still under way. The poll finds any that take longer.
const CommitLag = 250 * time.Millisecond

// A section is one of the two parts of a queue, which [runs.FreshFrom] divides.
type section int

const (
	fresh      section = iota // Ordinary runs.
	background                // The runs of a large retry or replay. They get only the slots that fresh runs leave.
	sections
)

// A cursor remembers whether each section of a queue may have due runs, and from which due time on.
//
// The time matters on PostgreSQL, which keeps the index entries of finished runs for as
// long as any session holds a snapshot. A lane that always began at the head of its queue
// would scan more of them with each lease.
type cursor struct {
	mayBeDue [sections]bool
	from     [sections]time.Time
}

func newCursor() cursor {
	var c cursor
	c.from[fresh] = runs.FreshFrom
	return c
}

func (c *cursor) anyDue() bool { return c.mayBeDue[fresh] || c.mayBeDue[background] }

func (c *cursor) markDue() { c.mayBeDue[fresh] = true }

// rewind moves the cursor back far enough to find a run with the given due time.
func (c *cursor) rewind(dueAt time.Time) {
	s := fresh
	if dueAt.Before(runs.FreshFrom) {
		s = background
	}
	c.mayBeDue[s] = true
	c.from[s] = earlier(c.from[s], dueAt)
}

// reset moves the cursor to the first run of the queue.
func (c *cursor) reset(firstDue, now time.Time) {
	c.markDue()
	if firstDue.Before(runs.FreshFrom) {
		c.mayBeDue[background] = true
		c.from[background] = firstDue
		c.from[fresh] = runs.FreshFrom
		return
	}
	c.from[fresh] = earlier(firstDue, now.Add(-CommitLag))
}

// next returns where the next lease should look. It marks that section as empty before the
// lease and not after it, so that a run which becomes due meanwhile is not missed.
func (c *cursor) next() (s section, from time.Time) {
	s = background
	if c.mayBeDue[fresh] {
		s = fresh
	}
	c.mayBeDue[s] = false
	return s, c.from[s]
}

// advance moves the cursor past the tasks that a lease has found in a section.
func (c *cursor) advance(s section, tasks []runs.Task, mayHaveMore bool) {
	if mayHaveMore {
		c.mayBeDue[s] = true
	}
	if len(tasks) == 0 {
		return
	}
	last := tasks[len(tasks)-1]
	switch {
	case s == fresh:
		c.from[fresh] = earlier(last.DueAt, last.StartedAt.Add(-CommitLag))
	case last.DueAt.Before(runs.FreshFrom):
		c.from[background] = last.DueAt
	default: // The lease has used up the background section, and gone on into the fresh one.
		c.mayBeDue[background] = false
		c.mayBeDue[fresh] = true
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
