package hookonce

import (
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// An Outcome says how a delivery ended.
type Outcome string

// The outcomes of a delivery.
const (
	Accepted    Outcome = "accepted"
	Duplicate   Outcome = "duplicate"
	Conflict    Outcome = "conflict"
	Handshake   Outcome = "handshake"   // Answered, and not stored.
	Rejected    Outcome = "rejected"    // A 4xx.
	Unavailable Outcome = "unavailable" // A 503.
)

// An AttemptOutcome says how an attempt ended.
type AttemptOutcome string

// The outcomes of an attempt.
const (
	Done    AttemptOutcome = "done"
	Failed  AttemptOutcome = "failed" // And will be tried again.
	Dead    AttemptOutcome = "dead"
	CutOff  AttemptOutcome = "cut_off" // By a shutdown, a skip or a lost lease. It is no failure.
	Snoozed AttemptOutcome = "snoozed" // The action returned [Snooze].
)

// A DeliveryReport describes a delivery that has been answered.
type DeliveryReport struct {
	Source  string
	Outcome Outcome
	Status  int
	// Cause is why it was not acknowledged. It holds no secret.
	Cause error
	// Secret is the position, from 1, of the secret that signed it, or 0.
	Secret int
	// Keyless says that it was accepted without a key of its own, and matched no flow.
	Keyless    bool
	RemoteAddr string
	Duration   time.Duration
}

// An AttemptReport describes an attempt that has ended.
type AttemptReport struct {
	Flow, Step string
	Outcome    AttemptOutcome
	Duration   time.Duration
}

func attemptReport(q store.Queue, a runs.Attempt) AttemptReport {
	return AttemptReport{Flow: q.Flow, Step: q.Step, Outcome: AttemptOutcome(a.Outcome), Duration: a.Duration}
}
