package ops

import (
	"context"
	"errors"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/changes"
)

// maxListed is how many of its remaining runs a change lists.
const maxListed = 10

// Retry implements [api.Operations].
func (o Ops) Retry(ctx context.Context, r api.ChangeRequest) (api.Report, error) {
	return o.apply(ctx, api.Retry, r)
}

// Replay implements [api.Operations].
func (o Ops) Replay(ctx context.Context, r api.ChangeRequest) (api.Report, error) {
	return o.apply(ctx, api.Replay, r)
}

// Skip implements [api.Operations].
func (o Ops) Skip(ctx context.Context, r api.ChangeRequest) (api.Report, error) {
	return o.apply(ctx, api.Skip, r)
}

// apply counts a change and confirms it.
func (o Ops) apply(ctx context.Context, verb api.Verb, r api.ChangeRequest) (api.Report, error) {
	switch {
	case r.DryRun:
		return o.dryRun(ctx, verb, r)
	case r.List:
		return api.Report{}, errListWithoutDryRun
	case !namesEvents(r.Filter) && !r.Yes:
		return api.Report{}, invalid(`a change that names no keys needs "yes": true; "dry_run": true counts it first`)
	}
	counted, err := o.CountChange(ctx, api.CountRequest{Verb: verb, Filter: r.Filter})
	if err != nil {
		return api.Report{}, err
	}
	change, err := o.ConfirmChange(ctx, api.ConfirmRequest{ID: counted.ID})
	change.Resumed = counted.Resumed
	return change.Report, err
}

var errListWithoutDryRun = invalid(`"list" goes with "dry_run"`)

func (o Ops) dryRun(ctx context.Context, verb api.Verb, r api.ChangeRequest) (api.Report, error) {
	p, err := o.newPlan(ctx, verb, r.Filter)
	if err != nil {
		return api.Report{}, err
	}
	report := api.Report{Verb: verb, DryRun: true, PassedOver: p.passedOver}
	err = p.eachPage(ctx, o, func(targets []target) error {
		report.Runs += len(targets)
		if r.List {
			report.Listed = append(report.Listed, convertAll(targets, func(t target) api.ListedRun { return t.listed })...)
		}
		return nil
	})
	return report, err
}

// ConfirmChange implements [api.Operations].
func (o Ops) ConfirmChange(ctx context.Context, r api.ConfirmRequest) (api.Change, error) {
	if err := errors.Join(checkChangeID(r.ID), checkNotNegative(r.Wait)); err != nil {
		return api.Change{}, err
	}
	counted, err := o.readChange(ctx, r.ID)
	if err != nil {
		return api.Change{}, err
	}
	entry := audit.New(ctx, audit.Action(counted.Verb), auditSelection(counted.Filter))
	if err := changes.Confirm(ctx, o.store, r.ID, &entry); err != nil {
		return api.Change{}, err
	}
	working := ctx
	if r.Wait > 0 {
		var cancel context.CancelFunc
		working, cancel = context.WithTimeout(ctx, r.Wait)
		defer cancel()
	}
	_, err = changes.CarryOut(working, o.store, r.ID, nil)
	if waitIsOver := working.Err() != nil && ctx.Err() == nil; err != nil && !waitIsOver {
		return api.Change{}, explainNoChange(err)
	}
	return o.Change(ctx, api.ChangeID{ID: r.ID})
}

// AbandonChange implements [api.Operations].
func (o Ops) AbandonChange(ctx context.Context, r api.ChangeID) error {
	change, err := o.readChange(ctx, r.ID)
	if err != nil {
		return err
	}
	if change.State != api.ChangeCounting && change.State != api.ChangeCounted {
		return invalid("that %s has been confirmed, and cannot be abandoned", change.Verb)
	}
	return changes.Drop(ctx, o.store, r.ID)
}

// Change implements [api.Operations].
func (o Ops) Change(ctx context.Context, r api.ChangeID) (api.Change, error) {
	change, err := o.readChange(ctx, r.ID)
	if err != nil || change.State != api.ChangeFinished || caller.Of(ctx).ReadOnly {
		return change, err
	}
	change.State = api.ChangeReported
	return change, changes.MarkReported(ctx, o.store, r.ID)
}

func (o Ops) readChange(ctx context.Context, id string) (api.Change, error) {
	if err := checkChangeID(id); err != nil {
		return api.Change{}, err
	}
	return read(ctx, o, func(v store.View) (api.Change, error) {
		stored, err := changes.Find(v, id)
		if err != nil {
			return api.Change{}, explainNoChange(err)
		}
		request, err := parseStoredRequest(stored.Request)
		if err != nil {
			return api.Change{}, err
		}
		listed, err := changes.ListedRuns(v, id, maxListed)
		if err != nil {
			return api.Change{}, err
		}
		change := changeOf(stored, request.Filter)
		change.Listed = convertAll(listed, listedRunOf)
		err = addErrors(v, &change, request)
		return change, err
	})
}

func checkChangeID(id string) error {
	if !changes.IsID(id) {
		return invalid("%.32q is not the id of a change", id)
	}
	return nil
}

func explainNoChange(err error) error {
	if errors.Is(err, changes.ErrNotFound) {
		return notFound("%v", err)
	}
	return err
}

// changesIn returns the confirmed changes that nobody has seen finish, and that are in a state.
func changesIn(v store.View, state changes.State) ([]api.Report, error) {
	changes, err := changes.Unreported(v)
	reports := []api.Report{}
	for _, c := range changes {
		if c.State == state {
			reports = append(reports, reportOf(c))
		}
	}
	return reports, err
}
