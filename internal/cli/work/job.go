package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/timing"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/pull"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// A job is a task in hand.
type job struct {
	pull.Task
	stop  context.CancelCauseFunc
	ended chan struct{}
	// sentFiles is set once the action has sent a file, which belongs to this lease alone.
	sentFiles bool
}

// A lostLease is why a job was stopped, or its result was not taken.
type lostLease struct{ error }

var errSuperseded = errors.New("its task has come again")

// start sees a task through, from its action to the server's answer.
func (w *worker) start(task pull.Task) {
	ctx, stop := context.WithCancelCause(context.Background())
	j := &job{Task: task, stop: stop, ended: make(chan struct{})}
	earlier := w.hand.add(j)
	w.jobs.Go(func() {
		defer w.hand.remove(j)
		defer close(j.ended)
		defer stop(nil)
		stopRenewing := w.keepLease(ctx, j)
		for _, other := range earlier {
			other.stop(lostLease{errSuperseded})
			<-other.ended
		}

		if j.Attempt > 1 {
			// The server counts a crash only against a task that was renewed, and this one may crash at once.
			_ = w.client.tell(ctx, "renew", pull.Renewal{Lease: j.Lease})
		}

		began := time.Now()
		attempt, err := w.attemptOf(task)
		var output json.RawMessage
		if err == nil {
			output, err = w.do(ctx, j, attempt)
		}
		took := time.Since(began).Round(time.Millisecond)
		stopRenewing()
		outcome := w.conclude(ctx, j, output, err)
		w.print(w.Tasks, "%s %s attempt %d, %v: %s",
			attempt.Event.Key, cmp.Or(attempt.Event.Type, "-"), j.Attempt, took, outcome)
	})
}

// attemptOf returns a task as the server would hand it to an action of its own.
func (w *worker) attemptOf(task pull.Task) (*hookonce.Attempt, error) {
	var e struct {
		Source     string                     `json:"source"`
		Key        string                     `json:"key"`
		Type       string                     `json:"type"`
		Labels     map[string]string          `json:"labels"`
		Headers    map[string]string          `json:"headers"`
		ReceivedAt time.Time                  `json:"received_at"`
		Steps      map[string]json.RawMessage `json:"steps"`
		Files      []hookonce.File            `json:"files"`
	}
	err := json.Unmarshal(task.Envelope, &e)
	return &hookonce.Attempt{
		Event: hookonce.Event{
			Source:      e.Source,
			Key:         e.Key,
			Type:        e.Type,
			Labels:      e.Labels,
			Headers:     e.Headers,
			ReceivedAt:  e.ReceivedAt,
			ContentType: task.ContentType,
			Body:        task.Body,
		},
		Flow:           w.Step.Flow,
		Step:           w.Step.Step,
		Number:         task.Attempt,
		IdempotencyKey: task.IdempotencyKey,
		Outputs:        e.Steps,
		Files:          e.Files,
	}, err
}

// do calls the action, unless this worker has done the same work already.
func (w *worker) do(ctx context.Context, j *job, a *hookonce.Attempt) (json.RawMessage, error) {
	if output, found := w.hand.recall(j.IdempotencyKey); found {
		return output, nil
	}
	if limit := time.Duration(j.Timeout); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %v", limit))
		defer cancel()
	}
	action := w.Action
	if j.SavesFiles && w.SavingAction != nil {
		action = w.SavingAction
	}
	output, err := action.Do(context.WithValue(ctx, taskKey{}, taskInHand{worker: w, job: j}), a)
	if err == nil {
		return plan.EncodeOutput(output)
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	return nil, err
}

// keepLease renews a job's lease until stop is called, and stops the job if the lease is lost.
func (w *worker) keepLease(ctx context.Context, j *job) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for sleep.For(ctx, timing.RenewEvery) {
			if err := w.insist(ctx, "renew", pull.Renewal{Lease: j.Lease}); isFinal(err) {
				j.stop(lostLease{err})
			} else if err == nil {
				w.hand.confirm(j)
			}
		}
	}()
	return func() {
		cancel()
		<-ended
	}
}

// conclude reports the result of a job, and returns what is to be said of it.
func (w *worker) conclude(ctx context.Context, j *job, output json.RawMessage, failure error) string {
	if failure == nil {
		err := w.insist(ctx, "done", pull.Success{Lease: j.Lease, Output: output})
		if err == nil {
			return "done"
		}
		if !j.sentFiles {
			w.hand.remember(finished{idempotencyKey: j.IdempotencyKey, output: output})
		}
		return "finished, but not recorded: " + describeLoss(err)
	}
	if lost, ok := errors.AsType[lostLease](context.Cause(ctx)); ok {
		return "stopped: " + describeLoss(lost)
	}

	hint := retry.HintOf(failure)
	// If the server refuses this, it has ended the attempt itself.
	_ = w.insist(ctx, "fail", pull.Failure{
		Lease: j.Lease, Error: failure.Error(), Permanent: hint.Permanent, RetryAfter: pull.Duration(hint.After),
	})
	if hint.Permanent {
		return "failed for good: " + failure.Error()
	}
	return "failed: " + failure.Error()
}

func (l lostLease) Unwrap() error { return l.error }

func describeLoss(err error) string {
	if hasStatus(err, http.StatusConflict) {
		return "the lease is lost"
	}
	return err.Error()
}

// insist sends a renewal or a result with [worker.persist].
func (w *worker) insist(ctx context.Context, verb string, request any) error {
	return w.persist(ctx, func() error { return w.client.tell(ctx, verb, request) })
}

// persist makes a request until the server takes it or refuses it for good, or ctx ends.
func (w *worker) persist(ctx context.Context, request func() error) error {
	for ctx.Err() == nil {
		err := request()
		if err == nil || isFinal(err) {
			w.reached()
			return err
		}
		if ctx.Err() == nil {
			w.failedToReach(err)
			pause(ctx)
		}
	}
	return context.Cause(ctx)
}
