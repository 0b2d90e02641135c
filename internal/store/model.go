package store

import (
	"encoding/json"
	"time"
)

// This file has the types that the drivers and several rooms have in common.

// An Event is the first accepted delivery of a key.
type Event struct {
	Source, Key, Type string
	Origin            Origin
	Labels            map[string]string
	ReceivedAt        time.Time // Set by the store.
	ContentType       string
	Headers           map[string]string
	Body              []byte

	// These are set only on the way in.

	// Ticket names the expectation that its job was submitted for, if it is known.
	Ticket Ticket
	// Siblings holds the keys that other events of its job may have.
	Siblings []string
}

// A Ticket names one try of one expectation. It comes in a webhook's URL, or a job's idempotency key.
type Ticket struct {
	UID string // The expectation's random id.
	Try int
}

// Name returns the event's source and key.
func (e *Event) Name() Name { return Name{Source: e.Source, Key: e.Key} }

// An Origin says how an event came in.
type Origin string

// The origins.
const (
	Webhook   Origin = "webhook"
	Reconcile Origin = "reconcile"
	Import    Origin = "import" // A key alone, with no type and no body.
	Alert     Origin = "alert"
	App       Origin = "app" // Published by the application.
)

// AlertSource is the name of the built-in source.
const AlertSource = "hookonce"

// StuckType is the type of the alert that says that a run has died.
const StuckType = "job.stuck"

// A Name identifies an event: it is a key with its source.
type Name struct{ Source, Key string }

// A Ref is an event's row id and name. The id alone is good only within one transaction,
// because after a failover or a restore the same id may be given to another event.
type Ref struct {
	ID int64
	Name
}

// RefFields tells [Select] where to scan a row of id, source and key.
func RefFields(r *Ref) []any { return []any{&r.ID, SourceInto(&r.Source), &r.Key} }

// IDs returns the ids of refs by name.
func IDs(refs []Ref) map[Name]int64 {
	ids := make(map[Name]int64, len(refs))
	for _, ref := range refs {
		ids[ref.Name] = ref.ID
	}
	return ids
}

// An Outcome says what became of an event or an expectation that was to be stored.
type Outcome string

// The outcomes.
const (
	Accepted  Outcome = "accepted"
	Duplicate Outcome = "duplicate"
	Conflict  Outcome = "conflict"
)

// A Queue holds the unfinished runs that are at one step of one flow.
type Queue struct {
	Flow string `json:"flow" db:"flow"`
	Step string `json:"step" db:"step"`
}

func (q Queue) String() string { return q.Flow + "/" + q.Step }

// A State is the state of a run.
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

// Outputs holds the result of each finished step of a run, by step name.
type Outputs = map[string]json.RawMessage

// ClockSlack is how far in the future a time may be that was "now" when it was written.
// A time beyond that shows that the clock has been put back since.
const ClockSlack = time.Minute
