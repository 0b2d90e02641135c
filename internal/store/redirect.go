package store

import (
	"context"
	"time"
)

// Removed is the error of a run whose last step was taken out of its flow.
const Removed = "its step was removed from the flow; put it back and retry the run, or skip it"

// Redirect sends runs that stand at a step which f no longer has on to their
// next step in f. It moves a few hundred at most, and returns how many. It leaves
// them all alone while they are paused, or any running node still has the step.
//
// A run with no step left dies, because a forgotten flag must not pass for finished
// work. The exception is a run that was sent to the step only for the sake of
// another node, which has since gone: it passes the step over.
func (s *Store) Redirect(ctx context.Context, f Flow, old string) (moved int, err error) {
	from := Queue{Flow: f.Name, Step: old}
	stay, err := Read(ctx, s, func(v View) (bool, error) {
		published, err := v.Published()
		if err != nil {
			return false, err
		}
		pauses, err := v.Pauses()
		return published.Knows(from) || pauses.Hold(from), err
	})
	if err != nil || stay {
		return 0, err
	}
	err = s.write(ctx, func(t *txn) error {
		strays, err := lockStrays(t, from)
		if err != nil {
			return err
		}
		moved = len(strays)
		return redirect(t, f, old, strays)
	})
	return moved, err
}

// A stray is a run at a step that was removed, with the token that it gets next.
type stray struct {
	Lease
	Turn
	Progress
	waitsFor   Wait
	outputs    Outputs
	passedOver string
}

func lockStrays(t *txn, q Queue) ([]stray, error) {
	return Select(t, `SELECT event_id, flow, token + 1, grp, turn, attempts, waits_for, outputs, passed_over FROM runs
		WHERE flow = ? AND step = ? AND due_at IS NOT NULL AND (state = 'waiting' OR due_at <= ?)
		LIMIT 250 FOR UPDATE SKIP LOCKED`, []any{q.Flow, q.Step, t.Now().UnixMicro()},
		func(r *stray) []any {
			return []any{
				&r.Event, &r.Flow, &r.Token, &r.Group, &r.Position, &r.Attempts, &r.waitsFor, JSON(&r.outputs), &r.passedOver,
			}
		})
}

func redirect(t *txn, f Flow, old string, strays []stray) error {
	var moving []advanceRow
	var ending []turnRow
	for _, r := range strays {
		next := t.cluster().next(f, r.outputs)
		if next.step == "" && r.waitsFor != ForNode {
			r.kill(t, old, t.Now())
			continue
		}
		row := advanceTo(next, old, t.Now())
		row.Lease = r.Lease
		row.Outputs = object(r.outputs)
		row.PassedOver = r.passedOver
		if row.State == Done {
			row.PassedOver = joinSteps(append(splitSteps(r.passedOver), old))
			ending = append(ending, turnRow{RunID: r.RunID, Turn: r.Turn})
		}
		moving = append(moving, row)
		t.wakeFor(Queue{Flow: f.Name, Step: row.Step}, row.DueAt)
	}
	lockGroups(t, groupsOf(ending))
	redirectRuns.send(t, moving, nil)
	return leaveGroups(t, ending)
}

func (r stray) kill(tx Tx, step string, now time.Time) {
	r.Attempts++
	last := Attempt{Outcome: AttemptDead, Step: step, Number: r.Attempts, StartedAt: now, Error: Removed}
	settleUnheldRuns.send(tx, []settleRow{die(r.Lease, r.Progress, now)}, nil)
	insertAttempts.send(tx, []attemptRow{{Lease: r.Lease, Attempt: last}}, nil)
}
