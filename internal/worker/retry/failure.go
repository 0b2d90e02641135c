package retry

import (
	"errors"
	"time"
)

// maxAfter bounds the wait that a target can ask for.
const maxAfter = 24 * time.Hour

// A Blame says whose fault a failure is, where the action can tell.
type Blame int

// The blames.
const (
	// Unknown means that the action cannot tell. It is no sign of an outage.
	Unknown Blame = iota
	// Run means that the target is up, and refused this one run.
	Run
	// Target means that the target could not be reached, or says that it is unavailable.
	// Only this blame counts towards an outage.
	Target
)

// A Failure is an action's error with a hint on what to do next.
type Failure struct {
	Err       error
	Permanent bool
	After     time.Duration // The least wait before the next attempt.
	Blame     Blame
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Permanent marks err as one that trying again cannot fix.
func Permanent(err error) error { return &Failure{Err: err, Permanent: true} }

// Refused marks err as a working target's answer about one run, such as a 400.
// It is no sign of an outage, even for an action that takes its other errors for one.
func Refused(err error) error { return &Failure{Err: err, Blame: Run} }

// Unavailable marks err as one that any run would have met, such as a 503 or a
// connection that could not be made.
func Unavailable(err error) error { return &Failure{Err: err, Blame: Target} }

// A Hint is all that the failures in an error's chain say.
type Hint struct {
	Permanent bool
	After     time.Duration
	Blame     Blame
}

// HintOf returns the hint in err. Of several blames, the outermost counts.
func HintOf(err error) Hint {
	var hint Hint
	for {
		failure, ok := errors.AsType[*Failure](err)
		if !ok {
			return hint
		}
		hint.Permanent = hint.Permanent || failure.Permanent
		hint.After = min(max(hint.After, failure.After), maxAfter)
		if hint.Blame == Unknown {
			hint.Blame = failure.Blame
		}
		err = failure.Err
	}
}
