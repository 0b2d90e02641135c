package runs

import (
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// This file has every statement that changes a run. The other files decide, and these statements write.
//
//	start    → waiting                  an event is accepted, or replayed
//	lease    waiting → running          also running → running, when the lease has expired
//	renew    running → running
//	advance  running → waiting, done    the step has a result
//	stay     running → waiting, dead    it has none
//	release  waiting, dead → waiting    what it waited for has come, or the clock was put back
//	retry    waiting, dead → waiting
//	skip     waiting, running, dead → skipped
//
// The column due_at says when a waiting run is due, or when a running run's lease ends. It is
// NULL for a run that has ended or waits for its turn. The column since says from when the run
// counts as backlog at its step, or when it ended.

// isRun finds a run. A statement with no other condition is for a caller who has locked the run and looked at it.
const isRun = `event_id = :event_id AND flow = :flow`

// hasThisLease is true only for the holder of the run's latest lease.
const hasThisLease = `token = :token AND state = 'running'`

func updateRuns[R any](set, where string) store.Statement[R] {
	return store.UpdateIn[R]("runs", set, where)
}

// updateLeasedRuns is for the transitions that only the holder of a lease may make.
func updateLeasedRuns[R any](set string) store.Statement[R] {
	return store.NewStatement[R](store.Bulk{
		Kind: store.Update, Table: "runs", Set: set, Where: isRun, Guard: hasThisLease,
	})
}

// An arrival is the columns of a run that comes to a step.
type arrival struct {
	Step     string       `db:"step"`
	DueAt    time.Time    `db:"due_at"`
	Since    time.Time    `db:"since"`
	WaitsFor routing.Wait `db:"waits_for"`
	At       time.Time    `db:"tried_at"`
}

const arrive = `step = :step, due_at = :due_at, since = :since, waits_for = :waits_for, tried_at = :tried_at,
	attempts = 0, failures = 0, spent = 0, cutoffs = 0, problem = ''`

// arriveAt returns the columns of a run that comes to a step now. A delayed run
// counts as backlog only from the end of its delay.
func arriveAt(d routing.Destination, now time.Time) arrival {
	due := now.Add(d.Delay)
	a := arrival{Step: d.Step, DueAt: due, Since: due, WaitsFor: d.WaitsFor, At: now}
	if d.WaitsFor == routing.ForRename {
		a.DueAt = neverDue
	}
	return a
}

// A startRow starts a run, or starts it over.
type startRow struct {
	ID
	arrival
	Turn
	Nonce string `db:"nonce"`
}

// hold makes the run wait until [releaseHeldRuns] gives it its turn.
func (r *startRow) hold() {
	r.DueAt = time.Time{}
	r.WaitsFor = routing.ForTurn
}

var (
	// startFirstRuns is for events that the same commit has added.
	startFirstRuns = store.InsertNewInto[startRow]("runs")
	startRuns      = store.InsertInto[startRow]("runs")
	restartRuns    = updateRuns[startRow](`state = 'waiting', `+arrive+`, token = token + 1, nonce = :nonce,
		outputs = '{}', passed_over = '', reached = '', grp = :grp, turn = :turn, turn_at = NULL`, isRun)
)

type leaseRow struct {
	Lease
	Now     time.Time     `db:"now"`
	Until   time.Time     `db:"until"`
	CutOffs int           `db:"cutoffs"`
	Worker  string        `db:"worker"`
	Spent   time.Duration `db:"spent"`
}

var leaseRuns = updateRuns[leaseRow](`state = 'running', token = :token, attempts = attempts + 1,
	tried_at = :now, due_at = :until, waits_for = '', cutoffs = :cutoffs, worker = :worker, spent = :spent`, isRun)

type renewRow struct {
	Lease
	Until time.Time `db:"until"`
}

// renewRuns never waits for a lock, because one locked run must not make all the other leases expire.
var renewRuns = store.NewStatement[renewRow](store.Bulk{
	Kind: store.Update, Table: "runs", Set: `due_at = :until`, Where: isRun, Guard: hasThisLease, SkipLocked: true,
})

// An advanceRow takes a run from its step to the next, or to its end.
type advanceRow struct {
	Lease
	arrival
	State      store.State `db:"state"`
	Outputs    string      `db:"outputs"`
	PassedOver string      `db:"passed_over"` // Step names, with commas between them.
	Reached    string      `db:"reached"`
}

const advance = `state = :state, ` + arrive + `, outputs = :outputs, passed_over = :passed_over, reached = :reached`

var (
	advanceRuns = updateLeasedRuns[advanceRow](advance)
	// redirectRuns is for runs at a step that was removed, which nobody holds.
	redirectRuns = updateRuns[advanceRow](advance+`, token = :token`, isRun)
)

// advanceTo returns the transition of a run that goes on to d or, if d has no
// step, is done. A run that is done keeps the name of the step that it was at.
func advanceTo(l Lease, d routing.Destination, from string, now time.Time) advanceRow {
	row := advanceRow{
		Lease:      l,
		Outputs:    store.EncodeMap(d.Outputs),
		PassedOver: strings.Join(d.PassedOver, ","),
		Reached:    d.Reached,
	}
	if d.Step == "" {
		row.State = store.Done
		row.arrival = arrival{Step: from, Since: now, At: now}
	} else {
		row.State = store.Waiting
		row.arrival = arriveAt(d, now)
	}
	return row
}

// A renameRow moves runs to the new name of their step, and changes nothing else about them.
type renameRow struct {
	ID
	Old  string `db:"old"`
	Step string `db:"step"`
}

const renameStep = `step = :step, reached = CASE WHEN reached = '' THEN :old ELSE reached END`

var (
	renameRuns     = updateRuns[renameRow](renameStep, isRun)
	renameDeadRuns = updateRuns[renameRow](renameStep, `state = 'dead' AND flow = :flow AND step = :old`)
)

// A stayRow leaves a run at its step, either to be tried again or dead.
type stayRow struct {
	Lease
	Progress
	State    store.State  `db:"state"`
	DueAt    time.Time    `db:"due_at"`
	Since    time.Time    `db:"since"` // Zero leaves it as it is.
	WaitsFor routing.Wait `db:"waits_for"`
	CutOffs  int          `db:"cutoffs"`
	Problem  string       `db:"problem"` // Empty leaves it as it is, if the run simply goes on waiting.
}

const stay = `state = :state, due_at = :due_at, since = coalesce(:since, since), waits_for = :waits_for,
	attempts = :attempts, failures = :failures, spent = :spent, cutoffs = :cutoffs,
	problem = CASE WHEN :problem = '' AND :state = 'waiting' AND :waits_for = '' THEN problem ELSE :problem END`

var (
	keepLeasedRuns = updateLeasedRuns[stayRow](stay)
	// keepUnleasedRuns is for runs whose holder is gone, or that never had one.
	keepUnleasedRuns = updateRuns[stayRow](stay+`, token = :token`, isRun)
)

// stayAfter returns the transition of a run whose step ended without an output.
func stayAfter(r *Result, now time.Time) stayRow {
	row := stayRow{Lease: r.Lease, Progress: r.Progress, State: store.Waiting, DueAt: now.Add(r.Delay)}
	switch r.Outcome {
	case AttemptDead:
		row = die(r.Lease, r.Progress, now)
		row.Problem = ProblemID(store.Queue{Flow: r.Flow, Step: r.Step}, r.Error)
	case AttemptFailed:
		row.Problem = ProblemID(store.Queue{Flow: r.Flow, Step: r.Step}, r.Error)
	case AttemptSnoozed:
		row.WaitsFor = routing.ForSnooze
		row.Since = row.DueAt
		if r.AwaitsContext != (store.Name{}) {
			row.WaitsFor = routing.ForContext
		} else if r.hasContextNow {
			row.WaitsFor = ""
		}
	case GivenBack:
		row.Attempts--
		row.DueAt = r.dueAt
		row.CutOffs = r.cutOffs
		if r.contextIsLate {
			row.WaitsFor = routing.ForContext
		}
	}
	return row
}

func die(l Lease, p Progress, now time.Time) stayRow {
	return stayRow{Lease: l, Progress: p, State: store.Dead, Since: now}
}

// A releaseRow gives a run a new due time, and leaves its progress as it is.
type releaseRow struct {
	ID
	DueAt    time.Time    `db:"due_at"`
	Since    time.Time    `db:"since"`
	WaitsFor routing.Wait `db:"waits_for"`
	At       time.Time    `db:"tried_at"`
}

const release = `due_at = :due_at, since = :since, waits_for = :waits_for, tried_at = :tried_at`

var (
	releaseRuns = updateRuns[releaseRow](release, isRun)
	// releaseHeldRuns is for runs that get their turn in a group.
	releaseHeldRuns = updateRuns[releaseRow](release+`, turn_at = :tried_at`, isRun)
)

// A contextRow makes those runs of an event due that need its expectation.
type contextRow struct {
	Event int64     `db:"event_id"`
	Now   time.Time `db:"now"`
}

// needsContext finds the runs of an event that wait for its expectation, or have died for want of it.
const needsContext = `runs.event_id = :event_id AND (runs.waits_for = 'context' OR runs.state = 'dead' AND
	(SELECT a.error FROM attempts a WHERE a.event_id = runs.event_id AND a.flow = runs.flow
		ORDER BY a.token DESC LIMIT 1) LIKE '` + NoExpectation + `%')`

var releaseContextRuns = updateRuns[contextRow](
	`state = 'waiting', due_at = :now, since = :now, waits_for = '', failures = 0, spent = 0, problem = ''`, needsContext)

// An operatorRow is a retry or a skip.
type operatorRow struct {
	ID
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
var classifyRuns = store.NewStatement[problemRow](store.Bulk{
	Kind: store.Update, Table: "runs", Set: `problem = :problem`, SkipLocked: true,
	Where: isRun, Guard: `token = :token AND state = 'dead'`,
})

// An OutputsEdit replaces the stored outputs of a run, unless they have changed since they were read.
type OutputsEdit struct {
	Event int64  `db:"event_id"`
	Flow  string `db:"flow"`
	Old   string `db:"old"`
	New   string `db:"new"`
}

var editOutputs = store.NewStatement[OutputsEdit](store.Bulk{
	Kind: store.Update, Table: "runs", Set: `outputs = :new`,
	Where: isRun, Guard: `outputs = :old AND state IN ('done', 'skipped')`,
})

// EditOutputs changes the outputs of runs that have ended.
func EditOutputs(t *store.Txn, edits []OutputsEdit) { editOutputs.Send(t, edits, nil) }

// eraseRuns is for runs that are done or skipped, and so are in no group.
const eraseRuns = `UPDATE runs SET outputs = '{}', grp = '', turn = 0, problem = ''`
