package api

import (
	"encoding/json"
	"time"
)

// A Job names a provider's job.
type Job struct {
	// Source may be left open in a request, if only one source is possible.
	Source string `json:"source" api:"any"`
	ID     string `json:"id"`
}

// An Expectation records that the application has submitted a job.
type Expectation struct {
	Job
	State ExpectationState `json:"state"`
	// Context is the JSON object that a context step outputs.
	Context   json.RawMessage   `json:"context" api:"object"`
	Labels    map[string]string `json:"labels"`
	CreatedAt time.Time         `json:"created_at"`
	Deadline  time.Time         `json:"deadline"`
	OverdueAt time.Time         `json:"overdue_at,omitzero"`
	MetAt     time.Time         `json:"met_at,omitzero"`
}

// An ExpectationState is the state of an expectation.
type ExpectationState string

// The states of an expectation. To list by one, convert it: Filter{State: State(Overdue)}.
const (
	Open    ExpectationState = "open"
	Met     ExpectationState = "met"
	Overdue ExpectationState = "overdue" // A late event still meets it.
)

// An ExpectRequest says that a job was submitted, and for whom.
type ExpectRequest struct {
	// Source may be left open if there is only one.
	Source string `json:"source" api:"any"`
	// ID is the job's id.
	ID string `json:"id"`
	// Context is a JSON object of up to 64 KiB, which a context step outputs.
	Context json.RawMessage `json:"context,omitempty" api:"empty,object"`
	// Labels are added to those of the job's event.
	Labels map[string]string `json:"labels,omitempty" api:"empty"`
	// Within is how long the event may take. The default is 30 minutes.
	Within time.Duration `json:"within,omitempty" api:"empty,positive"`
}

// Expected says that an expectation is on disk.
type Expected struct {
	Expectation
	// Fresh is false if it was there already. Over HTTP the status says so: 201 or 200.
	Fresh bool `json:"-"`
}

// An ExpectationPage is one page of a list of expectations.
type ExpectationPage struct {
	Expectations []Expectation `json:"expectations"`
	// NextCursor asks for the next page, and is empty on the last.
	NextCursor string `json:"next_cursor,omitempty"`
}
