package runs

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
)

// A Contact is the last time that a worker asked for a pulled step's work, or
// reported on it. Nodes record one for each step, up to a heartbeat late.
type Contact struct {
	Worker  string    `json:"worker,omitempty"`
	AskedAt time.Time `json:"worker_asked_at,omitzero"`
}

// IsRecent reports whether the worker counts as still there.
func (c Contact) IsRecent(now time.Time) bool {
	return !c.AskedAt.IsZero() && nodes.IsRecent(c.AskedAt, now)
}

func contactSetting(q store.Queue) string { return "worker of " + q.String() }

// RecordContact notes that a worker asked for the work of q at the given time ago.
func RecordContact(ctx context.Context, s *store.Store, q store.Queue, worker string, ago time.Duration) error {
	return s.Write(ctx, func(t *store.Txn) error {
		contact := Contact{Worker: worker, AskedAt: t.Now().Add(-ago).UTC()}
		last, err := LastContact(t.View, q)
		if err != nil || last.IsRecent(t.Now()) && last.AskedAt.After(contact.AskedAt) {
			return err // Another node has had a later one.
		}
		return t.SetSetting(contactSetting(q), store.Encode(contact))
	})
}

// LastContact returns the last contact with a worker of q, which is zero if there has been none.
func LastContact(v store.View, q store.Queue) (Contact, error) {
	text, err := v.Setting(contactSetting(q))
	var c Contact
	_ = store.Decode(text, &c) // A damaged contact counts as none, and the next one replaces it.
	return c, err
}
