package lane

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/health"
)

const (
	// retryRowsEvery is how often a result is tried again whose own rows are locked or damaged.
	retryRowsEvery = 2 * time.Second

	// maxTimerDelay is the longest delay of a run for which a lane sets a timer. The poll finds the others.
	maxTimerDelay = time.Minute
)

// Finish records the task's result, and releases the task.
//
// It tries for as long as it takes, because a result that is dropped means a step that
// is done twice. It gives up only when the grace period of a shutdown is over.
func (t *Task) Finish(r runs.Result) {
	defer t.Release()
	held, err := t.commit(r)
	if err != nil {
		held, err = t.retryCommit(r, err)
	}
	if err != nil {
		t.lane.log(slog.LevelError, "could not record a step's result before shutdown, so the step will run again",
			t.Task, "error", err)
	}
	t.lane.Report(t.Task, r, held)
}

// commit tries once to record r, and reports whether the lease still held.
func (t *Task) commit(r runs.Result) (held bool, err error) {
	return runs.Finish(context.WithoutCancel(t.nodeCtx), t.lane.node.Store, r)
}

// retryCommit repeats a commit that has failed with err.
func (t *Task) retryCommit(r runs.Result, err error) (held bool, _ error) {
	node := t.lane.node
	retryAfter := func(d time.Duration) {
		if sleep.For(t.nodeCtx, d) {
			held, err = t.commit(r)
		}
	}
	subject := t.lane.Queue.String() + " " + t.Event.Key
	defer node.Problems.Clear(subject)

	for err != nil && t.nodeCtx.Err() == nil {
		if node.Health.Observe(t.nodeCtx, err) {
			resume := node.Health.StopLeasing()
			retryAfter(health.RetryEvery)
			resume()
			continue
		}
		// The trouble is with this run's own rows. It keeps its lease, and the other runs go on.
		problem := fmt.Sprintf("the result of %s for %q cannot be recorded: %v", t.lane.Queue, t.Event.Key, err)
		node.Problems.Set(subject, problem)
		retryAfter(retryRowsEvery)
	}
	return held, err
}

// Report follows the commit of a result. It logs the attempt, passes it to [Node.OnAttempt],
// and has the lane woken when the run is due again. If the lease no longer held, the store
// has ignored the result, and the attempt counts as cut off.
func (l *Lane) Report(t runs.Task, r runs.Result, held bool) {
	if r.Outcome == runs.GivenBack {
		l.update(func() { l.cursor.rewind(t.DueAt) })
	}
	if !r.Outcome.WasTried() {
		return
	}
	if held {
		l.logResult(t, r)
	} else {
		r.Outcome = runs.AttemptCutOff
	}
	if l.node.OnAttempt != nil {
		l.node.OnAttempt(l.Queue, r.Attempt)
	}
	if held && 0 < r.Delay && r.Delay < maxTimerDelay {
		time.AfterFunc(r.Delay, l.MarkDue)
	}
}

func (l *Lane) logResult(t runs.Task, r runs.Result) {
	switch r.Outcome {
	case runs.AttemptDone:
		l.log(slog.LevelDebug, "step done", t, "took", r.Duration.Round(time.Millisecond))
	case runs.AttemptSnoozed:
		l.log(slog.LevelDebug, "step snoozed", t, "for", r.Delay.Round(time.Millisecond))
	case runs.AttemptDead:
		l.log(slog.LevelError, "step failed for good, and its run is dead", t, "error", r.Error)
	case runs.AttemptCutOff:
		l.log(slog.LevelInfo, "step was given back, and will run again", t, "cause", r.Error)
	default:
		l.log(slog.LevelWarn, "step failed, and will be tried again", t,
			"in", r.Delay.Round(time.Millisecond), "error", r.Error)
	}
}

// log writes a line that names the task.
func (l *Lane) log(level slog.Level, message string, t runs.Task, args ...any) {
	ctx := context.Background()
	if !l.node.Log.Enabled(ctx, level) {
		return
	}
	task := []any{"source", t.Event.Source, "key", t.Event.Key, "step", l.Queue.String(), "attempt", t.Attempts}
	if t.Expectation.ID != "" {
		task = append(task, "expectation", t.Expectation.ID)
	}
	l.node.Log.Log(ctx, level, message, append(task, args...)...)
}
