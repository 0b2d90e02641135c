// Package stats stores statistics for the console and the alerts. No promise depends on them.
//
// Tables written: tallies, step_tallies, rejections, secret_uses.
package stats

import (
	"context"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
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

// A SecretID tells one of a source's secrets from its others, without revealing it.
type SecretID struct{ Source, Fingerprint string }

// A Report is what a node has seen since it last wrote to the store.
type Report struct {
	Tallies    map[TallyKind]int64
	Steps      map[store.Queue]StepTally
	Rejections []Rejection
	// Secrets holds the fingerprints, in order, of each source whose secrets were set.
	Secrets map[string][]string
	// Matched holds the secrets that have signed a delivery.
	Matched []SecretID
}

// Record adds a report to the statistics, and deletes the oldest of them.
func Record(ctx context.Context, s *store.Store, report Report) error {
	return s.Write(ctx, func(t *store.Txn) error {
		t.Lock([]string{"traffic"}) // Nodes take turns, so that they cannot deadlock.
		report.addStepTallies(t)
		for _, record := range []func(store.Tx) error{report.addTallies, report.addRejections, report.setSecrets} {
			if err := record(t); err != nil {
				return err
			}
		}
		return nil
	})
}

func (report Report) addTallies(tx store.Tx) error {
	minute := tx.Now().Truncate(time.Minute)
	for kind, count := range report.Tallies {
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

func (report Report) setSecrets(tx store.Tx) error {
	for source, fingerprints := range report.Secrets {
		if err := setSecretsOf(tx, source, fingerprints); err != nil {
			return err
		}
	}
	for _, secret := range report.Matched {
		_, err := tx.Exec(`UPDATE secret_uses SET matched_at = ? WHERE source = ? AND fingerprint = ?`,
			tx.Now().UnixMicro(), secret.Source, secret.Fingerprint)
		if err != nil {
			return err
		}
	}
	return nil
}

// setSecretsOf replaces a source's list of secrets. Each secret that stays keeps the time of its last match.
func setSecretsOf(tx store.Tx, source string, fingerprints []string) error {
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

// A Tally is the count of one kind in one interval.
type Tally struct {
	Interval int // Counted from 0.
	Kind     TallyKind
	Count    int64
}

// Tallies returns the counts from since until now, in intervals of the given width. The first begins at start.
func Tallies(v store.View, since, start time.Time, width time.Duration) ([]Tally, error) {
	return store.Select(v, `SELECT (minute - ?) / ?, kind, sum(count) FROM tallies
		WHERE minute BETWEEN ? AND ? GROUP BY 1, 2`,
		[]any{start.UnixMicro(), width.Microseconds(), since.UnixMicro(), v.Now().UnixMicro()},
		func(t *Tally) []any { return []any{&t.Interval, &t.Kind, &t.Count} })
}

// TallySince returns the count of one kind in the minutes that began at start or later.
func TallySince(v store.View, kind TallyKind, start time.Time) (count int64, err error) {
	_, err = store.Get(v, `SELECT coalesce(sum(count), 0) FROM tallies WHERE minute BETWEEN ? AND ? AND kind = ?`,
		[]any{start.UnixMicro(), v.Now().UnixMicro(), string(kind)}, &count)
	return count, err
}

// A SecretUse says when one of a source's secrets last signed a delivery. One
// that has signed nothing for a long time can be removed.
type SecretUse struct {
	Source    string
	Position  int // In the source's list, from 1.
	MatchedAt time.Time
}

// SecretUses returns the use of each secret, by source and position.
func SecretUses(v store.View) ([]SecretUse, error) {
	return store.Select(v, `SELECT source, position, matched_at FROM secret_uses ORDER BY source, position`, nil,
		func(u *SecretUse) []any { return []any{&u.Source, &u.Position, store.Time(&u.MatchedAt)} })
}
