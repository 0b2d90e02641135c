package store

import (
	"strings"
	"time"
)

// This file has every statement that changes a run. The verbs decide, and these write.
//
//	start    → waiting                  an event is accepted, or replayed
//	lease    waiting → running          also running → running, when the lease has lapsed
//	renew    running → running
//	advance  running → waiting, done    the step has a result
//	settle   running → waiting, dead    it has none
//	release  waiting → waiting          its turn or its context has come, or the clock was put back
//	retry    waiting, dead → waiting
//	skip     waiting, running, dead → skipped
//
// Column due_at is when a waiting run is due, or when a running run's lease ends.
// It is NULL for a run that has ended or waits for its turn. Column since is when
// the run came to count as work at its step, or when it ended.

// heldByLease fences off everyone but the holder of the latest lease.
const heldByLease = `token = :token AND state = 'running'`

// isRun finds a run. With no guard, it is for transitions whose caller has locked the run and looked at it.
const isRun = `event_id = :event_id AND flow = :flow`

func updateRuns[R any](set, where string) statement[R] {
	return newStatement[R](Bulk{Kind: Update, Table: "runs", Set: set, Where: where})
}

// updateHeldRuns is for the transitions that only the holder of a run may make.
func updateHeldRuns[R any](set string) statement[R] {
	return newStatement[R](Bulk{Kind: Update, Table: "runs", Set: set, Where: isRun, Guard: heldByLease})
}

// An arrival is the columns of a run that comes to a step.
type arrival struct {
	Step     string    `db:"step"`
	DueAt    time.Time `db:"due_at"`
	Since    time.Time `db:"since"`
	WaitsFor Wait      `db:"waits_for"`
	At       time.Time `db:"tried_at"`
}

const arrive = `step = :step, due_at = :due_at, since = :since, waits_for = :waits_for, tried_at = :tried_at,
	attempts = 0, failures = 0, spent = 0, cutoffs = 0, problem = ''`

// arriveAt returns the columns of a run that comes to a step now. A delayed run
// counts as work only from the end of its delay, so until then it is no backlog.
func arriveAt(d destination, now time.Time) arrival {
	due := now.Add(d.delay)
	a := arrival{Step: d.step, DueAt: due, Since: due, WaitsFor: d.waitsFor, At: now}
	if d.waitsFor == ForRename {
		a.DueAt = dueAfterAnswer
	}
	return a
}

// A startRow starts a run, or starts it over.
type startRow struct {
	RunID
	arrival
	Turn
	Nonce string `db:"nonce"`
}

// hold makes the run wait until [releaseRuns] gives it its turn.
func (r *startRow) hold() {
	r.DueAt = time.Time{}
	r.WaitsFor = ForTurn
}

var (
	// startFirstRuns is for events that the same commit has added.
	startFirstRuns = insertNewInto[startRow]("runs")
	startRuns      = insertInto[startRow]("runs")
	restartRuns    = updateRuns[startRow](`state = 'waiting', `+arrive+`, token = token + 1, nonce = :nonce,
		outputs = '{}', passed_over = '', reached = '', grp = :grp, turn = :turn`, isRun)
)

type leaseRow struct {
	Lease
	Now     time.Time `db:"now"`
	Until   time.Time `db:"until"`
	CutOffs int       `db:"cutoffs"`

	Worker string        `db:"worker"`
	Spent  time.Duration `db:"spent"`
}

var leaseRuns = updateRuns[leaseRow](`state = 'running', token = :token, attempts = attempts + 1,
	tried_at = :now, due_at = :until, waits_for = '', cutoffs = :cutoffs, worker = :worker, spent = :spent`, isRun)

type renewRow struct {
	Lease
	Until time.Time `db:"until"`
}

// renewRuns never waits: one locked run must not make all the other leases lapse.
var renewRuns = newStatement[renewRow](Bulk{
	Kind: Update, Table: "runs", Set: `due_at = :until`, Where: isRun, Guard: heldByLease, SkipLocked: true,
})

// An advanceRow takes a run from its step to the next, or to its end.
type advanceRow struct {
	Lease
	arrival
	State      State  `db:"state"`
	Outputs    string `db:"outputs"`
	PassedOver string `db:"passed_over"`
	Reached    string `db:"reached"`
}

const advance = `state = :state, ` + arrive + `, outputs = :outputs, passed_over = :passed_over,
	reached = :reached`

var (
	advanceRuns = updateHeldRuns[advanceRow](advance)
	// redirectRuns is for runs at a step that was removed, which nobody holds.
	redirectRuns = updateRuns[advanceRow](advance+`, token = :token`, isRun)
)

// advanceTo returns the transition of a run that goes on to d or, if d has no
// step, is done. A run that is done keeps the name of the step it was at.
func advanceTo(d destination, from string, now time.Time) advanceRow {
	row := advanceRow{Outputs: object(d.Outputs), PassedOver: joinSteps(d.PassedOver), Reached: d.Reached}
	if d.step == "" {
		row.State = Done
		row.arrival = arrival{Step: from, Since: now, At: now}
	} else {
		row.State = Waiting
		row.arrival = arriveAt(d, now)
	}
	return row
}

