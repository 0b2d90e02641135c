// Package ops implements [api.Operations] on a store, so it needs no running server. It has no SQL,
// and convert.go is the one place where the store's types become those of package api.
//
// The exported methods that are not part of the interface are for the server that owns the store.
package ops

import (
	"context"
	"log/slog"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/store/waits"
)

// Ops is the operations on one store.
type Ops struct {
	store   *store.Store
	files   *saved.Files
	waiters *waits.Waiters
	inbox   *Inbox // It is nil for a command, which has only the store.

	providers func() Providers // It may be nil.
	log       *slog.Logger
}

var _ api.Operations = Ops{}

// New returns the operations on s.
func New(s *store.Store) Ops {
	return Ops{store: s, files: saved.In(s), waiters: waits.New(s, nil), log: slog.Default()}
}

// On returns the operations on a store that a program has opened.
func On(h *store.Handle) Ops { return New(store.Unwrap(h)) }

// WithLog returns operations that log to log, and not to the default logger.
func (o Ops) WithLog(log *slog.Logger) Ops {
	o.log = log
	return o
}

// Published returns what the store's nodes have announced.
func (o Ops) Published(ctx context.Context) (nodes.Published, error) {
	return nodes.LoadPublished(ctx, o.store)
}

// QueueStatus reports what is paused and where there is work.
func (o Ops) QueueStatus(ctx context.Context) (views.QueueStatus, error) {
	return views.LoadQueueStatus(ctx, o.store)
}

// Ready returns nil if a delivery that came now would be stored.
func (o Ops) Ready(ctx context.Context) error { return o.store.Ready(ctx) }

// read returns what fn makes of one view of the store.
func read[T any](ctx context.Context, o Ops, fn func(store.View) (T, error)) (T, error) {
	return store.Read(ctx, o.store, fn)
}

func notFound(format string, args ...any) error { return api.ErrNotFound.Errorf(format, args...) }

func invalid(format string, args ...any) error { return api.ErrInvalid.Errorf(format, args...) }
