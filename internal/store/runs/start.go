package runs

import (
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// A New is a run that is about to start.
type New struct {
	ID
	First routing.Destination
	Group string // Empty unless its flow is serial.
}

// Start starts the runs of events that the same transaction has added.
func Start(t *store.Txn, all []New) error {
	rows := make([]startRow, len(all))
	for i, run := range all {
		rows[i] = startRow{ID: run.ID, arrival: arriveAt(run.First, t.Now()), Turn: Turn{Group: run.Group}}
	}
	if err := enqueue(t, rows); err != nil {
		return err
	}
	startFirstRuns.Send(t, rows, nil)
	return nil
}

// enqueue gives runs that are about to start their places in their groups and in their queues.
// The runs of one queue get due times a microsecond apart, the last of them now, so that
// a queue is in the order of acceptance.
func enqueue(t *store.Txn, rows []startRow) error {
	if err := joinGroups(t, rows); err != nil {
		return err
	}
	earlierBy := map[store.Queue]time.Duration{}
	for i := range slices.Backward(rows) {
		row := &rows[i]
		q := store.Queue{Flow: row.Flow, Step: row.Step}
		if row.DueAt.Equal(t.Now()) {
			row.DueAt = row.DueAt.Add(-earlierBy[q])
			earlierBy[q] += time.Microsecond
		}
		t.WakeIfDue(q, row.DueAt)
	}
	return nil
}

var findContextQueues = store.NewLookup[contextRow](`SELECT flow, step FROM runs WHERE ` + needsContext)

// ReleaseFromContext makes those runs of some events due that wait for an expectation, or have died for want of one.
func ReleaseFromContext(t *store.Txn, events []int64) {
	rows := make([]contextRow, len(events))
	for i, event := range events {
		rows[i] = contextRow{Event: event, Now: t.Now()}
	}
	findContextQueues.Send(t, rows, func(_ int, row store.Row) error {
		var q store.Queue
		err := row.Scan(&q.Flow, &q.Step)
		t.Wake(q)
		return err
	})
	releaseContextRuns.Send(t, rows, nil)
}
