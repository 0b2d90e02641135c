package ops

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/logins"
)

// SpendTicket notes for every node that a login link has been used, or a session
// ended. It reports false if that had happened before.
func (o Ops) SpendTicket(ctx context.Context, id string, expires time.Time) (first bool, err error) {
	return logins.SpendTicket(ctx, o.store, id, expires)
}

// IsSpent reports whether a ticket has been spent.
func (o Ops) IsSpent(ctx context.Context, id string) (bool, error) {
	return read(ctx, o, func(v store.View) (bool, error) { return logins.IsSpent(v, id) })
}
