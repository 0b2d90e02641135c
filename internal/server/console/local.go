package console

import (
	"context"
	"io"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
)

// Local is what the pages need that is in this node's configuration, and not in the store.
type Local struct {
	// Settings holds each step's settings, a line each, without secrets.
	Settings map[store.Queue][]string
	// OpenFile opens the saved file that an event has at a location.
	OpenFile func(ctx context.Context, event api.EventName, location string) (io.ReadSeekCloser, error)
	// Providers holds, by source, the providers that can be asked for a job.
	Providers map[string]*reconcile.Reconciler
}
