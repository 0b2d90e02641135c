package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/waits"
)

var errWaitTooLong = invalid("a wait may last from 0s to 5m; ask again when it is over")

// wait returns an event once it exists and none of its runs is waiting or running. When the
// time is up, and at shutdown, it returns the event as it is, or that it is not found.
func (o Ops) wait(ctx context.Context, r api.EventRequest) (*api.EventDetail, error) {
	switch {
	case r.Wait < 0 || r.Wait > api.MaxWait:
		return nil, errWaitTooLong
	case r.Key == "":
		return nil, errNoKey
	}
	if err := o.checkWait(ctx, r); err != nil {
		return nil, err
	}
	request := waits.Request{Name: store.Name{Source: r.Source, Key: event.TypedKey(r.Key)}}
	if r.Flow != "" {
		request.Flows = []string{r.Flow}
	}
	limited, cancel := context.WithTimeout(ctx, r.Wait)
	defer cancel()
	waited, err := o.waiters.Wait(limited, request)
	switch {
	case errors.Is(err, waits.ErrTooMany):
		return nil, api.ErrBusy.Errorf("%v", err)
	case err != nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case waited.Event == nil:
		return nil, notFound("no event has come for %.200q", r.Key)
	}
	return o.signedDetail(ctx, waited.Event), nil
}

// checkWait refuses at once what would otherwise be waited for in vain.
func (o Ops) checkWait(ctx context.Context, r api.EventRequest) error {
	_, isOwn := o.ownSources()[r.Source]
	if isOwn && r.Flow == "" {
		return nil
	}
	_, err := read(ctx, o, func(v store.View) (struct{}, error) { return struct{}{}, checkAwaited(v, r, isOwn) })
	return err
}

func checkAwaited(v store.View, r api.EventRequest, sourceIsKnown bool) error {
	published, err := nodes.ReadPublished(v)
	if err != nil {
		return err
	}
	if _, ok := published.Flows().Find(r.Flow); !ok && r.Flow != "" && len(published.Nodes) > 0 {
		return invalid("there is no flow %.200q", r.Flow)
	}
	if sourceIsKnown || r.Source == store.AlertSource || slices.Contains(published.Sources(), r.Source) {
		return nil
	}
	// The key may stand in several sources, or in one that has been removed.
	_, err = lookUp(v, r.Source, r.Key)
	switch {
	case !errors.Is(err, api.ErrNotFound):
		return err
	case r.Source != "" && len(published.Nodes) > 0:
		return notFound("there is no source %.200q", r.Source)
	}
	return nil
}
