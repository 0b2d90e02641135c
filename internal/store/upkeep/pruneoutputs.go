package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// PruneOutputs removes the outputs that have outlasted their retention. Only an event that
// has lost its body loses outputs, so no replay can need them.
//
// No index lists such outputs, so it reads all the old runs. It should be called seldom.
func PruneOutputs(ctx context.Context, s *store.Store, r Retention) error {
	if r.Outputs == 0 && len(r.ContextSteps) == 0 {
		return nil
	}
	for after := int64(0); ctx.Err() == nil; {
		start := time.Now()
		expired, err := store.Read(ctx, s, func(v store.View) (expiredOutputs, error) { return readPage(v, after, r) })
		if err == nil && len(expired.ofRuns)+len(expired.ofReplays) > 0 {
			err = s.Write(ctx, expired.remove)
		}
		if err != nil || expired.next == 0 {
			return err
		}
		after = expired.next
		store.Yield(ctx, start)
	}
	return ctx.Err()
}

// expiredOutputs holds what is left of the outputs of runs, and of those that replays have replaced.
type expiredOutputs struct {
	ofRuns, ofReplays []runs.OutputsEdit
	next              int64 // As in [oldEvents].
}

func readPage(v store.View, after int64, r Retention) (expiredOutputs, error) {
	page, err := findOldEvents(v, `SELECT id, received_at FROM events WHERE id > ?`, after, r.Bodies)
	if err != nil {
		return expiredOutputs{}, err
	}
	// After an upgrade, only the outputs name an event's files until those have been given their rows.
	lastWithoutRows, err := files.BackfillFrom(v)
	if err != nil {
		return expiredOutputs{}, err
	}
	ids := slices.DeleteFunc(page.ids, func(id int64) bool { return id <= lastWithoutRows })
	expired, err := findExpiredOutputs(v, ids, r)
	expired.next = page.next
	return expired, err
}

func (e expiredOutputs) remove(t *store.Txn) error {
	runs.EditOutputs(t, e.ofRuns)
	changes.EditOutputs(t, e.ofReplays)
	return nil
}

func findExpiredOutputs(v store.View, ids []int64, r Retention) (e expiredOutputs, err error) {
	if len(ids) == 0 {
		return e, nil
	}
	in, args := store.InList(ids)
	where := ` x WHERE event_id ` + in + ` AND outputs <> '{}'
		AND NOT EXISTS (SELECT 1 FROM bodies b WHERE b.event_id = x.event_id)`
	e.ofRuns, err = findEdits(v, `SELECT event_id, flow, outputs, since FROM runs`+where+
		` AND state IN ('done', 'skipped')`, args, r)
	if err != nil {
		return e, err
	}
	e.ofReplays, err = findEdits(v, `SELECT event_id, flow, outputs, at FROM run_history`+where, args, r)
	return e, err
}

func findEdits(v store.View, query string, args []any, r Retention) (edits []runs.OutputsEdit, err error) {
	now := v.Now()
	err = v.Query(query, args, func(row store.Row) error {
		var edit runs.OutputsEdit
		var endedAt time.Time
		if err := row.Scan(&edit.Event, &edit.Flow, &edit.Old, store.Time(&endedAt)); err != nil {
			return err
		}
		allHaveExpired := r.Outputs > 0 && now.Sub(endedAt) >= r.Outputs
		edit.New = withoutExpired(edit.Old, func(step string) bool {
			return allHaveExpired || slices.Contains(r.ContextSteps, store.Queue{Flow: edit.Flow, Step: step})
		})
		if edit.New != edit.Old {
			edits = append(edits, edit)
		}
		return nil
	})
	return edits, err
}

// withoutExpired makes each expired output null. The step keeps its entry, which says that it is done.
func withoutExpired(column string, hasExpired func(step string) bool) string {
	var outputs store.Outputs
	if store.Decode(column, &outputs) != nil {
		return column // A damaged row must not hold up the others, and verify reports it.
	}
	isChanged := false
	for step, output := range outputs {
		if hasExpired(step) && string(output) != "null" {
			outputs[step] = []byte("null")
			isChanged = true
		}
	}
	if !isChanged {
		return column
	}
	return store.EncodeMap(outputs)
}
