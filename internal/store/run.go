package store

import (
	"encoding/json"
	"math/rand/v2"
	"time"
)

// A State is where a run stands.
type State string

// The states.
const (
	Waiting State = "waiting"
	Running State = "running"
	Done    State = "done"
	Dead    State = "dead"
	Skipped State = "skipped"
)

// IsUnfinished reports whether a run in this state will go on by itself.
func (s State) IsUnfinished() bool { return s == Waiting || s == Running }

// A Wait says what a waiting run waits for, if that is more than a worker's time
// or its next try after a failure.
type Wait string

// The waits.
const (
	ForDelay   Wait = "delay"   // Its step has a delay.
	ForSnooze  Wait = "snooze"  // Its action has asked to be called again later.
	ForTurn    Wait = "turn"    // An earlier run of its group has not ended.
	ForContext Wait = "context" // Its step needs the expectation of its job, which has not come.
	ForNode    Wait = "node"    // The node that sent it to this step does not have the step.
	ForRename  Wait = "rename"  // It has done a step in whose place this one stands, and may be the same.
)

// A Queue holds the unfinished runs that stand at one step of one flow.
type Queue struct {
	Flow string `json:"flow"`
	Step string `json:"step"`
}

func (q Queue) String() string { return q.Flow + "/" + q.Step }

// A RunID names one flow for one event.
type RunID struct {
	Event int64  `db:"event_id"`
	Flow  string `db:"flow"`
}

// A Lease is the right to work on a run. Every lease, skip and replay gives the
// run a new token, and a write with an older one does nothing.
type Lease struct {
	RunID
	Token int64 `db:"token"`
}

// nextToken returns the token of a run's next lease. It is higher than the last, which keeps
// attempts in order, and by a random amount: after a failover or a restore another event may
// get the same row id, and a lease from before must not match any of that event's.
func nextToken(last int64) int64 { return last + 1 + rand.Int64N(1<<32) }

// Outputs holds the result of each finished step of a run, by step name.
type Outputs = map[string]json.RawMessage

// Progress is how far a run has got with its present step.
type Progress struct {
	Attempts int           `db:"attempts"` // Attempts begun.
	Failures int           `db:"failures"` // Failures in this retry window.
	Spent    time.Duration `db:"spent"`    // How much of the window is used up.
}

// An AttemptOutcome says how the holder of a lease fared with its step.
type AttemptOutcome string

// The outcomes of a step that was tried. Each is recorded as an attempt.
const (
	AttemptDone    AttemptOutcome = "done"
	AttemptFailed  AttemptOutcome = "failed" // And will be tried again.
	AttemptDead    AttemptOutcome = "dead"
	AttemptCutOff  AttemptOutcome = "cut_off" // Through no fault of the step's.
	AttemptSnoozed AttemptOutcome = "snoozed"
)

// The outcomes of a step that was not tried.
const (
	GivenBack AttemptOutcome = "given_back" // The run stays at its step.
	MovedOn   AttemptOutcome = "moved_on"   // The run goes to its first step without a result.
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

type attemptRow struct {
	Lease
	Attempt
}

// insertAttempts records how leases ended. It drops the record of a lease that is no longer its
// run's latest: whoever ended that lease has recorded its attempt as cut off.
var insertAttempts = newStatement[attemptRow](Bulk{
	Kind:  Insert,
	Table: "attempts",
	Guard: `:token = (SELECT r.token FROM runs r WHERE r.event_id = :event_id AND r.flow = :flow)`,
})