// A renameRow moves runs to the new name of their step, and changes nothing else of them.
type renameRow struct {
	Event int64  `db:"event_id"`
	Flow  string `db:"flow"`
	Old   string `db:"old"`
	Step  string `db:"step"`
}

const renameStep = `step = :step, reached = CASE WHEN reached = '' THEN :old ELSE reached END`

var (
	renameRuns     = updateRuns[renameRow](renameStep, isRun)
	renameDeadRuns = updateRuns[renameRow](renameStep, `state = 'dead' AND flow = :flow AND step = :old`)
)

// A settleRow leaves a run at its step: to be tried again, or dead.
type settleRow struct {
	Lease
	Progress
	State    State     `db:"state"`
	DueAt    time.Time `db:"due_at"`
	Since    time.Time `db:"since"` // Zero leaves it as it is.
	WaitsFor Wait      `db:"waits_for"`
	CutOffs  int       `db:"cutoffs"`
	Problem  string    `db:"problem"` // Empty leaves it as it is, if the run merely waits on.
}

const settle = `state = :state, due_at = :due_at, since = coalesce(:since, since), waits_for = :waits_for,
	attempts = :attempts, failures = :failures, spent = :spent, cutoffs = :cutoffs,
	problem = CASE WHEN :problem = '' AND :state = 'waiting' AND :waits_for = '' THEN problem ELSE :problem END`

var (
	settleRuns = updateHeldRuns[settleRow](settle)
	// settleUnheldRuns is for runs whose holder is gone, or that never had one.
	settleUnheldRuns = updateRuns[settleRow](settle+`, token = :token`, isRun)
)

// settleAfter returns the transition of a run whose step ended without a result.
func settleAfter(r *Result, now time.Time) settleRow {
	row := settleRow{Lease: r.Lease, Progress: r.Progress, State: Waiting, DueAt: now.Add(r.Delay)}
	switch r.Outcome {
	case AttemptDead:
		row = die(r.Lease, r.Progress, now)
		row.Problem = problemID(Queue{Flow: r.Flow, Step: r.Step}, r.Error)
	case AttemptFailed:
		row.Problem = problemID(Queue{Flow: r.Flow, Step: r.Step}, r.Error)
	case AttemptSnoozed:
		row.WaitsFor = ForSnooze
		row.Since = row.DueAt
		if r.AwaitsContext != (Name{}) {
			row.WaitsFor = ForContext
		}
	case GivenBack:
		row.Attempts--
		row.DueAt = r.dueAt
		row.CutOffs = r.cutOffs
		if r.contextIsLate {
			row.WaitsFor = ForContext
		}
	}
	return row
}

func die(l Lease, p Progress, now time.Time) settleRow {
	return settleRow{Lease: l, Progress: p, State: Dead, Since: now}
}

// A releaseRow gives a run a new due time, and changes nothing of its progress.
type releaseRow struct {
	RunID
	DueAt    time.Time `db:"due_at"`
	Since    time.Time `db:"since"`
	WaitsFor Wait      `db:"waits_for"`
	At       time.Time `db:"tried_at"`
}

var releaseRuns = updateRuns[releaseRow](
	`due_at = :due_at, since = :since, waits_for = :waits_for, tried_at = :tried_at`, isRun)

// A contextRow makes the runs of an event due that wait for its expectation.
type contextRow struct {
	Event int64     `db:"event_id"`
	Now   time.Time `db:"now"`
}

var releaseContextRuns = updateRuns[contextRow](`due_at = :now, since = :now, waits_for = ''`,
	`event_id = :event_id AND waits_for = 'context'`)

// An operatorRow is a retry or a skip.
type operatorRow struct {
	RunID
	Now   time.Time `db:"now"`
	DueAt time.Time `db:"due_at"`
}

var (
	retryRuns = updateRuns[operatorRow](`state = 'waiting', due_at = :due_at, waits_for = '',
		since = CASE WHEN state = 'dead' OR since > :now THEN :now ELSE since END,
		failures = 0, spent = 0, cutoffs = 0, problem = ''`, isRun)
	skipRuns = updateRuns[operatorRow](
		`state = 'skipped', due_at = NULL, waits_for = '', since = :now, token = token + 1, problem = ''`, isRun)
)

type problemRow struct {
	Lease
	Problem string `db:"problem"`
}

// classifyRuns gives dead runs the problem that they lack, and changes nothing else.
var classifyRuns = newStatement[problemRow](Bulk{
	Kind: Update, Table: "runs", Set: `problem = :problem`, SkipLocked: true,
	Where: isRun, Guard: `token = :token AND state = 'dead'`,
})

// eraseRuns is for runs that are done or skipped, and so are in no group.
const eraseRuns = `UPDATE runs SET outputs = '{}', grp = '', turn = 0, problem = ''`

// The column passed_over holds step names, which have no commas.

func joinSteps(names []string) string { return strings.Join(names, ",") }

func splitSteps(column string) []string {
	if column == "" {
		return nil
	}
	return strings.Split(column, ",")
}
