package api

// An EraseRequest selects what to erase: keys, with or without a source, or else a filter.
// A key may also be the id of a job. The expectations and job.overdue events of the jobs are erased too.
type EraseRequest struct {
	Filter
	// DryRun counts what would be erased and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
	// List makes a dry run name every event and expectation that it counts.
	List bool `json:"list,omitempty"`
	// Yes is required for an erasure that names no keys.
	Yes bool `json:"yes,omitempty"`
	// Selection is that of a dry run with the same filter. Events that have come since are then left alone,
	// and the erasure is refused if it would take anything else than the dry run counted.
	Selection string `json:"selection,omitempty"`
}

// An EraseReport says what was erased, or would be.
type EraseReport struct {
	DryRun bool `json:"dry_run"`
	// Events includes the job.overdue events of the others.
	Events       int `json:"events"`
	Expectations int `json:"expectations"`
	SkippedRuns  int `json:"skipped_runs"`
	// FilesRemoved counts the events' saved files that are gone, and FilesPending those that
	// are not yet. Any running node goes on with those, and erasing again tells how far it is.
	FilesRemoved int `json:"files_removed"`
	FilesPending int `json:"files_pending"`
	// Files holds the locations of the pending files. For a dry run, they are those that would be removed.
	Files []string `json:"files"`
	// FilesProblem says why the removal of one of them has failed.
	FilesProblem string `json:"files_problem,omitempty"`
	// ClearingPending says that the erased bytes are still in an SQLite store's file or its write-ahead log.
	// A running server clears them, and the status says when it has.
	ClearingPending bool `json:"clearing_pending"`
	// Selection identifies what a dry run has counted.
	Selection string `json:"selection,omitempty"`
	// ListedEvents holds the events of a dry run that asked for them.
	ListedEvents []EventName `json:"listed_events,omitempty"`
	// ListedExpectations holds the expectations of a dry run that asked for them.
	ListedExpectations []Job `json:"listed_expectations,omitempty"`
}

// An EventName names an event.
type EventName struct {
	Source string `json:"source"`
	Key    string `json:"key"`
}

// An ImportRequest holds keys for one source. They are written in one commit, so send a few thousand at a time.
type ImportRequest struct {
	Source string   `json:"source" api:"required"`
	Keys   []string `json:"keys"   api:"required"`
}

// Imported counts the keys of an import.
type Imported struct {
	New int `json:"imported"`
	// Known counts the keys that the source had already. They are left as they are.
	Known int `json:"known"`
}

// A BackupRequest asks for a backup.
type BackupRequest struct {
	// File is the new file to write, on the caller's machine. It replaces nothing.
	File string `json:"-"`
}

// A VerifyRequest asks for the store to be checked.
type VerifyRequest struct {
	// Progress, if set, is told how many events have been read so far.
	Progress func(events int) `json:"-"`
}

// A Verdict is what a check of the store has found.
type Verdict struct {
	Events int `json:"events"`
	// Flaws holds the first 100 flaws.
	Flaws      []Flaw `json:"flaws"`
	FlawsFound int    `json:"flaws_found"`
}

// A Flaw is something wrong with what a store holds. It has a source and a key if it concerns one event.
type Flaw struct {
	Kind   FlawKind `json:"kind"`
	Source string   `json:"source,omitempty"`
	Key    string   `json:"key,omitempty"`
	Detail string   `json:"detail,omitempty"`
}

// A FlawKind says what is wrong.
type FlawKind string

// The kinds of flaw.
const (
	Damaged   FlawKind = "damaged"
	Unindexed FlawKind = "unindexed"  // The index lacks the key, so a redelivery would be worked again.
	TwoEvents FlawKind = "two_events" // The key has two events, so its work may have been done twice.
)
