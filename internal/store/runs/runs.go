// Package runs takes runs through their steps: it starts them, leases them, and records their results.
//
// A run is one flow for one event. It waits in the queue of its step until it is due, and is
// then leased for one attempt. The result moves it to its next step, or leaves it to be tried
// again. Every statement that changes a run is in transition.go.
//
// Tables written: runs, attempts, deaths, turns, skipped_leases, pauses.
package runs

import (
	"math/rand/v2"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// An ID names a run: one flow for one event.
type ID struct {
	Event int64  `db:"event_id"`
	Flow  string `db:"flow"`
}

// A Lease is the right to work on a run. Every lease, skip and replay gives the
// run a new token, and a write with an older token does nothing.
type Lease struct {
	ID
	Token int64 `db:"token"`
}

// nextToken returns the token of a run's next lease. It is higher than the last, which keeps
// attempts in order, and by a random amount: after a failover or a restore another event may
// get the same row id, and a lease from before must not match any of that event's.
func nextToken(last int64) int64 { return last + 1 + rand.Int64N(1<<32) }

// Progress counts a run's attempts at its present step.
type Progress struct {
	Attempts int           `db:"attempts"` // How many have begun.
	Failures int           `db:"failures"` // How many have failed in this retry window.
	Spent    time.Duration `db:"spent"`    // How much of the retry window is used up.
}

// An AttemptOutcome says how a lease ended.
type AttemptOutcome string

// The outcomes of a step that was tried. Each is recorded as an attempt.
const (
	AttemptDone    AttemptOutcome = "done"
	AttemptFailed  AttemptOutcome = "failed" // It will be tried again.
	AttemptDead    AttemptOutcome = "dead"
	AttemptCutOff  AttemptOutcome = "cut_off" // It was interrupted, which is no failure of the step.
	AttemptSnoozed AttemptOutcome = "snoozed"
)

// The outcomes of a step that was not tried.
const (
	GivenBack AttemptOutcome = "given_back" // The run stays at its step.
	MovedOn   AttemptOutcome = "moved_on"   // The run goes to its first step that has no result.
)

// WasTried reports whether there is an attempt to record.
func (o AttemptOutcome) WasTried() bool { return o != GivenBack && o != MovedOn }

// An Attempt is the record of one try of one step.
type Attempt struct {
	Outcome   AttemptOutcome `db:"outcome"`
	Step      string         `db:"step"`
	Number    int            `db:"number"`
	StartedAt time.Time      `db:"started_at"`
	Duration  time.Duration  `db:"duration"`
	Error     string         `db:"error"`
	Worker    string         `db:"worker"` // Empty unless the step is pulled.
}

// The errors of the attempts that the store records by itself.
const (
	CutOff       = "cut off: its node stopped, or lost the store, before the step ended"
	WorkerGone   = "cut off: its worker stopped, or lost the network, before the step ended"
	CutOffBySkip = "cut off: the run was skipped"
	StepRemoved  = "its step was removed from the flow; put it back and retry the run, or skip it"
	ErasedError  = "erased" // It replaces the error of an attempt whose event was erased.
)

// NoExpectation starts the error of a run that has died because its expectation did not come in time.
const NoExpectation = "no expectation came for "

type attemptRow struct {
	Lease
	Attempt
}

// insertAttempts records how leases ended. It drops the record of a lease that is no longer its
// run's latest, because whoever ended that lease has recorded its attempt as cut off.
var insertAttempts = store.NewStatement[attemptRow](store.Bulk{
	Kind:  store.Insert,
	Table: "attempts",
	Guard: isLatestLease,
})

const isLatestLease = `:token = (SELECT r.token FROM runs r WHERE r.event_id = :event_id AND r.flow = :flow)`

// RemoveAttempts deletes the records of the attempts of some events.
func RemoveAttempts(t *store.Txn, events []int64) error {
	in, args := store.InList(events)
	_, err := t.Exec(`DELETE FROM attempts WHERE event_id `+in, args...)
	return err
}

// Erase removes the outputs, groups and errors of some events' runs, which must all be done or skipped.
func Erase(t *store.Txn, events []int64) error {
	in, args := store.InList(events)
	if _, err := t.Exec(eraseRuns+` WHERE event_id `+in, args...); err != nil {
		return err
	}
	_, err := t.Exec(`UPDATE attempts SET error = '`+ErasedError+`' WHERE error <> '' AND event_id `+in, args...)
	return err
}
