package api

import "time"

// An ActivityRequest chooses the period to show. Counts reach the store within a few seconds, and are kept for a week.
type ActivityRequest struct {
	// Width is that of a bucket, in whole minutes.
	Width time.Duration `json:"width" api:"required"`
	// Buckets is how many widths to go back, from 1 to 1,000.
	Buckets int `json:"buckets" api:"required"`
}

// Activity is what has happened lately, on all nodes.
type Activity struct {
	// Buckets begin at round times, so there is one more than was asked for, and the first and the last are partial.
	Buckets []Bucket `json:"buckets"`
	// Overdue counts the expected jobs that are overdue, up to 1,001.
	Overdue int `json:"overdue"`
	// UnseenChanges holds the changes that finished while nobody was looking.
	UnseenChanges []Report    `json:"unseen_changes"`
	Secrets       []SecretUse `json:"secrets"`
}

// MaxOverdue is the most overdue jobs that are counted exactly. One more stands for any greater number.
const MaxOverdue = 1000

// A Bucket counts what happened in one period.
type Bucket struct {
	Start  time.Time `json:"start"`
	Events int64     `json:"events"`
	// Duplicates includes conflicts.
	Duplicates int64 `json:"duplicates"`
	// Rejections includes the deliveries that got a 503.
	Rejections int64 `json:"rejections"`
	// Failures counts failed attempts.
	Failures int64 `json:"failures"`
}

// A PaceList holds the pace of each step that has made an attempt.
type PaceList struct {
	Paces []Pace `json:"paces"`
}

// A Pace says how one step has been doing lately, on all nodes.
type Pace struct {
	Scope
	// Done counts the successful attempts of the last hour.
	Done int64 `json:"done"`
	// Failed counts the failed attempts of the last hour.
	Failed int64 `json:"failed"`
	// UsualMS is how long a successful attempt takes in the median minute of the step's latest work.
	UsualMS float64 `json:"usual_ms"`
}

// A RejectionList holds the causes of rejections of the last 30 days.
type RejectionList struct {
	Rejections []Rejection `json:"rejections"`
}

// A Rejection is the requests that were refused for one kind of cause. It describes the last
// of them, and its texts come from strangers.
type Rejection struct {
	At time.Time `json:"at"`
	// Source is empty if no source has the request's path.
	Source string `json:"source"`
	Status int    `json:"status"`
	Cause  string `json:"cause"`
	// Sender is a network address.
	Sender string `json:"sender"`
	Count  int64  `json:"count"`
}

// An IncidentKind is a kind of trouble that alerts are raised for. Alerts' own runs and conflicts do not count.
type IncidentKind string

// The kinds of incident.
const (
	DeadRuns      IncidentKind = "dead_runs"
	Conflicts     IncidentKind = "conflicts"
	BadSignatures IncidentKind = "bad_signatures"
)

// An IncidentsRequest says what to count.
type IncidentsRequest struct {
	Kind  IncidentKind `json:"kind"  api:"required"`
	Since time.Time    `json:"since" api:"required"`
}

// Incidents is the answer to an IncidentsRequest.
type Incidents struct {
	Count int64 `json:"count"`
	// Keys names up to ten of the newest events that are concerned.
	Keys []string `json:"keys,omitempty"`
}
