package expectations

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// ErrOtherKey is returned by [Again] for a key that is of neither the present try nor the one before it.
var ErrOtherKey = errors.New("that is not the idempotency key of its latest try")

// Again opens an expectation for another try, if after is the idempotency key of its present one.
// A repeat of the call that began the present try changes nothing. If within is zero, the new try
// has as long as the first had. Again returns the expectation as it then is, or nil if there is none.
func Again(ctx context.Context, s *store.Store, job Job, after string, within time.Duration) (*Expectation, error) {
	var x *Row
	err := s.Write(ctx, func(t *store.Txn) error {
		found, err := Lock(t, []Job{job})
		x = found[job]
		switch {
		case err != nil || x == nil:
			return err
		case x.UID != "" && after == x.IdempotencyKey(x.Try):
			err = reopen(t, x, cmp.Or(within, x.firstWithin()))
		case x.Try == 1 || after != x.IdempotencyKey(x.Try-1):
			return ErrOtherKey
		}
		return cmp.Or(err, ReadContexts(t, x))
	})
	if err != nil || x == nil {
		return nil, err
	}
	return &x.Expectation, nil
}

type reopenedRow struct {
	Job
	Now      time.Time `db:"now"`
	Deadline time.Time `db:"deadline"`
}

var reopenRows = store.UpdateIn[reopenedRow]("expectations",
	`state = 'open', try = try + 1, reopened_at = :now, first_deadline = coalesce(first_deadline, deadline),
	deadline = :deadline, check_at = :deadline, ended_at = NULL, overdue_at = NULL, event_id = 0`, isJob)

func reopen(t *store.Txn, x *Row, within time.Duration) error {
	now := t.Now().Truncate(time.Microsecond).UTC()
	x.State = Open
	x.Try++
	x.ReopenedAt = now
	x.Deadline = now.Add(within.Truncate(time.Microsecond))
	x.OverdueAt = time.Time{}
	x.MetAt = time.Time{}
	x.event = 0
	reopenRows.Send(t, []reopenedRow{{Job: x.Job, Now: now, Deadline: x.Deadline}}, nil)
	insertLabels.Send(t, labelRows([]*Row{x}), nil)
	t.Expectations = append(t.Expectations, x.UID)

	// If a failover has lost an earlier call, the job of this try may have ended already.
	var ended store.Ref
	hasEnded, err := store.Get(t, `SELECT e.id, e.source, e.key FROM bindings b JOIN events e ON e.id = b.event_id
		WHERE b.uid = ? AND b.try = ? AND b.ended_at IS NOT NULL ORDER BY b.ended_at`,
		[]any{x.UID, x.Try}, store.RefFields(&ended)...)
	if hasEnded && x.meet(ended, now) {
		recordMet(t, []*Row{x})
	}
	return err
}

// GiveUID gives a random id to an expectation that a store of an earlier format had.
func GiveUID(ctx context.Context, s *store.Store, job Job) error {
	return s.Write(ctx, func(t *store.Txn) error {
		t.LockJobs([]string{job.ID}, false)
		_, err := t.Exec(`UPDATE expectations SET uid = ? WHERE id = ? AND source = ? AND uid IS NULL`,
			newUID(t.Now()), job.ID, store.SourceName(job.Source))
		return err
	})
}
