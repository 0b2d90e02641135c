package store

import (
	"context"
	"slices"
	"time"
)

// Removed is the error of a run whose last step was taken out of its flow.
const Removed = "its step was removed from the flow; put it back and retry the run, or skip it"

// Redirect sends runs that stand at a step which f no longer has on to their
// next step in f. It moves a few hundred at most, and returns how many. It leaves
// them all alone while they are paused, or any running node still has the step.
// If the step was only renamed, its runs keep their due times and their retries.
//
// A run with no step left dies, because a forgotten flag must not pass for finished
// work. The exception is a run that was sent to the step only for the sake of
// another node, which has since gone: it passes the step over. So does a run that
// waited at a new step, once the edit that added the step is rolled back.
func (s *Store) Redirect(ctx context.Context, f Flow, old string) (moved int, err error) {
	from := Queue{Flow: f.Name, Step: old}
	stay, err := Read(ctx, s, func(v View) (bool, error) {
		published, err := v.Published()
		if err != nil {
			return false, err
		}
		pauses, err := v.Pauses()
		isRenamed := f.Earlier.Present(old) != old // Its pause is then on the new name.
		return published.Knows(from) || pauses.Hold(from) && !isRenamed, err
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
	place      Place
	passedOver string
}

func lockStrays(t *txn, q Queue) ([]stray, error) {
	return Select(t, `SELECT event_id, flow, token + 1, grp, turn, attempts, waits_for, outputs, passed_over, reached
		FROM runs WHERE flow = ? AND step = ? AND due_at IS NOT NULL AND (state = 'waiting' OR due_at <= ?)
		LIMIT 250 FOR UPDATE SKIP LOCKED`, []any{q.Flow, q.Step, t.Now().UnixMicro()},
		func(r *stray) []any {
			return []any{
				&r.Event, &r.Flow, &r.Token, &r.Group, &r.Position, &r.Attempts, &r.waitsFor,
				JSON(&r.place.Outputs), &r.passedOver, &r.place.Reached,
			}
		})
}

func redirect(t *txn, f Flow, old string, strays []stray) error {
	var moving []advanceRow
	var ending []turnRow
	var renamed []renameRow
	for _, r := range strays {
		if step := r.sameStepIn(f, old); step != "" {
			renamed = append(renamed, renameRow{Event: r.Event, Flow: r.Flow, Old: old, Step: step})
			t.wakeAll()
			continue
		}
		r.place.PassedOver = splitSteps(r.passedOver)
		next := t.cluster().next(f, old, r.place)
		isRolledBack := r.waitsFor == ForRename &&
			slices.ContainsFunc(f.Steps, func(step string) bool { return f.Earlier.MayBe(step, old) })
		if next.step == "" && r.waitsFor != ForNode && !isRolledBack {
			r.kill(t, old, t.Now())
			continue
		}
		if next.step == "" && r.waitsFor == ForNode {
			next.PassedOver = append(next.PassedOver, old)
		}
		row := advanceTo(next, old, t.Now())
		row.Lease = r.Lease
		if row.State == Done {
			ending = append(ending, turnRow{RunID: r.RunID, Turn: r.Turn})
		}
		moving = append(moving, row)
		t.wakeFor(Queue{Flow: f.Name, Step: row.Step}, row.DueAt)
	}
	lockGroups(t, groupsOf(ending))
	renameRuns.send(t, renamed, nil)
	redirectRuns.send(t, moving, nil)
	return leaveGroups(t, ending)
}

// sameStepIn returns the step of f at which the run should go on waiting just as it does, or "".
func (r stray) sameStepIn(f Flow, old string) string {
	for _, step := range f.Steps {
		keepsItsDelay := r.waitsFor == ForDelay && f.Earlier.MayBe(step, old)
		if step == f.Earlier.Present(old) || keepsItsDelay {
			return step
		}
	}
	return ""
}

// dueAfterAnswer is the due time of the runs that wait to hear whether their step is new
// or renamed. It is never reached, and lets the index of their queue find them.
var dueAfterAnswer = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

type queueRow struct {
	Flow  string    `db:"flow"`
	Step  string    `db:"step"`
	DueAt time.Time `db:"due_at"`
}

var findRunsAwaitingAnswer = lookup[queueRow](
	`SELECT event_id FROM runs WHERE flow = :flow AND step = :step AND due_at = :due_at LIMIT 1`)

// ReleaseAnswered makes a few hundred of the runs due that have waited to hear whether
// the step of q is new or renamed.
func (s *Store) ReleaseAnswered(ctx context.Context, q Queue) error {
	return s.write(ctx, func(t *txn) error {
		rows, err := Select(t, `SELECT event_id, flow, since FROM runs WHERE flow = ? AND step = ? AND due_at = ?
			LIMIT 250 FOR UPDATE SKIP LOCKED`, []any{q.Flow, q.Step, dueAfterAnswer.UnixMicro()},
			func(r *releaseRow) []any {
				r.DueAt = t.Now()
				r.At = t.Now()
				return []any{&r.Event, &r.Flow, Time(&r.Since)}
			})
		releaseRuns.send(t, rows, nil)
		t.wakeAll()
		return err
	})
}

func (r stray) kill(tx Tx, step string, now time.Time) {
	r.Attempts++
	last := Attempt{Outcome: AttemptDead, Step: step, Number: r.Attempts, StartedAt: now, Error: Removed}
	settleUnheldRuns.send(tx, []settleRow{die(r.Lease, r.Progress, now)}, nil)
	insertAttempts.send(tx, []attemptRow{{Lease: r.Lease, Attempt: last}}, nil)
}
