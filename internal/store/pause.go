package store

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Pause keeps runs from being leased. An empty Step stands for every step of
// the flow, and an empty Flow for every flow.
type Pause struct {
	Queue
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`
}

// Scope says what is paused: "everything", a flow or a step.
func (p Pause) Scope() string {
	switch {
	case p.Flow == "":
		return "everything"
	case p.Step == "":
		return p.Flow
	default:
		return p.Queue.String()
	}
}

func (p Pause) String() string {
	text := fmt.Sprintf("%s, since %s", p.Scope(), p.Since.Local().Format(time.DateTime))
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// Holds reports whether p covers q.
func (p Pause) Holds(q Queue) bool {
	return p.Flow == "" || p.Flow == q.Flow && (p.Step == "" || p.Step == q.Step)
}

// Pauses is all the pauses in force.
type Pauses []Pause

// Hold reports whether q is paused.
func (ps Pauses) Hold(q Queue) bool {
	return slices.ContainsFunc(ps, func(p Pause) bool { return p.Holds(q) })
}

// HoldEverything reports whether one of the pauses is on all flows.
func (ps Pauses) HoldEverything() bool { return ps.Hold(Queue{}) }

// Pauses returns the pauses in force.
func (v View) Pauses() (Pauses, error) { return readPauses(v.tx) }

func readPauses(tx Tx) (Pauses, error) {
	pauses := Pauses{}
	tx.SendQuery(`SELECT flow, step, since, reason FROM pauses ORDER BY flow, step`, func(row Row) error {
		var p Pause
		err := row.Scan(&p.Flow, &p.Step, Time(&p.Since), &p.Reason)
		pauses = append(pauses, p)
		return err
	})
	err := tx.Flush()
	return pauses, err
}

// Pause puts a pause on q, unless it has one.
func (s *Store) Pause(ctx context.Context, q Queue, reason string) error {
	return s.write(ctx, func(t *txn) error {
		t.wakeAll()
		_, err := t.Exec(`INSERT INTO pauses (flow, step, since, reason) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			q.Flow, q.Step, t.Now().UnixMicro(), reason)
		return err
	})
}

// Resume lifts the pause of q and those within it, and returns how many there were.
func (s *Store) Resume(ctx context.Context, q Queue) (lifted int64, err error) {
	err = s.write(ctx, func(t *txn) (err error) {
		t.wakeAll()
		lifted, err = t.Exec(`DELETE FROM pauses WHERE ? IN ('', flow) AND ? IN ('', step)`, q.Flow, q.Step)
		return err
	})
	return lifted, err
}

// Lift lifts the pause of q and no other, and reports false if there was none.
func (s *Store) Lift(ctx context.Context, q Queue) (bool, error) {
	var lifted int64
	err := s.write(ctx, func(t *txn) (err error) {
		t.wakeAll()
		lifted, err = t.Exec(`DELETE FROM pauses WHERE flow = ? AND step = ?`, q.Flow, q.Step)
		return err
	})
	return lifted > 0, err
}
