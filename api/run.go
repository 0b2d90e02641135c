package api

import (
	"encoding/json"
	"time"
)

// A Run is the progress of one flow for one event.
type Run struct {
	Flow  string `json:"flow"`
	Step  string `json:"step"`
	State State  `json:"state"`
	// Since is when the run came to its step, or ended.
	Since time.Time `json:"since"`
	// DueAt is when a waiting run is next tried.
	DueAt time.Time `json:"due_at,omitzero"`
	// WaitsFor is empty if the run waits only for a worker or for its next try.
	WaitsFor WaitReason `json:"waits_for,omitempty"`
	// Group is the run's value of its flow's serial.
	Group string `json:"group,omitempty"`
	// Behind is the first run of the group, if this one waits for its turn.
	Behind *GroupHead `json:"behind,omitempty"`
	// HeldUntil is when the run got its turn, if it had to wait for that.
	HeldUntil time.Time `json:"held_until,omitzero"`
	// PassedOver names the steps that were not done because their condition was false.
	PassedOver []string `json:"passed_over,omitempty"`
	// Error is that of the last attempt, if the run has not got past it.
	Error string `json:"error,omitempty"`
	// Outputs holds the output of each finished step, by name. A list leaves it out.
	// That of a save step is a save.Output, whose schema is SaveOutput.
	Outputs map[string]json.RawMessage `json:"outputs,omitempty"`
}

// A State is the state of a run.
type State string

// The states of a run.
const (
	Waiting State = "waiting"
	Running State = "running"
	Done    State = "done"
	Dead    State = "dead" // It has failed for good, and waits for an operator.
	Skipped State = "skipped"
)

// States returns every state of a run.
func States() []State { return []State{Waiting, Running, Done, Dead, Skipped} }

// IsUnfinished reports whether a run in this state goes on by itself.
func (s State) IsUnfinished() bool { return s == Waiting || s == Running }

// A WaitReason says why a waiting run is held back.
type WaitReason string

// The reasons to wait.
const (
	ForDelay   WaitReason = "delay"   // Its step has a delay.
	ForSnooze  WaitReason = "snooze"  // Its action has asked to be called again later.
	ForTurn    WaitReason = "turn"    // An earlier run of its group has not ended.
	ForContext WaitReason = "context" // Its step needs the expectation of its job, which has not come.
	ForNode    WaitReason = "node"    // The node that sent it to this step does not have the step.
	ForRename  WaitReason = "rename"  // It has done a step that this one has replaced, and which may be the same.
)

// A GroupHead is the first run of a serial flow's group.
type GroupHead struct {
	Source string `json:"source"`
	Key    string `json:"key"`
	State  State  `json:"state"`
}

// An Attempt is one try of one step.
type Attempt struct {
	Flow       string    `json:"flow"`
	Step       string    `json:"step"`
	Number     int       `json:"number"`
	Outcome    Outcome   `json:"outcome"`
	StartedAt  time.Time `json:"started_at"`
	DurationMS float64   `json:"duration_ms"`
	Error      string    `json:"error,omitempty"`
	// Worker names the worker that made an attempt at a pulled step.
	Worker string `json:"worker,omitempty"`
}

// An Outcome says how an attempt ended.
type Outcome string

// The outcomes of an attempt.
const (
	AttemptDone    Outcome = "done"
	AttemptFailed  Outcome = "failed" // The step will be tried again.
	AttemptDead    Outcome = "dead"
	AttemptCutOff  Outcome = "cut_off" // It was interrupted, through no fault of the step's.
	AttemptSnoozed Outcome = "snoozed"
)

// A PastChange is a retry, replay or skip that one run has had.
type PastChange struct {
	Flow string `json:"flow"`
	// Change is the id of the change.
	Change string    `json:"change"`
	At     time.Time `json:"at"`
	Verb   Verb      `json:"verb"`
	// By names who made the change, as the audit does. It is empty for a change that is older than the audit.
	By string `json:"by,omitempty"`
	// Step is the one that the run was at. It is empty if the flow had never run.
	Step string `json:"step"`
	// Outputs holds the outputs that a replay removed.
	Outputs map[string]json.RawMessage `json:"outputs,omitempty"`
}
