package api

import (
	"encoding/json"
	"time"
)

// An Entry is one thing that has happened to a job. Its texts are for people, and may change.
type Entry struct {
	Kind EntryKind `json:"kind"`
	// At is when it happened, which for an attempt is its end. It is not set if only the entry's place is known.
	At time.Time `json:"at,omitzero"`
	// AtLatest means that it may have happened before that time.
	AtLatest bool   `json:"at_latest,omitempty"`
	Title    string `json:"title"`
	Note     string `json:"note,omitempty"`
	Error    string `json:"error,omitempty"`
	// Repeats counts the failures just like this one that came straight before it.
	Repeats int    `json:"repeats,omitempty"`
	Flow    string `json:"flow,omitempty"`
	Step    string `json:"step,omitempty"`
	// Output is that of a step that is done, or the context of an expectation.
	Output json.RawMessage `json:"output,omitempty"`
	// ReplacedBy is the id of the replay that has since removed the output.
	ReplacedBy string `json:"replaced_by,omitempty"`
	// Conflict is the type of a conflict whose body is still kept.
	Conflict *string `json:"conflict,omitempty"`
}

// An EntryKind says what an entry is about.
type EntryKind string

// The kinds of entry.
const (
	EntryExpected  EntryKind = "expected"
	EntryArrival   EntryKind = "arrival"
	EntryDuplicate EntryKind = "duplicate"
	EntryConflict  EntryKind = "conflict"
	EntryWaiting   EntryKind = "waiting"
	EntryRunning   EntryKind = "running"
	EntryDone      EntryKind = "done"
	EntryPassed    EntryKind = "passed" // A step was passed over.
	EntryFailed    EntryKind = "failed"
	EntryDead      EntryKind = "dead"
	EntrySkipped   EntryKind = "skipped"
	EntryChange    EntryKind = "change" // An operator retried, replayed or skipped a run.
	EntryErased    EntryKind = "erased"
)
