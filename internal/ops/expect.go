package ops

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
)

// Expect implements [api.Operations].
func (o Ops) Expect(ctx context.Context, r api.ExpectRequest) (api.Expected, error) {
	source, statuses, err := o.expectableSource(ctx, r.Source)
	if err != nil {
		return api.Expected{}, err
	}
	request := expect.Request{Source: source, ID: r.ID, Context: r.Context, Labels: r.Labels, Within: r.Within}
	checked, err := request.Check(statuses)
	if err != nil {
		return api.Expected{}, invalid("%v", err)
	}
	x, fresh, err := expect.Record(ctx, o.store, checked)
	switch {
	case errors.Is(err, expect.ErrDiffers):
		return api.Expected{}, api.ErrConflict.Errorf("%v", err)
	case err != nil:
		return api.Expected{}, err
	}
	return api.Expected{Expectation: expectationOf(x), Fresh: fresh}, nil
}

// Withdraw implements [api.Operations]. It does not ask whether the source
// exists, because one that was removed may have left expectations.
func (o Ops) Withdraw(ctx context.Context, job api.Job) (err error) {
	if job.ID == "" {
		return errNoKey
	}
	if job.Source == "" {
		if job.Source, _, err = o.expectableSource(ctx, ""); err != nil {
			return err
		}
	}
	found, err := expectations.Withdraw(ctx, o.store, expectations.Job{Source: safetext.Storable(job.Source), ID: event.Key(job.ID)})
	if err == nil && !found {
		return notExpected(job)
	}
	return err
}

// Expectation implements [api.Operations].
func (o Ops) Expectation(ctx context.Context, job api.Job) (api.Expectation, error) {
	found, err := read(ctx, o, func(v store.View) (expectations.ExpectedJob, error) { return findExpected(v, job) })
	return expectationOf(found.Expectation), err
}

// findExpected returns the one expectation with a job's id, in its source or, if that is empty, in any.
func findExpected(v store.View, job api.Job) (none expectations.ExpectedJob, err error) {
	if job.ID == "" {
		return none, errNoKey
	}
	found, err := expectations.WithID(v, event.Key(job.ID))
	found = slices.DeleteFunc(found, func(x expectations.ExpectedJob) bool { return job.Source != "" && x.Source != job.Source })
	switch {
	case err != nil:
		return none, err
	case len(found) == 0:
		return none, notExpected(job)
	case len(found) > 1:
		return none, invalid("%.200q is expected in several sources; say which with --source", job.ID)
	}
	return found[0], nil
}

func notExpected(job api.Job) error {
	if job.Source == "" {
		return notFound("there is no expectation with the id %.200q", job.ID)
	}
	return notFound("source %.200q has no expectation with the id %.200q", job.Source, job.ID)
}

// expectableSource returns the named source or, for an empty name, the only one.
func (o Ops) expectableSource(ctx context.Context, name string) (string, expectations.Statuses, error) {
	sources := expectations.Sources{}
	own := o.ownSources()
	if _, isOwn := own[name]; !isOwn {
		published, err := nodes.LoadPublished(ctx, o.store)
		if err != nil {
			return "", nil, err
		}
		for _, node := range slices.Backward(published.Nodes) { // The newest has the last word.
			maps.Copy(sources, node.Expectable)
		}
	}
	maps.Copy(sources, own)

	names := slices.Sorted(maps.Keys(sources))
	source, found := sources[name]
	switch {
	case found:
		return name, source.Statuses, nil
	case len(names) == 0:
		return "", nil, invalid("no server has published a source to this store; start hookonce serve first")
	case name != "":
		return "", nil, notFound("there is no source %.200q whose jobs can be expected; the sources are: %s",
			name, strings.Join(names, ", "))
	case len(names) > 1:
		return "", nil, invalid("there are several sources (%s); say which with --source", strings.Join(names, ", "))
	}
	return names[0], sources[names[0]].Statuses, nil
}
