package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// AwaitContext returns the context of the event that the attempt in ctx is for. If
// its expectation has not come, the error makes the run wait for that, or die if it
// has done so already.
func AwaitContext(ctx context.Context, within time.Duration) (json.RawMessage, error) {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok {
		return nil, permanent(errors.New("a context step needs a running inbox, whose store has the expectations"))
	}
	name := store.Name{Source: a.task.Event.Source, Key: a.task.Event.Key}
	if name.Source == store.AlertSource {
		return nil, permanent(errors.New("an alert has no expectation; the context of an overdue job is in its body"))
	}
	x, err := store.Read(ctx, a.lane.w.store, func(v store.View) (*store.Expectation, error) {
		return v.ExpectationOf(name)
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading its expectation: %w", err)
	case x != nil:
		a.expectation.Store(x)
		return x.Context, nil
	case a.task.ContextIsLate:
		return nil, permanent(fmt.Errorf("no expectation came for %q within %s, so it has no context; "+
			"expect the job and retry the run, or skip it", name.Key, units.Brief(within)))
	}
	return nil, &retry.Snooze{For: within, ForContext: true}
}

func permanent(err error) error { return &retry.Failure{Err: err, Permanent: true} }

// withExpectedLabels returns the attempt's task with the labels of an expectation
// that may have come after the lease. The conditions of the next steps need them.
func (a *attempt) withExpectedLabels() store.Task {
	t := a.task
	if x := a.expectation.Load(); x != nil {
		t.Event.Labels = map[string]string{}
		maps.Copy(t.Event.Labels, a.task.Event.Labels)
		maps.Copy(t.Event.Labels, x.Labels)
	}
	return t
}
