package store

import (
	"cmp"
	"crypto/rand"
	"time"
)

// changePage is how many runs of a change one commit takes, so that deliveries wait little.
const changePage = 250

// The reasons for which a counted run is passed over.
const (
	MovedOnMeanwhile = "moved on meanwhile"
	WithoutABody     = "without a body"
)

// A changeStep is a call for the next page of a change, on its way through a commit.
type changeStep struct{ id string }

func changeAll(t *txn, writes []*write) error {
	for _, step := range requests(writes, func(w *write) *changeStep { return w.change }) {
		if err := step.apply(t); err != nil {
			return err
		}
	}
	return nil
}

// A target is a counted run, with the run as it stands now.
type target struct {
	countedRow
	exists bool
	locked bool // By this transaction.
	now    struct {
		Turn
		token    int64
		step     string
		state    State
		waitsFor Wait
		dueAt    time.Time
		attempts int
		triedAt  time.Time
		worker   string
	}
}

func (step *changeStep) apply(t *txn) error {
	var c Change
	found, err := Get(t, `SELECT `+changeColumns+` FROM changes
		WHERE id = ? AND state = 'confirmed' FOR UPDATE SKIP LOCKED`, []any{step.id}, c.fields()...)
	if err != nil || !found {
		return err
	}
	targets, err := lockTargets(t, c.ID)
	if err != nil {
		return err
	}

	var looked []countedRow
	var taken []*target
	for _, x := range targets {
		if x.exists && !x.locked {
			continue // Another session has it. It stays on the list.
		}
		looked = append(looked, x.countedRow)
		if x.isAsCounted(c.Verb) {
			taken = append(taken, x)
		} else {
			c.PassedOver[MovedOnMeanwhile]++
		}
	}
	switch c.Verb {
	case Retry:
		c.retry(t, taken)
	case Skip:
		err = c.skip(t, taken)
	case Replay:
		err = c.replay(t, taken)
	}
	if err != nil {
		return err
	}

	deleteCounted.send(t, looked, nil)
	c.Left -= len(looked)
	if len(looked) == len(targets) && len(targets) < changePage {
		c.State = ChangeFinished
	}
	_, err = t.Exec(`UPDATE changes SET state = ?, runs_left = ?, changed = ?, passed_over = ? WHERE id = ?`,
		string(c.State), c.Left, c.Changed, object(c.PassedOver), c.ID)
	t.wakeAll()
	return err
}

var (
	findGroups = lookup[RunID](`SELECT grp FROM runs WHERE ` + isRun)
	lockRuns   = lookup[RunID](`SELECT token, step, state, waits_for, due_at, grp, turn, attempts, tried_at, worker
		FROM runs WHERE ` + isRun + ` FOR UPDATE SKIP LOCKED`)
	// Retention locks the body that it removes, so no replay is left without one.
	lockBodies = lookup[RunID](`SELECT event_id FROM bodies WHERE event_id = :event_id FOR UPDATE`)
)

// lockTargets returns the oldest runs on a change's list. It locks their groups, and then them.
func lockTargets(t *txn, change string) ([]*target, error) {
	counted, err := Select(t, `SELECT change_id, event_id, flow, token, state, grp FROM change_runs
		WHERE change_id = ? ORDER BY event_id, flow LIMIT ?`, []any{change, changePage},
		func(r *countedRow) []any { return []any{&r.Change, &r.Event, &r.Flow, &r.Token, &r.State, &r.Group} })
	if err != nil {
		return nil, err
	}
	targets := make([]*target, len(counted))
	ids := make([]RunID, len(counted))
	var turns []turnRow
	for i, row := range counted {
		targets[i] = &target{countedRow: row}
		ids[i] = row.RunID
		turns = append(turns, turnRow{RunID: row.RunID, Turn: Turn{Group: row.Group}})
	}
	findGroups.send(t, ids, func(i int, row Row) error {
		turns = append(turns, turnRow{RunID: ids[i]})
		return row.Scan(&turns[len(turns)-1].Group)
	})
	if err := t.Flush(); err != nil {
		return nil, err
	}

	lockGroups(t, groupsOf(turns))
	// Only now is it certain that no other replay has just started one of the runs.
	findGroups.send(t, ids, func(i int, row Row) error {
		targets[i].exists = true
		return row.Scan(&targets[i].now.Group)
	})
	lockRuns.send(t, ids, func(i int, row Row) error {
		targets[i].locked = true
		now := &targets[i].now
		return row.Scan(&now.token, &now.step, &now.state, &now.waitsFor, Time(&now.dueAt), &now.Group, &now.Position,
			&now.attempts, Time(&now.triedAt), &now.worker)
	})
	return targets, t.Flush()
}

