package api

import (
	"encoding/json"
	"time"
)

// A Job names a job, by the provider's id or by the application's own.
type Job struct {
	// Source may be left open in a request, if only one source is possible.
	Source string `json:"source" api:"any"`
	ID     string `json:"id"`
}

// An Expectation records that the application has submitted a job, or is about to.
type Expectation struct {
	Job
	// OwnID says that the id is the application's own.
	OwnID bool `json:"own_id,omitempty"`
	// Flow is the one flow that its progress goes by, if it names one.
	Flow  string           `json:"flow,omitempty"`
	State ExpectationState `json:"state"`
	// Context is the JSON object that a context step outputs.
	Context   json.RawMessage   `json:"context" api:"object"`
	Labels    map[string]string `json:"labels"`
	CreatedAt time.Time         `json:"created_at"`
	// ReopenedAt is when the present try began, unless that is the first. The state and the later times are that try's.
	ReopenedAt time.Time `json:"reopened_at,omitzero"`
	Deadline   time.Time `json:"deadline"`
	OverdueAt  time.Time `json:"overdue_at,omitzero"`
	MetAt      time.Time `json:"met_at,omitzero"`
}

// IsByID reports whether the expectation's present try is for the job that has its id.
func (x Expectation) IsByID() bool { return !x.OwnID && x.ReopenedAt.IsZero() }

// An ExpectationState is the state of an expectation.
type ExpectationState string

// The states of an expectation. To list by one, convert it: Filter{State: State(Overdue)}.
const (
	Open    ExpectationState = "open"
	Met     ExpectationState = "met"
	Overdue ExpectationState = "overdue" // A late event still meets it.
)

// An ExpectRequest says that a job is submitted, and for whom.
type ExpectRequest struct {
	// Source may be left open if there is only one.
	Source string `json:"source" api:"any"`
	// ID is the provider's id of the job, or the application's own.
	ID string `json:"id"`
	// OwnID says that the id is the application's own, such as "order-17". Only a job that is
	// submitted with the answer's webhook URL or idempotency key then meets the expectation.
	OwnID bool `json:"own_id,omitempty"`
	// Flow names the one flow that progress and waits go by. By default all count.
	Flow string `json:"flow,omitempty"`
	// Context is a JSON object of up to 64 KiB, which a context step outputs.
	Context json.RawMessage `json:"context,omitempty" api:"empty,object"`
	// Labels are added to those of the job's event.
	Labels map[string]string `json:"labels,omitempty" api:"empty"`
	// Within is how long the event may take. The default is 30 minutes.
	Within time.Duration `json:"within,omitempty" api:"empty,positive"`
}

// An ExpectationRequest asks for an expectation and its progress.
type ExpectationRequest struct {
	Job
	// Wait, of up to 5 minutes, delays the answer until the progress is final. When the
	// time is up, or the server stops, the answer is the progress as it is.
	Wait time.Duration `json:"wait,omitempty"`
}

// An AgainRequest says that one try has failed, and that another takes its place.
type AgainRequest struct {
	Job
	// After is the idempotency key of the try that has failed.
	After string `json:"after" api:"required"`
	// Within is how long the new try may take. The default is as long as the first might.
	Within time.Duration `json:"within,omitempty" api:"empty,positive"`
}

// Expected is an expectation with what it takes to submit its job and to follow it.
type Expected struct {
	Expectation
	// WebhookURL is the one to submit the present try with. Like StatusURL, it is
	// left out unless the server knows its public URL.
	WebhookURL string `json:"webhook_url,omitempty"`
	// IdempotencyKey is the one to submit the present try with.
	IdempotencyKey string `json:"idempotency_key"`
	// StatusURL lets a browser follow the progress without a token, for 7 days from this answer.
	StatusURL string   `json:"status_url,omitempty"`
	Progress  Progress `json:"progress"`
	// Fresh is true if the call has made the expectation. Over HTTP the status says so: 201, and not 200.
	Fresh bool `json:"-"`
}

// Progress says how far the present try of an expectation has got.
type Progress struct {
	Status JobStatus `json:"status"`
	// Final is true once the job has ended and none of its runs is waiting or running.
	Final bool `json:"final"`
	// Try counts from 1, and rises with each call of Again.
	Try int `json:"try"`
	// Step is the one that a run is at, or is stuck at.
	Step string `json:"step,omitempty"`
	// Key is that of the job's event, once the job has ended.
	Key string `json:"key,omitempty"`
	// Files holds the files that have been saved so far, with fresh links.
	Files []File `json:"files"`
	// Error is the provider's code for a job that has failed, or says why one is stuck.
	Error string `json:"error,omitempty"`
}

// A JobStatus says in a word how far a job has got.
type JobStatus string

// The statuses of a job.
const (
	JobWaiting JobStatus = "waiting" // It has not ended.
	JobOverdue JobStatus = "overdue" // It has not ended, and its deadline has passed.
	JobWorking JobStatus = "working" // It has ended well, and a run is unfinished.
	JobDone    JobStatus = "done"    // Its runs are done.
	JobFailed  JobStatus = "failed"  // The provider says that it has failed or was canceled.
	JobStuck   JobStatus = "stuck"   // A run is dead or was skipped, or the source has flows and none took the job.
)

// An ExpectationPage is one page of a list of expectations.
type ExpectationPage struct {
	Expectations []Expectation `json:"expectations"`
	// NextCursor asks for the next page, and is empty on the last.
	NextCursor string `json:"next_cursor,omitempty"`
}
