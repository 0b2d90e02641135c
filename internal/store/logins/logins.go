// Package logins remembers the login links that have been used, and the sessions that have
// been ended. Both are signed tickets, so the store needs to know only those that are spent.
//
// Tables written: spent_tickets.
package logins

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// SpendTicket notes that a login link has been used, or a session ended, and reports
// false if that had happened before. The row is kept until the ticket has expired.
func SpendTicket(ctx context.Context, s *store.Store, id string, expires time.Time) (first bool, err error) {
	err = s.Write(ctx, func(t *store.Txn) error {
		// The nodes judge a ticket's age by their own clocks, which may be behind.
		_, err := t.Exec(`DELETE FROM spent_tickets WHERE expires_at < ?`, t.Now().Add(-24*time.Hour).UnixMicro())
		if err != nil {
			return err
		}
		inserted, err := t.Exec(`INSERT INTO spent_tickets (id, expires_at) VALUES (?, ?) ON CONFLICT DO NOTHING`,
			id, expires.UnixMicro())
		first = inserted > 0
		return err
	})
	return first && err == nil, err
}

// IsSpent reports whether [SpendTicket] has been called for a ticket.
func IsSpent(v store.View, id string) (bool, error) {
	return store.Get(v, `SELECT 1 FROM spent_tickets WHERE id = ?`, []any{id}, new(int))
}
