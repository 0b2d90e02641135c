// Package history checks Hookonce's promises against what happened in a test.
//
// It compares three accounts that are kept apart: what senders saw, what the
// store holds at the end, and what steps did to the outside. It shares no code
// with what it checks.
//
// [History.Check] looks for what must never happen, such as a lost delivery or one job's
// output given to another.
// That includes a group's runs going out of order, if there are [History.Sequences].
// [History.CheckBystanders] looks for what must go on happening while a fault lasts.
package history

import (
	"fmt"
	"slices"
)

// A History is all that was seen of one source with one flow, whose steps can
// always succeed, once the work has had time to end.
type History struct {
	// Steps names the flow's steps in order. If it is empty, only deliveries,
	// events and the states of runs are checked.
	Steps      []string
	Deliveries []Delivery // In the order in which they ended.
	Events     []Event
	Effects    []Effect // In the order in which the target saw them.
	Waits      []Wait
	Faults     []Fault
	Rollback   Rollback   // Only after a failover.
	Sequences  []Sequence // Only if the flow is serial.
}

// A Delivery is one request, as its sender saw it.
type Delivery struct {
	Key, Body string
	// Acknowledged is false after a 503 or no answer. Such a delivery may be
	// stored or not.
	Acknowledged bool
}

// An Event is what the store holds for a key.
type Event struct {
	Key, Body  string
	Deliveries int
	State      string // Of its run; empty if it has none.
	Outputs    Outputs
	Attempts   []Attempt
}

// An Attempt is the store's record of one try of one step.
type Attempt struct {
	Step   string
	Number int
	Done   bool
}

// An Effect is one try of one step, as its target saw it.
type Effect struct {
	Key, Step      string
	Attempt        int
	IdempotencyKey string
	Outputs        Outputs // Those that the step was handed.
}

// Outputs holds outputs by step name.
type Outputs map[string]Output

// An Output names the job and the attempt that made it, so that the checker can
// recognize another job's result, and a late one.
type Output struct {
	Key     string `json:"key"`
	Attempt int    `json:"attempt"`
}

// A Wait is a request that waited for a job to end, with the event that it was answered with.
type Wait struct {
	Key     string // The key that it asked for.
	GotKey  string
	Outputs Outputs
}

// A Rollback is the part of a history that a failover lost, because the replica had not
// received it. The deliveries and effects in it count as if they had never happened.
type Rollback struct {
	Start, End Moment
}

// afterRollback returns h without the deliveries and effects that were rolled back.
func (h History) afterRollback() History {
	start, end := h.Rollback.Start, h.Rollback.End
	h.Deliveries = slices.Concat(h.Deliveries[:start.Deliveries], h.Deliveries[end.Deliveries:])
	h.Effects = slices.Concat(h.Effects[:start.Effects], h.Effects[end.Effects:])
	return h
}

// Counts says how much a history holds.
type Counts struct {
	Sent, Acknowledged, Keys int
	// Repeated counts effects beyond the first of each step of each key. A step
	// that is cut off may repeat, so they are no violation.
	Repeated int
}

func (c Counts) String() string {
	return fmt.Sprintf("%d deliveries, %d acknowledged, %d keys, %d steps repeated",
		c.Sent, c.Acknowledged, c.Keys, c.Repeated)
}

// A stepOfKey names the work that is to take effect once.
type stepOfKey struct{ key, step string }

// Count returns the counts of h.
func (h History) Count() Counts {
	h = h.afterRollback()
	c := Counts{Sent: len(h.Deliveries), Acknowledged: acknowledged(h.Deliveries), Keys: len(h.Events)}
	seen := map[stepOfKey]bool{}
	for _, e := range h.Effects {
		step := stepOfKey{key: e.Key, step: e.Step}
		if seen[step] {
			c.Repeated++
		}
		seen[step] = true
	}
	return c
}

func acknowledged(deliveries []Delivery) (n int) {
	for _, d := range deliveries {
		if d.Acknowledged {
			n++
		}
	}
	return n
}
