package plan

import (
	"cmp"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	// maxErrorSize is the most bytes of an error that are stored.
	maxErrorSize = 4 << 10

	// minSnooze keeps an action that always snoozes from spinning.
	minSnooze = 10 * time.Millisecond

	// maxDelayWhileDown keeps runs from backing off for an hour over a fault that
	// is not theirs: all of them should be due soon after the target returns.
	maxDelayWhileDown = 30 * time.Second
)

// Failed returns the result of an attempt that ended in err. The run is tried again
// after a delay, unless the error is permanent or the retry window is used up.
func (p *Plan) Failed(t runs.Task, err error, took time.Duration) runs.Result {
	return failed(p.Retry, t, err, took)
}

// FailedWhileDown is like [Plan.Failed], but keeps the delay short because the step's target is down.
func (p *Plan) FailedWhileDown(t runs.Task, err error, took time.Duration) runs.Result {
	return failed(p.Retry.AtMost(maxDelayWhileDown), t, err, took)
}

func failed(policy retry.Policy, t runs.Task, err error, took time.Duration) runs.Result {
	r := Dead(t, err)
	r.Duration = took
	if delay, again := policy.Next(r.Failures, t.Spent+took, retry.HintOf(err)); again {
		r.Outcome = runs.AttemptFailed
		r.Delay = delay
	}
	return r
}

// Dead returns a result that ends the run with err.
func Dead(t runs.Task, err error) runs.Result {
	r := t.Result(runs.AttemptDead)
	r.Failures++
	r.Error = errorText(err)
	if t.ContextIsLate && strings.HasPrefix(r.Error, runs.NoExpectation) {
		r.AwaitsContext = t.Event.Name()
	}
	return r
}

// CutOff returns the result of an attempt that was stopped through no fault of its own.
// The run is due again at once, and has not failed.
func CutOff(t runs.Task, cause error, took time.Duration) runs.Result {
	r := t.Result(runs.AttemptCutOff)
	r.Duration = took
	r.Error = errorText(cause)
	return r
}

// Snoozed returns the result of an attempt whose action has asked to be called again later.
func Snoozed(t runs.Task, snooze *retry.Snooze, took time.Duration) runs.Result {
	r := t.Result(runs.AttemptSnoozed)
	r.Duration = took
	r.Delay = max(snooze.For, minSnooze)
	if snooze.ForContext {
		r.AwaitsContext = t.Event.Name()
	}
	return r
}

func errorText(err error) string {
	text := safetext.Clip(safetext.Storable(err.Error()), maxErrorSize)
	return cmp.Or(text, "failed with an empty error")
}
