package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/units"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// AwaitContext returns the context of the expectation for the event that the attempt in ctx
// is working on. If there is no expectation yet, the error makes the run wait for one, for
// at most within. If the run has already waited that long, the error is permanent.
func AwaitContext(ctx context.Context, within time.Duration) (json.RawMessage, error) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok {
		return nil, retry.Permanent(errors.New("a context step needs a running inbox, whose store has the expectations"))
	}
	name := store.Name{Source: a.task.Event.Source, Key: a.task.Event.Key}
	if name.Source == store.AlertSource {
		return nil, retry.Permanent(errors.New("an alert has no expectation; the context of an overdue job is in its body"))
	}
	x, err := store.Read(ctx, a.runner.node.Store, func(v store.View) (expectations.Match, error) {
		return expectations.MatchOf(v, a.task.Ref())
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading its expectation: %w", err)
	case x.Row != nil:
		a.expectation.Store(&x)
		return x.Context, nil
	case a.task.ContextIsLate:
		return nil, retry.Permanent(fmt.Errorf(runs.NoExpectation+"%q within %s, so it has no context; "+
			"it goes on if the job is expected after all, or else skip it", name.Key, units.Brief(within)))
	}
	return nil, &retry.Snooze{For: within, ForContext: true}
}

// withExpectedLabels returns the attempt's task with the labels of an expectation
// that may have come after the lease. The conditions of the next steps need them.
func (a *attempt) withExpectedLabels() runs.Task {
	t := a.task.Task
	if x := a.expectation.Load(); x != nil {
		t.SetExpectation(*x)
		t.Event.Labels = map[string]string{}
		maps.Copy(t.Event.Labels, a.task.Event.Labels)
		maps.Copy(t.Event.Labels, x.Labels)
	}
	return t
}
