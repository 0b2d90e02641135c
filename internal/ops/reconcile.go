package ops

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/reconcile"
)

// Providers holds, by source, the clients of the providers that can be asked for jobs.
type Providers map[string]*reconcile.Client

// WithProviders returns operations that reconcile with the providers which a function returns at the time.
func (o Ops) WithProviders(providers func() Providers) Ops {
	o.providers = providers
	return o
}

// Reconcile implements [api.Operations].
func (o Ops) Reconcile(ctx context.Context, r api.ReconcileRequest) (api.ReconcileReport, error) {
	switch {
	case r.Key == "" && r.Refresh:
		return api.ReconcileReport{}, invalid("refresh needs the key of an event")
	case r.Key != "" && !r.Since.IsZero():
		return api.ReconcileReport{}, invalid("give a key or since, not both")
	case r.Since.After(time.Now()):
		return api.ReconcileReport{}, invalid("since is in the future")
	}
	source, client, err := o.providerOf(r.Source)
	if err != nil {
		return api.ReconcileReport{}, err
	}
	var found []api.FoundJob
	request := reconcile.Request{
		DryRun:  r.DryRun,
		NoFlows: r.NoFlows,
		Each:    func(f reconcile.Found) { found = append(found, foundJobOf(f)) },
	}
	if r.Progress != nil {
		request.Progress = func(n reconcile.Tally) { r.Progress(reconcileReportOf(client, n)) }
	}

	var tally reconcile.Tally
	reconciler := reconcile.New(o.store, source, client, o.log)
	if r.Key != "" {
		err = reconciler.Job(ctx, r.Key, r.Refresh, request)
	} else {
		tally, err = reconciler.Since(ctx, r.Since, request)
	}
	report := reconcileReportOf(client, tally)
	report.Found = found
	switch {
	case errors.Is(err, reconcile.ErrNoJob):
		return report, notFound("%v", err)
	case errors.Is(err, reconcile.ErrNoMark):
		return report, invalid("%v, so say how far back to go, as in --since 24h", err)
	}
	return report, err
}

// providerOf returns the client of a source. With no name, that is the only source that has one, or else sume.
func (o Ops) providerOf(name string) (source string, client *reconcile.Client, err error) {
	var providers Providers
	if o.providers != nil {
		providers = o.providers()
	}
	names := slices.Sorted(maps.Keys(providers))
	for _, source := range names {
		if source == name || name == "" && (len(names) == 1 || source == "sume") {
			return source, providers[source], nil
		}
	}
	if len(names) == 0 {
		return "", nil, notFound("the server has no API key with which to ask a provider; " +
			"give the source reconcile, with an api_key")
	}
	return "", nil, notFound("name a source whose provider the server can ask: %s", strings.Join(names, ", "))
}

func reconcileReportOf(client *reconcile.Client, n reconcile.Tally) api.ReconcileReport {
	return api.ReconcileReport{
		Provider: client.ProviderName(),
		Noun:     client.Noun(),
		Seen:     n.Seen,
		Accepted: n.Taken,
		Lost:     n.Lost,
		PassedOver: api.PassedOver{
			Known:      n.Known,
			Unfinished: n.Unfinished,
			Earlier:    n.Earlier,
			NoWebhook:  n.NoWebhook,
			Foreign:    n.Foreign,
			Unwanted:   n.Unwanted,
			Unreadable: n.Unreadable,
		},
	}
}

func foundJobOf(f reconcile.Found) api.FoundJob {
	return api.FoundJob{
		Source:         f.Source,
		Key:            f.Key,
		Type:           f.Type,
		EndedAt:        f.EndedAt,
		IdempotencyKey: f.IdempotencyKey,
		Outcome:        api.JobOutcome(f.Outcome),
		Flows:          f.Flows,
		DryRun:         f.DryRun,
	}
}
