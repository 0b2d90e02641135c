package store

import (
	"context"
	"time"
)

// QueueStatus is what a worker polls for.
type QueueStatus struct {
	Now    time.Time
	Pauses Pauses
	// FirstDue holds, for each queue with runs in it, when the first of them is due.
	FirstDue map[Queue]time.Time
	// AwaitingAnswer holds the queues in which runs wait to hear whether the step is new or renamed.
	AwaitingAnswer []Queue
	// Changes holds the ids of the bulk changes that are under way.
	Changes []string
	// Late holds the sources that have expected jobs past their deadline. It is empty while
	// everything is paused: a store that was just restored has yet to learn which jobs have ended.
	Late []string
}

// QueueStatus reports what is paused and where there is work.
func (s *Store) QueueStatus(ctx context.Context) (QueueStatus, error) {
	return Read(ctx, s, func(v View) (status QueueStatus, err error) {
		sendForLateSources(v.tx, &status.Late)
		if status.FirstDue, err = v.tx.Queues(); err != nil {
			return status, err
		}
		var queues []queueRow
		for q := range status.FirstDue {
			queues = append(queues, queueRow{Flow: q.Flow, Step: q.Step, DueAt: dueAfterAnswer})
		}
		findRunsAwaitingAnswer.send(v.tx, queues, func(i int, _ Row) error {
			status.AwaitingAnswer = append(status.AwaitingAnswer, Queue{Flow: queues[i].Flow, Step: queues[i].Step})
			return nil
		})
		if status.Pauses, err = readPauses(v.tx); err != nil {
			return status, err
		}
		if status.Pauses.HoldEverything() {
			status.Late = nil
		}
		status.Now = v.Now()
		status.Changes, err = SelectColumn[string](v.tx,
			`SELECT id FROM changes WHERE state = 'confirmed' ORDER BY counted_at`)
		return status, err
	})
}

// FreshFrom divides a queue in two. The runs of a large retry or replay get due
// times before it, in the order of their events, so that a worker can give all
// other runs the first turn.
var FreshFrom = time.Date(1971, time.January, 1, 0, 0, 0, 0, time.UTC)

// backgroundDue returns the due time of an event's run in a large change.
func backgroundDue(event int64) time.Time { return time.UnixMicro(event) }
