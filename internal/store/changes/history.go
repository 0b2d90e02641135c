package changes

import (
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// maxHistory is how many of the changes to an event's runs are shown: the latest.
const maxHistory = 200

// A PastChange is a retry, replay or skip that one run has had.
type PastChange struct {
	Flow   string    `db:"flow"`
	Change string    `db:"change_id"`
	At     time.Time `db:"at"`
	Verb   Verb      `db:"verb"`
	By     string    `db:"actor"`
	Step   string    `db:"step"` // The step that the run was at. It is empty if the flow had never run.
	// Outputs holds the outputs that a replay removed.
	Outputs store.Outputs
}

type historyRow struct {
	Event int64 `db:"event_id"`
	PastChange
}

var (
	insertHistory = store.InsertInto[historyRow]("run_history")
	keepOutputs   = store.NewStatement[historyRow](store.Bulk{
		Kind: store.Update, Table: "run_history", Where: `event_id = :event_id AND flow = :flow AND change_id = :change_id`,
		Set: `outputs = (SELECT r.outputs FROM runs r WHERE r.event_id = :event_id AND r.flow = :flow)`,
	})
)

// recordHistory adds c to the history of runs. It must be called before they are changed.
func (c *Change) recordHistory(t *store.Txn, all []*runs.Locked) {
	var rows, withOutputs []historyRow
	for _, run := range all {
		past := PastChange{Flow: run.Flow, Change: c.ID, At: t.Now(), Verb: c.Verb, By: c.By, Step: run.Step}
		row := historyRow{Event: run.Event, PastChange: past}
		rows = append(rows, row)
		if c.Verb == Replay && run.Exists {
			withOutputs = append(withOutputs, row)
		}
	}
	insertHistory.Send(t, rows, nil)
	keepOutputs.Send(t, withOutputs, nil)
}

// History returns the latest changes to the runs of an event, oldest first.
func History(v store.View, event int64) ([]PastChange, error) {
	history, err := store.Select(v, `SELECT flow, change_id, at, verb, actor, step, outputs FROM run_history
		WHERE event_id = ? ORDER BY at DESC LIMIT ?`, []any{event, maxHistory},
		func(c *PastChange) []any {
			return []any{&c.Flow, &c.Change, store.Time(&c.At), &c.Verb, &c.By, &c.Step, store.JSON(&c.Outputs)}
		})
	slices.Reverse(history)
	return history, err
}
