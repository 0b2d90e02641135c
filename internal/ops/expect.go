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
	"github.com/hookonce/hookonce/internal/store/progress"
	"github.com/hookonce/hookonce/internal/store/waits"
)

// Expect implements [api.Operations].
func (o Ops) Expect(ctx context.Context, r api.ExpectRequest) (api.Expected, error) {
	name, source, err := o.expectableSource(ctx, r.Source)
	if err == nil && r.Flow != "" {
		err = o.checkFlowOf(ctx, name, r.Flow)
	}
	if err != nil {
		return api.Expected{}, err
	}
	request := expect.Request{
		Source: name, ID: r.ID, Context: r.Context, Labels: r.Labels, Within: r.Within, OwnID: r.OwnID, Flow: r.Flow,
	}
	checked, err := request.Check(source)
	if err != nil {
		return api.Expected{}, invalid("%v", err)
	}
	x, fresh, err := expect.Record(ctx, o.store, checked)
	switch {
	case errors.Is(err, expect.ErrDiffers):
		return api.Expected{}, api.ErrConflict.Errorf("%v", err)
	case err != nil:
		return api.Expected{}, err
	case x.UID == "":
		return o.Expectation(ctx, api.ExpectationRequest{Job: jobOf(x.Job)})
	}
	answer, err := o.justWritten(ctx, x, source)
	answer.Fresh = fresh
	return answer, err
}

// justWritten returns the answer about an expectation that a commit has returned. Most are open, and need no read.
func (o Ops) justWritten(
	ctx context.Context, x expectations.Expectation, source expectations.Source,
) (api.Expected, error) {
	update := waits.Update{Progress: progress.Progress{Status: progress.Waiting, Try: x.Try}}
	if x.State != expectations.Open {
		var err error
		update, err = read(ctx, o, func(v store.View) (waits.Update, error) { return o.readProgress(v, x.UID) })
		if err != nil {
			return api.Expected{}, err
		}
	}
	return o.expected(ctx, x, source, &update)
}

// checkFlowOf refuses a flow that no job of the source could start.
func (o Ops) checkFlowOf(ctx context.Context, source, name string) error {
	flow, found := o.waiters.Own().Flows.Find(name)
	if !found {
		published, err := nodes.LoadPublished(ctx, o.store)
		if err != nil {
			return err
		}
		flow, _ = published.Flows().Find(name)
	}
	if !flow.HasSource(source) {
		return invalid("source %q has no flow %.200q", source, name)
	}
	return nil
}

// Again implements [api.Operations].
func (o Ops) Again(ctx context.Context, r api.AgainRequest) (api.Expected, error) {
	if r.After == "" {
		return api.Expected{}, invalid(`"after" must be the idempotency key of the try that has failed`)
	}
	if err := expect.CheckWithin(r.Within); err != nil {
		return api.Expected{}, invalid("%v", err)
	}
	found, err := read(ctx, o, func(v store.View) (expectations.ExpectedJob, error) { return findExpected(v, r.Job) })
	if err != nil {
		return api.Expected{}, err
	}
	_, source, err := o.expectableSource(ctx, found.Source)
	if err != nil {
		return api.Expected{}, err
	}
	x, err := expectations.Again(ctx, o.store, found.Job, r.After, r.Within)
	switch {
	case errors.Is(err, expectations.ErrOtherKey):
		return api.Expected{}, api.ErrConflict.Errorf("%.200q was not opened again: %v", r.ID, err)
	case err != nil:
		return api.Expected{}, err
	case x == nil:
		return api.Expected{}, notExpected(r.Job)
	}
	return o.justWritten(ctx, *x, source)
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
	stored := expectations.Job{Source: safetext.Storable(job.Source), ID: event.Key(job.ID)}
	found, err := expectations.Withdraw(ctx, o.store, stored)
	if err == nil && !found {
		return notExpected(job)
	}
	return err
}

// findExpected returns the one expectation with a job's id, in its source or, if that is empty, in any.
func findExpected(v store.View, job api.Job) (none expectations.ExpectedJob, err error) {
	if job.ID == "" {
		return none, errNoKey
	}
	found, err := expectations.WithID(v, event.Key(job.ID))
	isOfAnotherSource := func(x expectations.ExpectedJob) bool { return job.Source != "" && x.Source != job.Source }
	found = slices.DeleteFunc(found, isOfAnotherSource)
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

// sourcesWith returns sources whose jobs can be expected. It reads what nodes have published,
// unless the inbox has the named source itself.
func (o Ops) sourcesWith(v store.View, name string) (expectations.Sources, error) {
	own := o.ownSources()
	if _, isOwn := own[name]; isOwn {
		return own, nil
	}
	published, err := nodes.ReadPublished(v)
	return published.Expectable(own), err
}

// expectableSource returns the named source or, for an empty name, the only one.
func (o Ops) expectableSource(ctx context.Context, name string) (_ string, none expectations.Source, _ error) {
	if source, isOwn := o.ownSources()[name]; isOwn {
		return name, source, nil
	}
	sources, err := read(ctx, o, func(v store.View) (expectations.Sources, error) { return o.sourcesWith(v, name) })
	if err != nil {
		return "", none, err
	}

	names := slices.Sorted(maps.Keys(sources))
	source, found := sources[name]
	switch {
	case found:
		return name, source, nil
	case len(names) == 0:
		return "", none, invalid("no server has published a source to this store; start hookonce serve first")
	case name != "":
		return "", none, notFound("there is no source %.200q whose jobs can be expected; the sources are: %s",
			name, strings.Join(names, ", "))
	case len(names) > 1:
		return "", none, invalid("there are several sources (%s); say which with --source", strings.Join(names, ", "))
	}
	return names[0], sources[names[0]], nil
}
