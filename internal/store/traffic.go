package store

import (
	"context"
	"slices"
	"time"
)

const keepTallies = 8 * 24 * time.Hour

// A TallyKind is something that is counted by the minute.
type TallyKind string

// The kinds of tally.
const (
	TallyEvents        TallyKind = "events"
	TallyDuplicates    TallyKind = "duplicates"
	TallyBadSignatures TallyKind = "bad_signatures"
	TallyRejections    TallyKind = "rejections" // For any other cause.
	TallyKeyless       TallyKind = "keyless"    // Events that had no key of their own, and started nothing.
	TallyFailures      TallyKind = "failures"
)

// A SecretID tells one of a source's secrets from its others, and gives nothing of it away.
type SecretID struct{ Source, Fingerprint string }

// Traffic is what a node has seen since it last told the store. None of it bears on a promise.
type Traffic struct {
	Tallies    map[TallyKind]int64
	Steps      map[Queue]StepTally
	Rejections []Rejection
	// Secrets holds the fingerprints, in order, of each source whose secrets were set.
	Secrets map[string][]string
	// Matched holds the secrets that have signed a delivery.
	Matched []SecretID
}

// RecordTraffic adds to what the store knows of recent traffic, and forgets the oldest.
func (s *Store) RecordTraffic(ctx context.Context, traffic Traffic) error {
	return s.write(ctx, func(t *txn) error {
		t.Lock([]string{"traffic"}) // Nodes take turns, so that they cannot deadlock.
		traffic.addStepTallies(t)
		for _, record := range []func(Tx) error{traffic.addTallies, traffic.addRejections, traffic.setSecrets} {
			if err := record(t); err != nil {
				return err
			}
		}
		return nil
	})
}

func (traffic Traffic) addTallies(tx Tx) error {
	minute := tx.Now().Truncate(time.Minute)
	for kind, count := range traffic.Tallies {
		_, err := tx.Exec(`INSERT INTO tallies (minute, kind, count) VALUES (?, ?, ?)
			ON CONFLICT (minute, kind) DO UPDATE SET count = tallies.count + excluded.count`,
			minute.UnixMicro(), string(kind), count)
		if err != nil {
			return err
		}
	}
	_, err := tx.Exec(`DELETE FROM tallies WHERE minute < ?`, minute.Add(-keepTallies).UnixMicro())
	return err
}

func (traffic Traffic) setSecrets(tx Tx) error {
	for source, fingerprints := range traffic.Secrets {
		if err := setSecretsOf(tx, source, fingerprints); err != nil {
			return err
		}
	}
	for _, secret := range traffic.Matched {
		_, err := tx.Exec(`UPDATE secret_uses SET matched_at = ? WHERE source = ? AND fingerprint = ?`,
			tx.Now().UnixMicro(), secret.Source, secret.Fingerprint)
		if err != nil {
			return err
		}
	}
	return nil
}

// setSecretsOf keeps the last match of each secret that stays, wherever it now stands.
func setSecretsOf(tx Tx, source string, fingerprints []string) error {
	if _, err := tx.Exec(`UPDATE secret_uses SET position = 0 WHERE source = ?`, source); err != nil {
		return err
	}
	for i, fingerprint := range slices.Backward(fingerprints) {
		_, err := tx.Exec(`INSERT INTO secret_uses (source, fingerprint, position) VALUES (?, ?, ?)
			ON CONFLICT (source, fingerprint) DO UPDATE SET position = excluded.position`, source, fingerprint, i+1)
		if err != nil {
			return err
		}
	}
	_, err := tx.Exec(`DELETE FROM secret_uses WHERE position = 0`)
	return err
}

// A Tally is the count of one kind in one stretch of time.
type Tally struct {
	Stretch int // Counted from 0.
	Kind    TallyKind
	Count   int64
}

// Tallies returns the counts from since until now, in stretches of a width, the first of which begins at start.
func (v View) Tallies(since, start time.Time, width time.Duration) ([]Tally, error) {
	return Select(v.tx, `SELECT (minute - ?) / ?, kind, sum(count) FROM tallies
		WHERE minute BETWEEN ? AND ? GROUP BY 1, 2`,
		[]any{start.UnixMicro(), width.Microseconds(), since.UnixMicro(), v.Now().UnixMicro()},
		func(t *Tally) []any { return []any{&t.Stretch, &t.Kind, &t.Count} })
}

// TallySince returns the count of one kind in the minutes that began at start or later.
func (v View) TallySince(kind TallyKind, start time.Time) (count int64, err error) {
	_, err = Get(v.tx, `SELECT coalesce(sum(count), 0) FROM tallies WHERE minute BETWEEN ? AND ? AND kind = ?`,
		[]any{start.UnixMicro(), v.Now().UnixMicro(), string(kind)}, &count)
	return count, err
}

// A SecretUse says when one of a source's secrets last signed a delivery. One
// that has long been silent can be taken away.
type SecretUse struct {
	Source    string    `json:"source"`
	Position  int       `json:"position"` // In the source's list, from 1.
	MatchedAt time.Time `json:"matched_at,omitzero"`
}

// SecretUses returns the use of each secret, by source and position.
func (v View) SecretUses() ([]SecretUse, error) {
	return Select(v.tx, `SELECT source, position, matched_at FROM secret_uses ORDER BY source, position`, nil,
		func(u *SecretUse) []any { return []any{&u.Source, &u.Position, Time(&u.MatchedAt)} })
}