// isAsCounted reports whether the run is still what the operator agreed to change.
// One that was unfinished may have been tried since, but must not have ended.
func (x *target) isAsCounted(verb Verb) bool {
	switch {
	case x.now.state == x.State && x.now.token == x.Token:
		return true
	case verb == Retry:
		return x.State == Waiting && x.now.state == Waiting
	case verb == Skip:
		return x.State.IsUnfinished() && x.now.state.IsUnfinished()
	default:
		return false
	}
}

// dueAt returns when a run that c sends on is due. Those of a large change leave
// the first turn to fresh work.
func (c *Change) dueAt(run RunID, now time.Time) time.Time {
	if c.Runs > changePage {
		return backgroundDue(run.Event)
	}
	return now
}

func (c *Change) retry(t *txn, targets []*target) {
	var rows []operatorRow
	var history []historyRow
	for _, x := range targets {
		if x.now.waitsFor == ForTurn {
			c.PassedOver[MovedOnMeanwhile]++
			continue
		}
		rows = append(rows, operatorRow{RunID: x.RunID, Now: t.Now(), DueAt: c.dueAt(x.RunID, t.Now())})
		history = append(history, c.historyOf(x, t.Now()))
	}
	recordHistory(t, history)
	retryRuns.send(t, rows, nil)
	c.Changed += len(rows)
}

func (c *Change) replay(t *txn, targets []*target) error {
	ids := make([]RunID, len(targets))
	for i, x := range targets {
		ids[i] = x.RunID
	}
	hasBody := lockBodies.sendAndMark(t, ids)
	if err := t.Flush(); err != nil {
		return err
	}

	first := t.cluster().next(c.Plan, "", Place{})
	var rows []startRow
	var history []historyRow
	exists := map[RunID]bool{}
	for i, x := range targets {
		if !hasBody[i] {
			c.PassedOver[WithoutABody]++
			continue
		}
		row := startRow{RunID: x.RunID, arrival: arriveAt(first, t.Now()), Turn: x.turnInReplay(c.Plan), Nonce: rand.Text()}
		if first.delay == 0 {
			row.DueAt = c.dueAt(x.RunID, t.Now())
		}
		rows = append(rows, row)
		history = append(history, c.historyOf(x, t.Now()))
		exists[x.RunID] = x.exists
	}
	if err := enqueue(t, rows); err != nil {
		return err
	}

	var started, restarted []startRow
	for _, row := range rows {
		if exists[row.RunID] {
			restarted = append(restarted, row)
		} else {
			started = append(started, row)
		}
	}
	recordHistory(t, history)
	startRuns.send(t, started, nil)
	restartRuns.send(t, restarted, nil)
	c.Changed += len(rows)
	return nil
}

// turnInReplay keeps a dead run at the head of the group that it holds. Any other
// run joins the end of its group.
func (x *target) turnInReplay(plan Flow) Turn {
	switch {
	case x.now.state == Dead && x.now.Group != "":
		return x.now.Turn
	case len(plan.Serial) == 0:
		return Turn{}
	default:
		// The group may have stood in a header that was not stored.
		return Turn{Group: cmp.Or(x.Group, x.now.Group)}
	}
}
