package store

import (
	"slices"
	"time"
)

// The runs of a serial flow that have one group go one at a time. The table turns
// lists the runs of each group that are not done or skipped, in order. Only the
// first is ever due; the others have no due time, so no queue holds them and they
// cost a worker nothing. Whoever changes a group's list locks the group first.

// A Turn is a run's place in its group. It is zero for a run that has no group.
type Turn struct {
	Group    string `db:"grp"`
	Position int64  `db:"turn"`
}

type groupID struct {
	Flow  string `db:"flow"`
	Group string `db:"grp"`
}

type turnRow struct {
	RunID
	Turn
}

func (r turnRow) group() groupID { return groupID{Flow: r.Flow, Group: r.Group} }

const firstRunOfGroup = `(SELECT event_id FROM turns WHERE flow = :flow AND grp = :grp ORDER BY turn LIMIT 1) AS head
	JOIN runs r ON r.event_id = head.event_id AND r.flow = :flow`

var (
	insertTurns = insertInto[turnRow]("turns")
	deleteTurns = newStatement[turnRow](Bulk{
		Kind: Delete, Table: "turns", Where: `flow = :flow AND grp = :grp AND turn = :turn`,
	})
	findLastTurns = lookup[groupID](
		`SELECT turn FROM turns WHERE flow = :flow AND grp = :grp ORDER BY turn DESC LIMIT 1`)
	findFirstRuns = lookup[groupID](`SELECT r.event_id, r.step, r.tried_at, r.since, r.waits_for FROM ` + firstRunOfGroup)
)

// groupsOf returns the groups of turns, each once.
func groupsOf(turns []turnRow) []groupID {
	var groups []groupID
	seen := map[groupID]bool{}
	for _, turn := range turns {
		if g := turn.group(); g.Group != "" && !seen[g] {
			seen[g] = true
			groups = append(groups, g)
		}
	}
	return groups
}

func lockGroups(t *txn, groups []groupID) {
	if len(groups) == 0 {
		return
	}
	names := make([]string, len(groups))
	for i, g := range groups {
		names[i] = g.Flow + "/" + g.Group
	}
	t.Lock(names)
}

// joinGroups puts each run that has a group and no turn at the end of its group,
// and holds it unless it is the first.
func joinGroups(t *txn, runs []startRow) error {
	var joining []*startRow
	var turns []turnRow
	for i := range runs {
		if run := &runs[i]; run.Group != "" && run.Position == 0 {
			joining = append(joining, run)
			turns = append(turns, turnRow{RunID: run.RunID, Turn: run.Turn})
		}
	}
	if len(joining) == 0 {
		return nil
	}
	groups := groupsOf(turns)
	lockGroups(t, groups)
	last := map[groupID]int64{}
	findLastTurns.send(t, groups, func(i int, row Row) error {
		var position int64
		err := row.Scan(&position)
		last[groups[i]] = position
		return err
	})
	if err := t.Flush(); err != nil {
		return err
	}

	for i, run := range joining {
		g := turns[i].group()
		if last[g] > 0 {
			run.hold()
		}
		last[g]++
		run.Position = last[g]
		turns[i].Position = last[g]
	}
	insertTurns.send(t, turns, nil)
	return nil
}

// leaveGroups takes runs that are done out of their groups, which the caller has
// locked. The run that is then first in a group gets its turn.
func leaveGroups(t *txn, leaving []turnRow) error {
	next, err := takeOutOfGroups(t, leaving)
	giveTurns(t, next)
	return err
}

// A heldRun is first in its group, and has not been given its turn yet.
type heldRun struct {
	RunID
	step         string
	delayedUntil time.Time
}

// takeOutOfGroups removes runs from their groups, and returns the held runs that are then first.
func takeOutOfGroups(t *txn, leaving []turnRow) ([]heldRun, error) {
	leaving = slices.DeleteFunc(leaving, func(r turnRow) bool { return r.Group == "" })
	if len(leaving) == 0 {
		return nil, nil
	}
	deleteTurns.send(t, leaving, nil)

	groups := groupsOf(leaving)
	var next []heldRun
	findFirstRuns.send(t, groups, func(i int, row Row) error {
		run := heldRun{RunID: RunID{Flow: groups[i].Flow}}
		var arrivedAt time.Time
		var waitsFor Wait
		err := row.Scan(&run.Event, &run.step, Time(&arrivedAt), Time(&run.delayedUntil), &waitsFor)
		if err != nil || waitsFor != ForTurn {
			return err
		}
		// It may have come after this transaction began, or before the clock was put back.
		if ahead := arrivedAt.Sub(t.Now()); ahead > 0 {
			run.delayedUntil = run.delayedUntil.Add(-ahead)
		}
		next = append(next, run)
		return nil
	})
	err := t.Flush()
	return next, err
}

// giveTurns makes each run due now, or when its delay ends.
func giveTurns(t *txn, runs []heldRun) {
	rows := make([]releaseRow, len(runs))
	for i, run := range runs {
		row := releaseRow{RunID: run.RunID, DueAt: t.Now(), Since: t.Now(), At: t.Now()}
		if run.delayedUntil.After(row.DueAt) {
			row.DueAt = run.delayedUntil
			row.Since = run.delayedUntil
			row.WaitsFor = ForDelay
		}
		rows[i] = row
		t.wakeFor(Queue{Flow: run.Flow, Step: run.step}, row.DueAt)
	}
	releaseRuns.send(t, rows, nil)
}
