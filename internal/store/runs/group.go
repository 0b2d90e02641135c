package runs

import (
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// The runs of a serial flow that share a group go one at a time. The table turns lists
// each group's runs in order, until they are done or skipped. Only the first is ever due.
// The others are held: they have no due time, so they are in no queue and cost a node
// nothing. A transaction locks a group before it changes the group's list.

// A Turn is a run's place in its group. It is zero for a run that has no group.
type Turn struct {
	Group    string `db:"grp"`
	Position int64  `db:"turn"`
}

// A GroupID names a group.
type GroupID struct {
	Flow  string `db:"flow"`
	Group string `db:"grp"`
}

type turnRow struct {
	ID
	Turn
}

func (r turnRow) group() GroupID { return GroupID{Flow: r.Flow, Group: r.Group} }

// FirstRunOfGroupSQL is the table r of the first run of the group :grp in the flow :flow.
const FirstRunOfGroupSQL = `(SELECT event_id FROM turns WHERE flow = :flow AND grp = :grp ORDER BY turn LIMIT 1) AS head
	JOIN runs r ON r.event_id = head.event_id AND r.flow = :flow`

var (
	insertTurns = store.InsertInto[turnRow]("turns")
	deleteTurns = store.NewStatement[turnRow](store.Bulk{
		Kind: store.Delete, Table: "turns", Where: `flow = :flow AND grp = :grp AND turn = :turn`,
	})
	findLastTurns = store.NewLookup[GroupID](
		`SELECT turn FROM turns WHERE flow = :flow AND grp = :grp ORDER BY turn DESC LIMIT 1`)
	findFirstRuns = store.NewLookup[GroupID](
		`SELECT r.event_id, r.step, r.tried_at, r.since, r.waits_for FROM ` + FirstRunOfGroupSQL)
)

// groupsOf returns the groups of turns, each once.
func groupsOf(turns []turnRow) []GroupID {
	var groups []GroupID
	seen := map[GroupID]bool{}
	for _, turn := range turns {
		if g := turn.group(); g.Group != "" && !seen[g] {
			seen[g] = true
			groups = append(groups, g)
		}
	}
	return groups
}

func lockGroups(t *store.Txn, groups []GroupID) {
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
func joinGroups(t *store.Txn, runs []startRow) error {
	var joining []*startRow
	var turns []turnRow
	for i := range runs {
		if run := &runs[i]; run.Group != "" && run.Position == 0 {
			joining = append(joining, run)
			turns = append(turns, turnRow{ID: run.ID, Turn: run.Turn})
		}
	}
	if len(joining) == 0 {
		return nil
	}
	groups := groupsOf(turns)
	lockGroups(t, groups)
	last := map[GroupID]int64{}
	findLastTurns.Send(t, groups, func(i int, row store.Row) error {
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
	insertTurns.Send(t, turns, nil)
	return nil
}

// leaveGroups takes runs that are done out of their groups, which the caller has
// locked. The run that is then first in a group gets its turn.
func leaveGroups(t *store.Txn, leaving []turnRow) error {
	next, err := takeOutOfGroups(t, leaving)
	giveTurns(t, next)
	return err
}

// A heldRun is first in its group, and has not been given its turn yet.
type heldRun struct {
	ID
	step         string
	delayedUntil time.Time
}

// takeOutOfGroups removes runs from their groups, and returns the held runs that are then first.
func takeOutOfGroups(t *store.Txn, leaving []turnRow) ([]heldRun, error) {
	leaving = slices.DeleteFunc(leaving, func(r turnRow) bool { return r.Group == "" })
	if len(leaving) == 0 {
		return nil, nil
	}
	deleteTurns.Send(t, leaving, nil)

	groups := groupsOf(leaving)
	var next []heldRun
	findFirstRuns.Send(t, groups, func(i int, row store.Row) error {
		run := heldRun{ID: ID{Flow: groups[i].Flow}}
		var arrivedAt time.Time
		var waitsFor routing.Wait
		err := row.Scan(&run.Event, &run.step, store.Time(&arrivedAt), store.Time(&run.delayedUntil), &waitsFor)
		if err != nil || waitsFor != routing.ForTurn {
			return err
		}
		// Its times are ahead if it came after this transaction began, or before the clock was put back.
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
func giveTurns(t *store.Txn, runs []heldRun) {
	rows := make([]releaseRow, len(runs))
	for i, run := range runs {
		row := releaseRow{ID: run.ID, DueAt: t.Now(), Since: t.Now(), At: t.Now()}
		if run.delayedUntil.After(row.DueAt) {
			row.DueAt = run.delayedUntil
			row.Since = run.delayedUntil
			row.WaitsFor = routing.ForDelay
		}
		rows[i] = row
		t.WakeIfDue(store.Queue{Flow: run.Flow, Step: run.step}, row.DueAt)
	}
	releaseHeldRuns.Send(t, rows, nil)
}
