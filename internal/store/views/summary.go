// Package views has the reads that operators, alerts and nodes ask for. They span the tables of several rooms.
//
// Tables written: none.
package views

import (
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// An EventSummary is an event with its runs and conflicts.
type EventSummary struct {
	ID         int64
	Source     string
	Key        string
	Type       string
	Origin     store.Origin
	ReceivedAt time.Time
	// Deliveries counts the key's webhooks: the first, its duplicates and its conflicts.
	Deliveries     int
	LastDeliveryAt time.Time
	ErasedAt       time.Time
	Labels         map[string]string
	Runs           []RunSummary
	Conflicts      []ConflictSummary
}

// A RunSummary is the state of one flow for an event.
type RunSummary struct {
	Flow  string
	Step  string
	State store.State
	// Since is when it came to its step, or ended.
	Since time.Time
	// DueAt is when a waiting run is next tried.
	DueAt time.Time
	// WaitsFor is set if a waiting run is held back on purpose.
	WaitsFor routing.Wait
	// Group is that of a run of a serial flow.
	Group string
	// Behind is the run that a held run waits for: the first of its group.
	Behind *GroupHead
	// HeldUntil is when the run got its turn, if it had to wait for that.
	HeldUntil time.Time
	// PassedOver names the steps that were not done, because their condition was false.
	PassedOver []string
	// Error is that of the last attempt, if the run is still at that step.
	Error string
	// Outputs is only filled in for a single event.
	Outputs store.Outputs

	Token   int64
	Problem string // The id of its problem, if it is failing or dead.
}

// A GroupHead is the first run of a group.
type GroupHead struct {
	Source string
	Key    string
	State  store.State
}

// A ConflictSummary is a later delivery of an event's key with another type.
type ConflictSummary struct {
	Type       string
	ReceivedAt time.Time
	Deliveries int
}

// Events returns the summaries of the events with these ids, in the same order.
func Events(v store.View, ids []int64) ([]EventSummary, error) {
	events := make([]EventSummary, len(ids))
	if len(ids) == 0 {
		return events, nil
	}
	s := summaries{View: v, byID: map[int64]*EventSummary{}}
	s.in, s.args = store.InList(ids)
	for i, id := range ids {
		s.byID[id] = &events[i]
	}
	for _, read := range []func() error{s.readEvents, s.readRuns, s.readConflicts, s.readGroupHeads, s.applyRenames} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return events, nil
}

// summaries is the events that one call of [Events] fills in.
type summaries struct {
	store.View
	byID map[int64]*EventSummary
	in   string // The condition on their ids.
	args []any
}

func (s summaries) readEvents() error {
	query := `SELECT id, source, key, type, origin, received_at, deliveries,
		CASE WHEN deliveries > 0 THEN last_delivery_at END, erased_at, labels FROM events WHERE id ` + s.in
	return s.Query(query, s.args, func(row store.Row) error {
		e := EventSummary{Runs: []RunSummary{}, Conflicts: []ConflictSummary{}}
		err := row.Scan(&e.ID, store.SourceInto(&e.Source), &e.Key, &e.Type, &e.Origin, store.Time(&e.ReceivedAt),
			&e.Deliveries, store.Time(&e.LastDeliveryAt), store.Time(&e.ErasedAt), store.JSON(&e.Labels))
		if err == nil {
			*s.byID[e.ID] = e
		}
		return err
	})
}

func (s summaries) readRuns() error {
	query := `SELECT event_id, flow, step, state, token, since, tried_at, due_at, waits_for, grp, passed_over,
			turn_at, problem, ` + runs.LastErrorSQL + `
		FROM runs r WHERE event_id ` + s.in + ` ORDER BY event_id, flow`
	return s.Query(query, s.args, func(row store.Row) error {
		var id int64
		var r RunSummary
		var triedAt time.Time
		err := row.Scan(&id, &r.Flow, &r.Step, &r.State, &r.Token, store.Time(&r.Since), store.Time(&triedAt),
			store.Time(&r.DueAt), &r.WaitsFor, &r.Group, store.Words(&r.PassedOver), store.Time(&r.HeldUntil),
			&r.Problem, &r.Error)
		if err != nil {
			return err
		}
		r.translateTimes(triedAt, s.Now())
		s.byID[id].Runs = append(s.byID[id].Runs, r)
		return nil
	})
}

// translateTimes turns the times by which a queue is ordered into the times that people expect to see.
func (r *RunSummary) translateTimes(triedAt, now time.Time) {
	if r.WaitsFor != "" && r.Since.After(now) {
		r.Since = triedAt
	}
	switch {
	case r.State != store.Waiting:
		r.DueAt = time.Time{}
	case r.WaitsFor == routing.ForRename:
		r.DueAt = time.Time{}
		return
	case r.WaitsFor == routing.ForTurn:
	case r.DueAt.Before(r.Since):
		r.DueAt = r.Since
	}
	if r.WaitsFor != routing.ForTurn && !r.DueAt.After(now) {
		r.WaitsFor = "" // It is due, like any other.
	}
}

func (s summaries) readConflicts() error {
	query := `SELECT event_id, type, received_at, deliveries FROM conflicts
		WHERE event_id ` + s.in + ` ORDER BY received_at`
	return s.Query(query, s.args, func(row store.Row) error {
		var id int64
		var c ConflictSummary
		if err := row.Scan(&id, &c.Type, store.Time(&c.ReceivedAt), &c.Deliveries); err != nil {
			return err
		}
		s.byID[id].Conflicts = append(s.byID[id].Conflicts, c)
		return nil
	})
}

var findGroupHeads = store.NewLookup[runs.GroupID](`SELECT e.source, e.key, r.state FROM ` + runs.FirstRunOfGroupSQL +
	` JOIN events e ON e.id = r.event_id`)

func (s summaries) readGroupHeads() error {
	var held []*RunSummary
	var groups []runs.GroupID
	for _, e := range s.byID {
		for i := range e.Runs {
			if r := &e.Runs[i]; r.WaitsFor == routing.ForTurn {
				held = append(held, r)
				groups = append(groups, runs.GroupID{Flow: r.Flow, Group: r.Group})
			}
		}
	}
	findGroupHeads.Send(s.View, groups, func(i int, row store.Row) error {
		head := new(GroupHead)
		held[i].Behind = head
		return row.Scan(store.SourceInto(&head.Source), &head.Key, &head.State)
	})
	return s.Flush()
}

// applyRenames gives the runs' steps their present names, and says why a run waits at a step that may be renamed.
func (s summaries) applyRenames() error {
	history, err := s.History()
	for _, e := range s.byID {
		for i := range e.Runs {
			r := &e.Runs[i]
			steps := history.Steps(r.Flow)
			r.Step = steps.Present(r.Step)
			for i, step := range r.PassedOver {
				r.PassedOver[i] = steps.Present(step)
			}
			if r.WaitsFor == routing.ForRename {
				r.Error = steps.Question(r.Step)
			}
		}
	}
	return err
}
