package runs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
)

// A Pause keeps runs from being leased. An empty Step stands for every step of
// the flow, and an empty Flow for every flow.
type Pause struct {
	store.Queue
	Since  time.Time
	Reason string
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
func (p Pause) Holds(q store.Queue) bool {
	return p.Flow == "" || p.Flow == q.Flow && (p.Step == "" || p.Step == q.Step)
}

// Pauses is all the pauses in force.
type Pauses []Pause

// Hold reports whether q is paused.
func (ps Pauses) Hold(q store.Queue) bool {
	return slices.ContainsFunc(ps, func(p Pause) bool { return p.Holds(q) })
}

// HoldEverything reports whether one of the pauses is on all flows.
func (ps Pauses) HoldEverything() bool { return ps.Hold(store.Queue{}) }

// ReadPauses returns the pauses in force. A renamed step is listed only under its present name.
func ReadPauses(v store.View) (Pauses, error) {
	pauses, err := readPauses(v)
	if err != nil || len(pauses) == 0 {
		return pauses, err
	}
	history, err := v.History()
	hasOldName := func(p Pause) bool { return history.Steps(p.Flow).Present(p.Step) != p.Step }
	return slices.DeleteFunc(pauses, hasOldName), err
}

func readPauses(tx store.Tx) (Pauses, error) {
	pauses := Pauses{}
	tx.SendQuery(`SELECT flow, step, since, reason FROM pauses ORDER BY flow, step`, func(row store.Row) error {
		var p Pause
		err := row.Scan(&p.Flow, &p.Step, store.Time(&p.Since), &p.Reason)
		pauses = append(pauses, p)
		return err
	})
	err := tx.Flush()
	return pauses, err
}

// A step that has been renamed has a row under each of its names, so that it is paused
// on the nodes that still have an old one.

// underEachName calls change for q under each name of its step, and returns the most rows that it changed.
// The same commit records the action in the audit.
func underEachName(
	ctx context.Context, s *store.Store, action audit.Action, q store.Queue,
	change func(store.Tx, store.Queue) (int64, error),
) (most int64, err error) {
	entry := audit.New(ctx, action, audit.Selection{Flow: q.Flow, Step: q.Step})
	err = s.Write(ctx, func(t *store.Txn) error {
		t.WakeAll()
		history, err := t.History()
		if err != nil {
			return err
		}
		most = 0
		for _, step := range history.Steps(q.Flow).Names(q.Step) {
			changed, err := change(t, store.Queue{Flow: q.Flow, Step: step})
			if err != nil {
				return err
			}
			most = max(most, changed)
		}
		return audit.Record(t, entry, int(most))
	})
	return most, err
}

// AddPause puts a pause on q, unless it has one.
func AddPause(ctx context.Context, s *store.Store, q store.Queue, reason string) error {
	_, err := underEachName(ctx, s, audit.Pause, q, func(tx store.Tx, q store.Queue) (int64, error) {
		return tx.Exec(`INSERT INTO pauses (flow, step, since, reason) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			q.Flow, q.Step, tx.Now().UnixMicro(), reason)
	})
	return err
}

// Resume lifts the pause of q and those within it, and returns how many there were.
func Resume(ctx context.Context, s *store.Store, q store.Queue) (lifted int64, err error) {
	return underEachName(ctx, s, audit.Resume, q, func(tx store.Tx, q store.Queue) (int64, error) {
		return tx.Exec(`DELETE FROM pauses WHERE ? IN ('', flow) AND ? IN ('', step)`, q.Flow, q.Step)
	})
}

// Lift lifts the pause of q and no other, and reports false if there was none.
func Lift(ctx context.Context, s *store.Store, q store.Queue) (bool, error) {
	lifted, err := underEachName(ctx, s, audit.Resume, q, func(tx store.Tx, q store.Queue) (int64, error) {
		return tx.Exec(`DELETE FROM pauses WHERE flow = ? AND step = ?`, q.Flow, q.Step)
	})
	return lifted > 0, err
}

// CopyPause gives a step the pause of another step of its flow, if that has one.
func CopyPause(tx store.Tx, from store.Queue, step string) error {
	_, err := tx.Exec(`INSERT INTO pauses (flow, step, since, reason)
		SELECT flow, ?, since, reason FROM pauses WHERE flow = ? AND step = ? ON CONFLICT DO NOTHING`,
		step, from.Flow, from.Step)
	return err
}
