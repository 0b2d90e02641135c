package ops

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// CopyTo carries all that the store holds into an empty one, and returns how many
// events that was. See [upkeep.Copy].
func (o Ops) CopyTo(ctx context.Context, to Ops, progress func(done, total int64)) (events int64, err error) {
	return upkeep.Copy(ctx, o.store, to.store, progress)
}

// Reconciler returns the reconciler of a source, for an operator's requests.
func (o Ops) Reconciler(source string, client *reconcile.Client, log *slog.Logger) *reconcile.Reconciler {
	return reconcile.New(o.store, source, client, log)
}

// Ask asks a provider for one job, accepts it as its webhook would have been, and returns the event's key.
func Ask(ctx context.Context, provider *reconcile.Reconciler, id string) (key string, err error) {
	if id == "" {
		return "", invalid("the job's id is empty")
	}
	key = id
	err = provider.Job(ctx, id, false, reconcile.Request{Each: func(f reconcile.Found) { key = f.Key }})
	if errors.Is(err, reconcile.ErrNoJob) {
		return "", notFound("%v", err)
	}
	return key, err
}

// maxFlaws is how many flaws a verdict lists.
const maxFlaws = 100

// Verify implements [api.Operations].
func (o Ops) Verify(ctx context.Context, r api.VerifyRequest) (api.Verdict, error) {
	verdict := api.Verdict{Flaws: []api.Flaw{}}
	for page, err := range upkeep.Verify(ctx, o.store) {
		verdict.Events += page.Events
		verdict.FlawsFound += len(page.Flaws)
		listed := page.Flaws[:min(len(page.Flaws), maxFlaws-len(verdict.Flaws))]
		verdict.Flaws = append(verdict.Flaws, convertAll(listed, flawOf)...)
		if err != nil {
			return verdict, err
		}
		if r.Progress != nil {
			r.Progress(verdict.Events)
		}
	}
	return verdict, nil
}

// RebuildIndex implements [api.Operations].
func (o Ops) RebuildIndex(ctx context.Context) error { return upkeep.RebuildKeyIndex(ctx, o.store) }

// Import implements [api.Operations].
func (o Ops) Import(ctx context.Context, r api.ImportRequest) (n api.Imported, err error) {
	if err := setting.CheckName(r.Source); err != nil {
		return n, invalid("source: %v", err)
	}
	if len(r.Keys) == 0 || slices.Contains(r.Keys, "") {
		return n, invalid("give one key or more, and none that is empty")
	}
	events := convertAll(r.Keys, func(key string) intake.NewEvent {
		return intake.NewEvent{Event: store.Event{Source: r.Source, Key: event.TypedKey(key), Origin: store.Import}}
	})
	defer store.Yield(ctx, time.Now())
	outcomes, err := intake.Accept(ctx, o.store, events...)
	for _, outcome := range outcomes {
		if outcome == store.Accepted {
			n.New++
		} else {
			n.Known++
		}
	}
	return n, err
}
