package store

import "time"

// Heartbeats returns when each node that counts as running was last heard from, the latest first.
func (v View) Heartbeats() ([]time.Time, error) {
	var heard []time.Time
	err := v.tx.Query(`SELECT about, seen_at FROM nodes ORDER BY seen_at DESC`, nil, func(row Row) error {
		var n Node
		var at time.Time
		err := row.Scan(JSON(&n), Time(&at))
		if !n.Stopped && isRecent(at, v.Now()) {
			heard = append(heard, at)
		}
		return err
	})
	return heard, err
}
