package hookonce

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// An Action is the work of a step.
//
// It may also be a [TimeoutDefaulter] or an [IdleConnectionCloser].
type Action interface {
	// Do tries the step once. Its output, which may be nil, is stored as JSON for
	// later steps, up to 256 KiB. An error or a panic fails the attempt, and the
	// step is tried again unless the error is [Permanent].
	//
	// Do must return soon after ctx ends. It may be called concurrently, for
	// different runs.
	Do(ctx context.Context, a *Attempt) (output any, err error)
}

// ActionFunc makes an [Action] of a function.
type ActionFunc func(ctx context.Context, a *Attempt) (output any, err error)

// Do calls f.
func (f ActionFunc) Do(ctx context.Context, a *Attempt) (any, error) { return f(ctx, a) }

// An Attempt is one try of one step for one event.
type Attempt struct {
	Event Event
	Flow  string
	Step  string
	// Number counts this step's attempts, from 1.
	Number int
	// IdempotencyKey is the same for every attempt of this step for this event,
	// even after a restore, and changes only with a replay. Hand it to the
	// services that the step calls.
	IdempotencyKey string
	// Outputs holds the output of each finished step, by name.
	Outputs map[string]json.RawMessage
	// Files holds the files that steps have saved for the event. Their links, and those in
	// Outputs, are fresh. A step's attempts get the same ones until half of their time has passed.
	Files []File
	// Expectation is that of the event's job. It is zero if the job has none.
	Expectation ExpectedJob
	// Provider is that of the event's source. It is nil for an alert, and if this
	// inbox lacks the source.
	Provider Provider
}

// An ExpectedJob names the expectation that an event's job was submitted for.
type ExpectedJob struct {
	ID string `json:"id"`
	// Try is the job's own, from 1. The expectation may have gone on to a later one.
	Try int `json:"try"`
	// IdempotencyKey is the one that the job's try has, which is what Again of [Inbox.Operations] takes.
	IdempotencyKey string `json:"idempotency_key,omitempty"`
}

// Permanent marks err as one that trying again cannot mend: the run is dead at
// once. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return retry.Permanent(err)
}

// IsPermanent reports whether err is, or wraps, an error from [Permanent].
func IsPermanent(err error) bool {
	return retry.HintOf(err).Permanent
}

// RetryAfter marks err as one that must not be tried again sooner than d, which
// counts up to 24 hours. It returns nil for nil.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return &retry.Failure{Err: err, After: d}
}

// Outage marks err as a sign that the step's target is down, such as a
// connection that could not be made. Once several runs in a row have failed so, the
// step only probes its target until that is back. It returns nil for nil.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return retry.Unavailable(err)
}

// Snooze returns an error with which an action asks to be called again after d,
// as when what it waits for is not ready yet. That is no failure: it uses none of
// the retry window, and says nothing about whether the step's target is down.
func Snooze(d time.Duration) error { return &retry.Snooze{For: d} }

// perform adapts an action to the worker.
func (in *Inbox) perform(action Action) func(context.Context, runs.Task) (json.RawMessage, error) {
	return func(ctx context.Context, t runs.Task) (json.RawMessage, error) {
		defer in.hideInPanic()
		output, err := in.do(ctx, action, t)
		return output, in.secrets.HideInError(err)
	}
}

func (in *Inbox) do(ctx context.Context, action Action, t runs.Task) (json.RawMessage, error) {
	a, err := in.attemptWithFiles(ctx, t)
	if err != nil {
		return nil, err
	}
	files := in.files.For(t)
	output, err := action.Do(saved.WithAttempt(ctx, files), a)
	if err == nil {
		err = files.DropLeftovers(ctx)
	}
	if err != nil {
		return nil, err
	}
	return plan.EncodeOutputWithin(output, setting.MaxOutput+files.ListedSize())
}

// condition adapts a step's If to the worker.
func (in *Inbox) condition(isWanted func(*Attempt) (bool, error)) func(runs.Task) (bool, error) {
	return func(t runs.Task) (bool, error) {
		defer in.hideInPanic()
		a, err := in.attemptForCondition(t)
		if err != nil {
			return false, in.secrets.HideInError(err)
		}
		wanted, err := isWanted(a)
		return wanted, in.secrets.HideInError(err)
	}
}

func (in *Inbox) attemptOf(t runs.Task) *Attempt {
	return &Attempt{
		Event:          eventOf(t.Event),
		Flow:           t.Flow,
		Step:           t.Step,
		Number:         t.Attempts,
		IdempotencyKey: t.IdempotencyKey(),
		Outputs:        maps.Clone(t.Outputs),
		Expectation:    ExpectedJob(t.Expectation),
		Provider:       in.providerOf(t.Event.Source),
	}
}
