package store

import "time"

// An Arrival tells an event from any other that has had the same id, as before a restore or a failover.
type Arrival struct {
	Ref
	ReceivedAt time.Time
}

// FirstEventFrom returns the event with an id or, if there is none, the next one. It reports false if there is neither.
func (v View) FirstEventFrom(id int64) (a Arrival, found bool, err error) {
	found, err = Get(v.tx, `SELECT id, source, key, received_at FROM events WHERE id >= ? ORDER BY id LIMIT 1`,
		[]any{id}, &a.ID, &a.Source, &a.Key, Time(&a.ReceivedAt))
	return a, found, err
}
