package store

import (
	"context"
	"time"
)

// A Contact is the last time that a worker asked for a pulled step's work, or
// reported on it. Nodes record one for each step, up to a [Heartbeat] late.
type Contact struct {
	Worker  string    `json:"worker,omitempty"`
	AskedAt time.Time `json:"worker_asked_at,omitzero"`
}

// IsRecent reports whether the worker counts as still there.
func (c Contact) IsRecent(now time.Time) bool {
	return !c.AskedAt.IsZero() && isRecent(c.AskedAt, now)
}

func contactSetting(q Queue) string { return "worker of " + q.String() }

// RecordContact notes that a worker asked for the work of q so long ago.
func (s *Store) RecordContact(ctx context.Context, q Queue, worker string, ago time.Duration) error {
	return s.write(ctx, func(t *txn) error {
		contact := Contact{Worker: worker, AskedAt: t.Now().Add(-ago).UTC()}
		last, err := View{tx: t}.Contact(q)
		if err != nil || last.IsRecent(t.Now()) && last.AskedAt.After(contact.AskedAt) {
			return err // Another node has had a later one.
		}
		return setSetting(t, contactSetting(q), encode(contact))
	})
}

// Contact returns the last contact with a worker of q, which is zero if there has been none.
func (v View) Contact(q Queue) (Contact, error) {
	text, err := v.Setting(contactSetting(q))
	var c Contact
	_ = decode(text, &c) // One that is damaged is as good as none, and the next replaces it.
	return c, err
}
