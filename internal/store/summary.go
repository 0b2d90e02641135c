package store

import "time"

// The types of this file and the next are what an operator sees of an event.
// Their JSON is promised to users.

// An EventSummary is an event with its runs and conflicts.
type EventSummary struct {
	ID         int64     `json:"-"`
	Source     string    `json:"source"`
	Key        string    `json:"key"`
	Type       string    `json:"type"`
	Origin     Origin    `json:"origin"`
	ReceivedAt time.Time `json:"received_at"`
	// Deliveries counts the key's webhooks: the first, its duplicates and its conflicts.
	Deliveries     int               `json:"deliveries"`
	LastDeliveryAt time.Time         `json:"last_delivery_at,omitzero"`
	ErasedAt       time.Time         `json:"erased_at,omitzero"`
	Labels         map[string]string `json:"labels"`
	Runs           []RunSummary      `json:"runs"`
	Conflicts      []ConflictSummary `json:"conflicts"`
}

// A RunSummary is where one flow stands for an event.
type RunSummary struct {
	Flow  string `json:"flow"`
	Step  string `json:"step"`
	State State  `json:"state"`
	// Since is when it came to its step, or ended.
	Since time.Time `json:"since"`
	// DueAt is when a waiting run is next tried.
	DueAt time.Time `json:"due_at,omitzero"`
	// WaitsFor is set if a waiting run is held back on purpose.
	WaitsFor Wait `json:"waits_for,omitempty"`
	// Group is that of a run of a serial flow.
	Group string `json:"group,omitempty"`
	// Behind is the run that a held run waits for: the first of its group.
	Behind *GroupHead `json:"behind,omitempty"`
	// PassedOver names the steps that were not done, because their condition was false.
	PassedOver []string `json:"passed_over,omitempty"`
	// Error is that of the last attempt, if the run has not got past it.
	Error string `json:"error,omitempty"`
	// Outputs is only filled in for a single event.
	Outputs Outputs `json:"outputs,omitempty"`

	Token   int64  `json:"-"`
	Problem string `json:"-"` // The id of its problem, if it is failing or dead.
}

// A GroupHead is the first run of a group.
type GroupHead struct {
	Source string `json:"source"`
	Key    string `json:"key"`
	State  State  `json:"state"`
}

// A ConflictSummary is a later delivery of an event's key with another type.
type ConflictSummary struct {
	Type       string    `json:"type"`
	ReceivedAt time.Time `json:"received_at"`
	Deliveries int       `json:"deliveries"`
}

// Events returns the summaries of the events with these ids, in the same order.
func (v View) Events(ids []int64) ([]EventSummary, error) {
	events := make([]EventSummary, len(ids))
	if len(ids) == 0 {
		return events, nil
	}
	s := summaries{View: v, byID: map[int64]*EventSummary{}}
	s.in, s.args = inList(ids)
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

// summaries is the events that one call of [View.Events] fills in.
type summaries struct {
	View
	byID map[int64]*EventSummary
	in   string // The condition on their ids.
	args []any
}

func (s summaries) readEvents() error {
	query := `SELECT id, source, key, type, origin, received_at, deliveries,
		CASE WHEN deliveries > 0 THEN last_delivery_at END, erased_at, labels FROM events WHERE id ` + s.in
	return s.tx.Query(query, s.args, func(row Row) error {
		e := EventSummary{Runs: []RunSummary{}, Conflicts: []ConflictSummary{}}
		err := row.Scan(&e.ID, SourceInto(&e.Source), &e.Key, &e.Type, &e.Origin, Time(&e.ReceivedAt),
			&e.Deliveries, Time(&e.LastDeliveryAt), Time(&e.ErasedAt), JSON(&e.Labels))
		if err == nil {
			*s.byID[e.ID] = e
		}
		return err
	})
}

func (s summaries) readRuns() error {
	query := `SELECT event_id, flow, step, state, token, since, tried_at, due_at, waits_for, grp, passed_over,
			problem, ` + lastError + `
		FROM runs r WHERE event_id ` + s.in + ` ORDER BY event_id, flow`
	return s.tx.Query(query, s.args, func(row Row) error {
		var id int64
		var r RunSummary
		var triedAt time.Time
		var passedOver string
		err := row.Scan(&id, &r.Flow, &r.Step, &r.State, &r.Token, Time(&r.Since), Time(&triedAt), Time(&r.DueAt),
			&r.WaitsFor, &r.Group, &passedOver, &r.Problem, &r.Error)
		if err != nil {
			return err
		}
		r.PassedOver = splitSteps(passedOver)
		r.translateTimes(triedAt, s.Now())
		s.byID[id].Runs = append(s.byID[id].Runs, r)
		return nil
	})
}

// translateTimes turns the times that order a queue into those that people expect.
func (r *RunSummary) translateTimes(triedAt, now time.Time) {
	if r.WaitsFor != "" && r.Since.After(now) {
		r.Since = triedAt
	}
	switch {
	case r.State != Waiting:
		r.DueAt = time.Time{}
	case r.WaitsFor == ForRename:
		r.DueAt = time.Time{}
		return
	case r.WaitsFor == ForTurn:
	case r.DueAt.Before(r.Since):
		r.DueAt = r.Since
	}
	if r.WaitsFor != ForTurn && !r.DueAt.After(now) {
		r.WaitsFor = "" // It is due, like any other.
	}
}

func (s summaries) readConflicts() error {
	query := `SELECT event_id, type, received_at, deliveries FROM conflicts
		WHERE event_id ` + s.in + ` ORDER BY received_at`
	return s.tx.Query(query, s.args, func(row Row) error {
		var id int64
		var c ConflictSummary
		if err := row.Scan(&id, &c.Type, Time(&c.ReceivedAt), &c.Deliveries); err != nil {
			return err
		}
		s.byID[id].Conflicts = append(s.byID[id].Conflicts, c)
		return nil
	})
}

var findGroupHeads = lookup[groupID](`SELECT e.source, e.key, r.state FROM ` + firstRunOfGroup +
	` JOIN events e ON e.id = r.event_id`)

func (s summaries) readGroupHeads() error {
	var held []*RunSummary
	var groups []groupID
	for _, e := range s.byID {
		for i := range e.Runs {
			if r := &e.Runs[i]; r.WaitsFor == ForTurn {
				held = append(held, r)
				groups = append(groups, groupID{Flow: r.Flow, Group: r.Group})
			}
		}
	}
	findGroupHeads.send(s.tx, groups, func(i int, row Row) error {
		head := new(GroupHead)
		held[i].Behind = head
		return row.Scan(SourceInto(&head.Source), &head.Key, &head.State)
	})
	return s.tx.Flush()
}

// applyRenames gives the runs' steps their present names, and says why a run waits at a step that may be renamed.
func (s summaries) applyRenames() error {
	history, err := s.renames()
	for _, e := range s.byID {
		for i := range e.Runs {
			r := &e.Runs[i]
			steps := history.Steps(r.Flow)
			r.Step = steps.Present(r.Step)
			for i, step := range r.PassedOver {
				r.PassedOver[i] = steps.Present(step)
			}
			if r.WaitsFor == ForRename {
				r.Error = steps.Question(r.Step)
			}
		}
	}
	return err
}
