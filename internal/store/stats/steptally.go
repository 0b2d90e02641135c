package stats

import (
	"strconv"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// keepStepMinutes is how many of the minutes in which a step did something are remembered.
const keepStepMinutes = 60

// A StepTally counts some attempts of one step.
type StepTally struct {
	Done     int64         `db:"done"`
	Failed   int64         `db:"failed"`
	Duration time.Duration `db:"duration"` // Of those that were done, together.
}

// Plus returns the sum of two tallies.
func (t StepTally) Plus(other StepTally) StepTally {
	return StepTally{Done: t.Done + other.Done, Failed: t.Failed + other.Failed, Duration: t.Duration + other.Duration}
}

type stepMinuteID struct {
	Flow   string    `db:"flow"`
	Step   string    `db:"step"`
	Minute time.Time `db:"minute"`
}

// A StepMinute is the attempts that one step ended in one minute, on all nodes.
type StepMinute struct {
	stepMinuteID
	StepTally
}

var (
	insertStepMinutes = store.InsertInto[stepMinuteID]("step_tallies")
	addToStepMinutes  = store.NewStatement[StepMinute](store.Bulk{
		Kind: store.Update, Table: "step_tallies", Where: `flow = :flow AND step = :step AND minute = :minute`,
		Set: `done = done + :done, failed = failed + :failed, duration = duration + :duration`,
	})
	forgetStepMinutes = store.NewStatement[stepMinuteID](store.Bulk{
		Kind: store.Delete, Table: "step_tallies",
		Where: `flow = :flow AND step = :step AND minute <= (SELECT t.minute FROM step_tallies t
			WHERE t.flow = :flow AND t.step = :step AND t.minute <= :minute
			ORDER BY t.minute DESC LIMIT 1 OFFSET ` + strconv.Itoa(keepStepMinutes) + `)`,
	})
)

func (report Report) addStepTallies(tx store.Tx) {
	var ids []stepMinuteID
	var rows []StepMinute
	for q, tally := range report.Steps {
		id := stepMinuteID{Flow: q.Flow, Step: q.Step, Minute: tx.Now().Truncate(time.Minute)}
		ids = append(ids, id)
		rows = append(rows, StepMinute{stepMinuteID: id, StepTally: tally})
	}
	insertStepMinutes.Send(tx, ids, nil)
	addToStepMinutes.Send(tx, rows, nil)
	forgetStepMinutes.Send(tx, ids, nil)
}

// StepMinutes returns the latest minutes of work of every step.
func StepMinutes(v store.View) ([]StepMinute, error) {
	return store.Select(v, `SELECT flow, step, minute, done, failed, duration FROM step_tallies`, nil,
		func(m *StepMinute) []any {
			return []any{&m.Flow, &m.Step, store.Time(&m.Minute), &m.Done, &m.Failed, &m.Duration}
		})
}
