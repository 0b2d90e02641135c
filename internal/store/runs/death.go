package runs

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// The commit in which a run dies also notes that in the table deaths. A later commit takes the
// note and accepts the job.stuck event, so a crash between the two loses nothing.

var insertDeaths = store.NewStatement[Lease](store.Bulk{Kind: store.Insert, Table: "deaths", Guard: isLatestLease})

// recordAttempts records how leases ended. Every run that dies has its last attempt recorded here.
func recordAttempts(t *store.Txn, attempts []attemptRow) {
	var deaths []Lease
	for _, a := range attempts {
		if a.Outcome == AttemptDead {
			deaths = append(deaths, a.Lease)
			t.Ended = append(t.Ended, a.Event)
		}
	}
	insertAttempts.Send(t, attempts, nil)
	insertDeaths.Send(t, deaths, nil)
}

// A Death is a run that has died.
type Death struct {
	Event  store.Ref
	Labels map[string]string
	Flow   string
	Step   string
	Error  string
	At     time.Time // When its last attempt began.

	eventType    string
	storedSource string // The name that a rename does not change.
	nonce        string
	erasedAt     time.Time
}

// NeedsAlert reports whether the death gives a job.stuck event. It does not if its event has
// been erased or lost, or is itself a job.stuck event.
func (d Death) NeedsAlert() bool {
	isAlert := d.Event.Source == store.AlertSource && d.eventType == store.StuckType
	return d.Event.Key != "" && d.erasedAt.IsZero() && !isAlert
}

// AlertKey returns the key of the job.stuck event. A run that is retried and dies
// again has the same one, and a replay has another.
func (d Death) AlertKey() string {
	key := AlertKeyPrefix(store.Name{Source: d.storedSource, Key: d.Event.Key}) + d.Flow
	if d.nonce != "" {
		key += fmt.Sprintf("/%.8s", d.nonce)
	}
	return key
}

// AlertKeyPrefix returns what the keys of all job.stuck events about an event start with.
// It ends in their first slash. The event's source must have the name that it is stored under.
func AlertKeyPrefix(event store.Name) string {
	return fmt.Sprintf("%s@%.12x/", store.StuckType, sha256.Sum256([]byte(event.Source+"\x00"+event.Key)))
}

// HasDeaths reports whether any death is yet to be taken.
func HasDeaths(v store.View) (bool, error) {
	return store.Get(v, `SELECT 1 FROM deaths LIMIT 1`, nil, new(int))
}

var (
	// The lock on the event keeps an erasure from passing the alert that is being made of it.
	lockDeadEvents = store.NewLookup[Lease](`SELECT source, source AS stored_source, key, type, labels, erased_at
		FROM events WHERE id = :event_id FOR UPDATE`)
	findLastAttempts = store.NewLookup[Lease](`SELECT a.step, a.error, a.started_at, r.nonce
		FROM attempts a JOIN runs r ON r.event_id = a.event_id AND r.flow = a.flow
		WHERE a.event_id = :event_id AND a.flow = :flow AND a.token = :token`)
	deleteDeaths = store.DeleteFrom[Lease]("deaths", isRun+` AND token = :token`)
)

// TakeDeaths removes some of the deaths that have been noted, and returns them.
func TakeDeaths(t *store.Txn) ([]Death, error) {
	leases, err := store.Select(t, `SELECT event_id, flow, token FROM deaths
		ORDER BY event_id LIMIT 100 FOR UPDATE SKIP LOCKED`, nil,
		func(l *Lease) []any { return []any{&l.Event, &l.Flow, &l.Token} })
	if err != nil {
		return nil, err
	}
	deaths := make([]Death, len(leases))
	for i, l := range leases {
		deaths[i] = Death{Event: store.Ref{ID: l.Event}, Flow: l.Flow}
	}
	lockDeadEvents.Send(t, leases, func(i int, row store.Row) error {
		d := &deaths[i]
		var labels string
		err := row.Scan(store.SourceInto(&d.Event.Source), &d.storedSource, &d.Event.Key, &d.eventType, &labels,
			store.Time(&d.erasedAt))
		_ = store.Decode(labels, &d.Labels) // The run may have died of a damaged row, and must still be reported.
		return err
	})
	findLastAttempts.Send(t, leases, func(i int, row store.Row) error {
		d := &deaths[i]
		return row.Scan(&d.Step, &d.Error, store.Time(&d.At), &d.nonce)
	})
	deleteDeaths.Send(t, leases, nil)
	return deaths, t.Flush()
}
