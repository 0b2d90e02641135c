package api

import "time"

// A ReconcileRequest asks a source's provider for what the store lacks. It names one job, or a
// time, or neither to read as far back as a server's next pass would.
type ReconcileRequest struct {
	// Source may be left out if only one source has a provider that can be asked.
	Source string `json:"source,omitempty"`
	// Key is the id of the one job to ask for.
	Key string `json:"key,omitempty"`
	// Since takes the jobs that have ended at that time or later.
	Since time.Time `json:"since,omitzero"`
	// Refresh gives a key that is known its present type and body, and starts nothing.
	Refresh bool `json:"refresh,omitempty"`
	// DryRun finds the jobs and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
	// NoFlows accepts the keys and starts no flow.
	NoFlows bool `json:"no_flows,omitempty"`
	// Progress, if set, is called with the counts so far. Its report lists no jobs.
	Progress func(ReconcileReport) `json:"-"`
}

// A ReconcileReport says what was read from a provider, and what became of it.
type ReconcileReport struct {
	Provider string `json:"provider"`
	// Noun is the provider's word for a job, such as "event" or "delivery".
	Noun string `json:"noun"`
	// Seen counts the jobs in the provider's list.
	Seen int `json:"seen"`
	// Accepted counts the listed jobs that became events or, in a dry run, would.
	Accepted   int        `json:"accepted"`
	PassedOver PassedOver `json:"passed_over"`
	// Lost says what the provider no longer has, if anything is known to be lost.
	Lost string `json:"lost,omitempty"`
	// Found holds the jobs that were offered to the store, or would be.
	Found []FoundJob `json:"found,omitempty"`
}

// PassedOver counts the listed jobs that were not accepted, by reason.
type PassedOver struct {
	Known      int `json:"known"`
	Unfinished int `json:"unfinished"`
	// Earlier counts those that ended before the time that was asked for.
	Earlier   int `json:"earlier"`
	NoWebhook int `json:"no_webhook"`
	// Foreign counts those of another deployment.
	Foreign int `json:"foreign"`
	// Unwanted counts those of a type that no flow takes.
	Unwanted   int `json:"unwanted"`
	Unreadable int `json:"unreadable"`
}

// A FoundJob is a job that a provider has, and what became of it.
type FoundJob struct {
	Source         string     `json:"source"`
	Key            string     `json:"key"`
	Type           string     `json:"type"`
	EndedAt        time.Time  `json:"ended_at,omitzero"`
	IdempotencyKey string     `json:"idempotency_key,omitempty"`
	Outcome        JobOutcome `json:"outcome"`
	// Flows names the flows that it starts.
	Flows  []string `json:"flows"`
	DryRun bool     `json:"dry_run"`
}

// A JobOutcome says what became of a job that was found.
type JobOutcome string

// The outcomes of a job that was found.
const (
	JobMissing   JobOutcome = "missing" // A dry run would accept it.
	JobAccepted  JobOutcome = "accepted"
	JobDuplicate JobOutcome = "duplicate"
	JobRefreshed JobOutcome = "refreshed"
	JobUnchanged JobOutcome = "unchanged" // A refresh found the type and the body as they were.
)
