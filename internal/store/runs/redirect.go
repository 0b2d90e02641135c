package runs

import (
	"context"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// This file moves the runs that an edit of their flow has left at a step which no longer exists.

// Redirect sends runs that are at the step old, which f no longer has, to their next step in f.
// It moves a few hundred at most, and returns how many. It moves none while a running node
// still has the step, or while it is paused and was not renamed.
//
// If the step was only renamed, its runs keep their due times and their retries. Otherwise a
// run with no step left dies, so that a step removed by mistake does not look like finished work.
func Redirect(ctx context.Context, s *store.Store, f routing.Flow, old string) (moved int, err error) {
	from := store.Queue{Flow: f.Name, Step: old}
	mustStay, err := store.Read(ctx, s, func(v store.View) (bool, error) {
		published, err := nodes.ReadPublished(v)
		if err != nil {
			return false, err
		}
		pauses, err := ReadPauses(v)
		return published.HasStep(from) || pauses.Hold(from) && !isRenamed(f, old), err
	})
	if err != nil || mustStay {
		return 0, err
	}
	err = s.Write(ctx, func(t *store.Txn) error {
		orphans, err := lockOrphans(t, from)
		if err != nil {
			return err
		}
		moved = len(orphans)
		return redirect(t, f, old, orphans)
	})
	return moved, err
}

func isRenamed(f routing.Flow, old string) bool { return f.Earlier.Present(old) != old }

// An orphan is a run at a step that was removed. Its Lease has the token that it gets next.
type orphan struct {
	Lease
	Turn
	Progress
	routing.Place
	waitsFor routing.Wait
}

func lockOrphans(t *store.Txn, q store.Queue) ([]orphan, error) {
	return store.Select(t, `SELECT event_id, flow, token + 1, grp, turn, attempts, waits_for, outputs, passed_over, reached
		FROM runs WHERE flow = ? AND step = ? AND due_at IS NOT NULL AND (state = 'waiting' OR due_at <= ?)
		LIMIT 250 FOR UPDATE SKIP LOCKED`, []any{q.Flow, q.Step, t.Now().UnixMicro()},
		func(r *orphan) []any {
			return []any{
				&r.Event, &r.Flow, &r.Token, &r.Group, &r.Position, &r.Attempts, &r.waitsFor,
				store.JSON(&r.Outputs), store.Words(&r.PassedOver), &r.Reached,
			}
		})
}

func redirect(t *store.Txn, f routing.Flow, old string, orphans []orphan) error {
	cluster, err := nodes.Cluster(t)
	if err != nil {
		return err
	}
	var renamed []renameRow
	var moving []advanceRow
	var ending []turnRow
	for _, r := range orphans {
		if step := r.stepToKeepWaitingAt(f, old); step != "" {
			renamed = append(renamed, renameRow{ID: r.ID, Old: old, Step: step})
			t.WakeAll()
			continue
		}
		next := cluster.Next(f, old, r.Place)
		if next.Step == "" {
			if !r.mayEndWithout(f, old) {
				r.kill(t, old)
				continue
			}
			next.PassedOver = append(next.PassedOver, old)
			ending = append(ending, turnRow{ID: r.ID, Turn: r.Turn})
		}
		row := advanceTo(r.Lease, next, old, t.Now())
		moving = append(moving, row)
		t.WakeIfDue(store.Queue{Flow: f.Name, Step: row.Step}, row.DueAt)
	}
	lockGroups(t, groupsOf(ending))
	renameRuns.Send(t, renamed, nil)
	redirectRuns.Send(t, moving, nil)
	return leaveGroups(t, ending)
}

// stepToKeepWaitingAt returns the step of f at which the run should go on waiting just as it does now, or "".
func (r orphan) stepToKeepWaitingAt(f routing.Flow, old string) string {
	for _, step := range f.Steps {
		keepsItsDelay := r.waitsFor == routing.ForDelay && f.Earlier.IsOrReplaces(step, old)
		if step == f.Earlier.Present(old) || keepsItsDelay {
			return step
		}
	}
	return ""
}

// mayEndWithout reports whether the run counts as done although it has not done its last step, old.
// That is so if it was sent there only because another node had the step, and that node is gone.
// It is also so if old had replaced a step that the run has done, and that edit was rolled back.
func (r orphan) mayEndWithout(f routing.Flow, old string) bool {
	isRolledBack := slices.ContainsFunc(f.Steps, func(step string) bool { return f.Earlier.IsOrReplaces(step, old) })
	return r.waitsFor == routing.ForNode || r.waitsFor == routing.ForRename && isRolledBack
}

func (r orphan) kill(t *store.Txn, step string) {
	r.Attempts++
	last := Attempt{Outcome: AttemptDead, Step: step, Number: r.Attempts, StartedAt: t.Now(), Error: StepRemoved}
	keepUnleasedRuns.Send(t, []stayRow{die(r.Lease, r.Progress, t.Now())}, nil)
	recordAttempts(t, []attemptRow{{Lease: r.Lease, Attempt: last}})
}
