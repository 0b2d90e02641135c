package hookonce

import (
	"context"
	"errors"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
)

// Operations returns all that the commands and the HTTP API can do, on the inbox's store: list
// events, retry runs, pause a step, and so on. It works whether or not [Inbox.Run] is running.
func (in *Inbox) Operations() api.Operations { return in.operations() }

func (in *Inbox) operations() ops.Ops {
	return ops.ForInbox(in.store, in.waiters, ops.Inbox{
		Publish:   in.publishJSON,
		Providers: in.providers,
		Log:       in.log,
	})
}

func (in *Inbox) providers() ops.Providers {
	providers := ops.Providers{}
	for name, s := range in.current.Load().sources {
		if s.jobs != nil {
			providers[name] = s.jobs
		}
	}
	return providers
}

func (in *Inbox) publishJSON(ctx context.Context, r api.PublishRequest) (fresh bool, err error) {
	fresh, err = in.Publish(ctx, Event{
		Source:      r.Source,
		Key:         r.Key,
		Type:        r.Type,
		Labels:      r.Labels,
		ContentType: "application/json",
		Body:        r.Body,
	})
	if errors.Is(err, ErrBadEvent) {
		return false, api.ErrInvalid.Errorf("%v", err)
	}
	return fresh, err
}
