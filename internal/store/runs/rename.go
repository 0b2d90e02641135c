package runs

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// RenameDead moves the dead runs of a step to its new name. Its waiting runs are moved by [Redirect].
func RenameDead(t *store.Txn, from store.Queue, step string) {
	renameDeadRuns.Send(t, []renameRow{{ID: ID{Flow: from.Flow}, Old: from.Step, Step: step}}, nil)
}

// neverDue is the due time of the runs that wait for the user to decide whether their step
// is new or renamed. It lets the index of their queue find them.
var neverDue = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

type dueRow struct {
	store.Queue
	DueAt time.Time `db:"due_at"`
}

var findDueAt = store.NewLookup[dueRow](
	`SELECT event_id FROM runs WHERE flow = :flow AND step = :step AND due_at = :due_at LIMIT 1`)

// UndecidedRenames returns those of the queues in which runs wait for the user
// to decide whether the step is new or renamed.
func UndecidedRenames(v store.View, queues []store.Queue) (awaiting []store.Queue, err error) {
	rows := make([]dueRow, len(queues))
	for i, q := range queues {
		rows[i] = dueRow{Queue: q, DueAt: neverDue}
	}
	findDueAt.Send(v, rows, func(i int, _ store.Row) error {
		awaiting = append(awaiting, queues[i])
		return nil
	})
	err = v.Flush()
	return awaiting, err
}

// ReleaseDecided makes a few hundred of the runs due that have waited for the user to decide whether
// the step of q is new or renamed.
func ReleaseDecided(ctx context.Context, s *store.Store, q store.Queue) error {
	return s.Write(ctx, func(t *store.Txn) error {
		now := t.Now()
		rows, err := store.Select(t, `SELECT event_id, flow, since FROM runs WHERE flow = ? AND step = ? AND due_at = ?
			LIMIT 250 FOR UPDATE SKIP LOCKED`, []any{q.Flow, q.Step, neverDue.UnixMicro()},
			func(r *releaseRow) []any {
				r.DueAt = now
				r.At = now
				return []any{&r.Event, &r.Flow, store.Time(&r.Since)}
			})
		releaseRuns.Send(t, rows, nil)
		t.WakeAll()
		return err
	})
}
