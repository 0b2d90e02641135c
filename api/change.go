package api

import "time"

// A Verb is a change that an operator can make to runs.
type Verb string

// The verbs.
const (
	Retry  Verb = "retry"
	Replay Verb = "replay"
	Skip   Verb = "skip"
)

// A ChangeRequest selects the runs to retry, replay or skip.
type ChangeRequest struct {
	Filter
	// DryRun counts the runs and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
	// List makes a dry run name every run that it counts.
	List bool `json:"list,omitempty"`
	// Yes is required for a change that names no keys.
	Yes bool `json:"yes,omitempty"`
}

// A Report says what a change did, or would do.
type Report struct {
	// ID names the change. A dry run has none.
	ID     string `json:"id,omitempty"`
	Verb   Verb   `json:"verb"`
	DryRun bool   `json:"dry_run"`
	// Runs is how many runs have been changed, or would be.
	Runs int `json:"runs"`
	// PassedOver counts what was selected and left alone, by reason.
	PassedOver map[string]int `json:"passed_over"`
	// Left is how many runs a change that is under way has yet to look at.
	Left int `json:"left,omitempty"`
	// Resumed means that the same replay had been interrupted, and this is the report of that one.
	Resumed bool `json:"resumed,omitempty"`
	// Listed holds the runs of a dry run that asked for them, or the newest ten that a change has yet to look at.
	Listed []ListedRun `json:"listed,omitempty"`
}

// A ListedRun is a run as it was when a change counted it.
type ListedRun struct {
	Source string `json:"source"`
	Key    string `json:"key"`
	Flow   string `json:"flow"`
	// Step is known only in a dry run.
	Step string `json:"step,omitempty"`
	// State is empty if a replay's flow has never run for the event.
	State State `json:"state,omitempty"`
}

// A CountRequest asks for the runs of a change to be listed, so that a person can confirm exactly those.
//
// Replaying a run twice repeats its effects. So if the same replay was confirmed in the last day,
// and nobody saw its end, the answer is that change, marked as resumed.
type CountRequest struct {
	Verb Verb `json:"verb" api:"required"`
	Filter
	// Name makes the request safe to repeat: for a day, the same name gets the same change.
	Name string `json:"name,omitempty"`
	// Wait is the longest to wait for the count, which then goes on in the background. The default is until it ends.
	Wait time.Duration `json:"wait,omitempty"`
}

// A ChangeID names a change that has been counted.
type ChangeID struct {
	ID string `json:"id"`
}

// A ConfirmRequest confirms a change. One that is still being counted is left as it is.
type ConfirmRequest struct {
	ID string `json:"id"`
	// Wait is the longest to work on the change before answering. The default is until it ends.
	Wait time.Duration `json:"wait,omitempty"`
}

// A Change is a retry, replay or skip in the store. It is kept for a day, or until it ends.
type Change struct {
	Report
	State     ChangeState `json:"state"`
	CountedAt time.Time   `json:"counted_at"`
	Filter    Filter      `json:"filter"`
	// Total is how many runs were counted.
	Total int `json:"total"`
	// Errors holds up to ten of the different errors of the newest 5,000 runs, until the change is confirmed.
	Errors []ErrorCount `json:"errors,omitempty"`
	// ProblemError is an error of the problem that the filter names, as it was at the count.
	ProblemError string `json:"problem_error,omitempty"`
}

// An ErrorCount says how many runs have exactly one error.
type ErrorCount struct {
	Error string `json:"error"`
	Runs  int    `json:"runs"`
}

// A ChangeState says how far a change has got.
type ChangeState string

// The states of a change, in order.
const (
	ChangeCounting  ChangeState = "counting"
	ChangeCounted   ChangeState = "counted"
	ChangeConfirmed ChangeState = "confirmed" // It is under way.
	ChangeFinished  ChangeState = "finished"
	ChangeReported  ChangeState = "reported" // It has finished, and somebody has seen that.
)
