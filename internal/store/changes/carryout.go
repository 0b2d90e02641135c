package changes

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// PageSize is how many runs of a change one commit takes. It is small, so that deliveries wait little.
const PageSize = 250

// The reasons for which a counted run is left unchanged.
const (
	MovedOnMeanwhile = "moved on meanwhile"
	WithoutABody     = "without a body"
)

// A pageRequest asks for the next page of a change to be carried out.
type pageRequest struct{ change string }

var changing = store.Operation[pageRequest]{
	Kind: store.Changes,
	Apply: func(t *store.Txn, requests []*pageRequest) error {
		for _, request := range requests {
			if err := carryOutPage(t, request.change); err != nil {
				return err
			}
		}
		return nil
	},
}

// CarryOut works on a confirmed change until it is finished, and returns it as it
// is then. Any number of callers may do so at once. Progress may be nil.
func CarryOut(ctx context.Context, s *store.Store, id string, progress func(Change)) (Change, error) {
	var last Change
	for {
		start := time.Now()
		if err := changing.Submit(ctx, s, &pageRequest{change: id}); err != nil {
			return last, err
		}
		now, err := store.Read(ctx, s, func(v store.View) (Change, error) { return Find(v, id) })
		if err != nil {
			return last, err
		}
		if now.State != Confirmed {
			return now, nil
		}
		if progress != nil {
			progress(now)
		}
		if now.Left == last.Left { // Its remaining runs are locked.
			sleep.For(ctx, 100*time.Millisecond)
		}
		last = now
		store.Yield(ctx, start)
	}
}

// A target is a run on the list of a change, both as it was counted and as it is now.
type target struct {
	counted countedRow
	now     *runs.Locked
}

func carryOutPage(t *store.Txn, id string) error {
	var c Change
	found, err := store.Get(t, `SELECT `+columns+` FROM changes
		WHERE id = ? AND state = 'confirmed' FOR UPDATE SKIP LOCKED`, []any{id}, c.fields()...)
	if err != nil || !found {
		return err
	}
	page, err := lockPage(t, c.ID)
	if err != nil {
		return err
	}

	var handled []countedRow
	var unchanged []target
	for _, x := range page {
		if x.now.IsBusy {
			continue // It stays on the list.
		}
		handled = append(handled, x.counted)
		if x.isAsCounted(c.Verb) {
			unchanged = append(unchanged, x)
		} else {
			c.PassedOver[MovedOnMeanwhile]++
		}
	}
	changedBefore := c.Changed
	if err := c.apply(t, unchanged); err != nil {
		return err
	}
	if err := audit.Count(t, c.AuditID, c.Changed-changedBefore); err != nil {
		return err
	}

	deleteCounted.Send(t, handled, nil)
	c.Left -= len(handled)
	if len(handled) == len(page) && len(page) < PageSize {
		c.State = Finished
	}
	_, err = t.Exec(`UPDATE changes SET state = ?, runs_left = ?, changed = ?, passed_over = ? WHERE id = ?`,
		string(c.State), c.Left, c.Changed, store.EncodeMap(c.PassedOver), c.ID)
	t.WakeAll()
	return err
}

// lockPage locks the oldest runs on the list of a change.
func lockPage(t *store.Txn, change string) ([]target, error) {
	counted, err := store.Select(t, `SELECT change_id, event_id, flow, token, state, grp FROM change_runs
		WHERE change_id = ? ORDER BY event_id, flow LIMIT ?`, []any{change, PageSize},
		func(r *countedRow) []any { return []any{&r.Change, &r.Event, &r.Flow, &r.Token, &r.State, &r.Group} })
	if err != nil {
		return nil, err
	}
	ids := make([]runs.ID, len(counted))
	groups := make([]runs.GroupID, len(counted))
	for i, row := range counted {
		ids[i] = row.ID
		groups[i] = runs.GroupID{Flow: row.Flow, Group: row.Group}
	}
	locked, err := runs.Lock(t, ids, groups)
	if err != nil {
		return nil, err
	}
	page := make([]target, len(counted))
	for i, row := range counted {
		page[i] = target{counted: row, now: locked[i]}
	}
	return page, nil
}

// isAsCounted reports whether the run is still what the operator agreed to change.
// A run that was unfinished may have been tried since, but must not have ended.
func (x target) isAsCounted(verb Verb) bool {
	switch {
	case verb == Retry && (x.now.WaitsFor == routing.ForTurn || x.now.WaitsFor == routing.ForRename):
		return false
	case x.now.State == x.counted.State && x.now.Token == x.counted.Token:
		return true
	case verb == Retry:
		return x.counted.State == store.Waiting && x.now.State == store.Waiting
	case verb == Skip:
		return x.counted.State.IsUnfinished() && x.now.State.IsUnfinished()
	default:
		return false
	}
}

// apply changes the runs, and adds that to their history.
func (c *Change) apply(t *store.Txn, targets []target) (err error) {
	if c.Verb == Replay {
		if targets, err = c.withBodies(t, targets); err != nil {
			return err
		}
	}
	locked := make([]*runs.Locked, len(targets))
	replayed := make([]runs.Replayed, len(targets))
	for i, x := range targets {
		locked[i] = x.now
		replayed[i] = runs.Replayed{Locked: x.now, NewGroup: x.counted.Group}
	}
	c.recordHistory(t, locked)
	c.Changed += len(targets)

	// The runs of a large change go to the background, so that they do not delay new work.
	dueAt := func(run runs.ID) time.Time {
		if c.Runs > PageSize {
			return runs.BackgroundDue(run.Event)
		}
		return t.Now()
	}
	switch c.Verb {
	case Retry:
		runs.Retry(t, locked, dueAt)
		return nil
	case Replay:
		events.MarkStale(t, eventsOfNewRuns(locked)...)
		return runs.Replay(t, c.Plan, replayed, dueAt)
	default:
		return runs.Skip(t, locked, func(ids []runs.ID) ([]bool, error) { return c.willSkip(t, ids) })
	}
}

// eventsOfNewRuns returns the events for which a replay starts its flow for the first time.
func eventsOfNewRuns(all []*runs.Locked) (ids []int64) {
	for _, run := range all {
		if !run.Exists {
			ids = append(ids, run.Event)
		}
	}
	return ids
}

// withBodies returns the targets whose events have bodies, which retention then cannot remove.
func (c *Change) withBodies(t *store.Txn, targets []target) (kept []target, err error) {
	ids := make([]int64, len(targets))
	for i, x := range targets {
		ids[i] = x.now.Event
	}
	hasBody, err := events.LockBodies(t, ids)
	for i, x := range targets {
		if hasBody[i] {
			kept = append(kept, x)
		} else {
			c.PassedOver[WithoutABody]++
		}
	}
	return kept, err
}

var findUnfinishedCounted = store.NewLookup[countedRow](`SELECT event_id FROM change_runs
	WHERE change_id = :change_id AND event_id = :event_id AND flow = :flow AND state IN ('waiting', 'running')`)

// willSkip reports for each of some held runs whether a later page of c will skip it.
// Such a run must not get its turn, or a node would start it first.
func (c *Change) willSkip(t *store.Txn, ids []runs.ID) ([]bool, error) {
	rows := make([]countedRow, len(ids))
	for i, id := range ids {
		rows[i].Change = c.ID
		rows[i].ID = id
	}
	return findUnfinishedCounted.Match(t, rows)
}
