package ops

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/waits"
)

// An Inbox is what the operations need of the inbox that offers them.
type Inbox struct {
	// Publish accepts an application's event, and reports whether its key was new.
	Publish func(context.Context, api.PublishRequest) (fresh bool, err error)
	// Providers returns those of its sources that are reconciled.
	Providers func() Providers
	Log       *slog.Logger
}

// ForInbox returns the operations of an inbox on s.
func ForInbox(s *store.Store, waiters *waits.Waiters, inbox Inbox) Ops {
	return Ops{store: s, files: saved.In(s), waiters: waiters, inbox: &inbox, providers: inbox.Providers, log: inbox.Log}
}

// Publish implements [api.Operations].
func (o Ops) Publish(ctx context.Context, r api.PublishRequest) (api.Published, error) {
	if len(r.Body) == 0 {
		r.Body = json.RawMessage("{}")
	}
	switch {
	case o.inbox == nil:
		return api.Published{}, invalid("only a server or an inbox can publish an event")
	case r.Source == "" || r.Key == "" || r.Type == "":
		return api.Published{}, invalid(`an event needs "source", "key" and "type"`)
	case r.Source == store.AlertSource: // The inbox would take it, but no request may forge an alert.
		return api.Published{}, invalid("source %q is for alerts; publish to one of provider app", r.Source)
	case !json.Valid(r.Body):
		return api.Published{}, invalid("the event's body is not JSON")
	}
	fresh, err := o.inbox.Publish(ctx, r)
	if err != nil {
		return api.Published{}, err
	}
	return api.Published{Source: r.Source, Key: event.Key(r.Key), Fresh: fresh}, nil
}

// ownSources returns the sources of the inbox, if these are an inbox's operations.
func (o Ops) ownSources() expectations.Sources { return o.waiters.Own().Expectable }
