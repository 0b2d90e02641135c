package upkeep

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
)

// verifyPage is how many events one transaction of a check looks at.
const verifyPage = 5000

// A Flaw is something wrong with what a store holds.
type Flaw struct {
	Kind FlawKind `json:"kind"`
	// Source and Key name the event that it is about, if it is about one.
	Source string `json:"source,omitempty"`
	Key    string `json:"key,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// A FlawKind says what is wrong.
type FlawKind string

// The kinds of flaw.
const (
	Damaged   FlawKind = "damaged"
	Unindexed FlawKind = "unindexed"  // A redelivery of the key would be worked again.
	TwoEvents FlawKind = "two_events" // A key has been accepted twice.
)

func (f Flaw) String() string {
	about := fmt.Sprintf("key %q of source %q", f.Key, f.Source)
	switch {
	case f.Kind == Unindexed:
		return "the index lacks " + about + ", so a redelivery would be worked again"
	case f.Kind == TwoEvents:
		return about + " has two events, so its work may have been done twice"
	case f.Key != "":
		return about + " is damaged: " + f.Detail
	default:
		return "the store is damaged: " + f.Detail
	}
}

// A CheckedPage is what a check has found in some events.
type CheckedPage struct {
	Events int
	Flaws  []Flaw
}

// CheckKeys compares every event with the index of keys, a page at a time. It
// needs no more than the tables of format 1, and keeps no transaction open between pages.
func CheckKeys(ctx context.Context, s *store.Store) iter.Seq2[CheckedPage, error] {
	return checkPages(ctx, s, checkKeys)
}

// Verify reads the whole store, for damage and for all that CheckKeys finds.
func Verify(ctx context.Context, s *store.Store) iter.Seq2[CheckedPage, error] {
	return func(yield func(CheckedPage, error) bool) {
		damage, err := store.DriverOf(s).FindDamage(ctx)
		var files CheckedPage
		for _, detail := range damage {
			files.Flaws = append(files.Flaws, Flaw{Kind: Damaged, Detail: detail})
		}
		if !yield(files, err) || err != nil {
			return
		}
		checkPages(ctx, s, checkKeys, checkContents)(yield)
	}
}

// RebuildKeyIndex rebuilds the index of keys from the events.
func RebuildKeyIndex(ctx context.Context, s *store.Store) error {
	return store.DriverOf(s).RebuildKeyIndex(ctx)
}

type pageCheck func(context.Context, *store.Store, []store.Ref) ([]Flaw, error)

func checkPages(ctx context.Context, s *store.Store, checks ...pageCheck) iter.Seq2[CheckedPage, error] {
	return func(yield func(CheckedPage, error) bool) {
		for after := int64(0); ; {
			events, err := store.Read(ctx, s, func(v store.View) ([]store.Ref, error) {
				return store.Select(v, `SELECT id, source, key FROM events WHERE id > ? ORDER BY id LIMIT ?`,
					[]any{after, verifyPage}, store.RefFields)
			})
			if err == nil && len(events) == 0 {
				return
			}
			page := CheckedPage{Events: len(events)}
			for _, check := range checks {
				if err == nil {
					var flaws []Flaw
					flaws, err = check(ctx, s, events)
					page.Flaws = append(page.Flaws, flaws...)
				}
			}
			if !yield(page, err) || err != nil || len(events) < verifyPage {
				return
			}
			after = events[len(events)-1].ID
		}
	}
}

// checkKeys looks each event up by its key, which must find it and no other.
func checkKeys(ctx context.Context, s *store.Store, events []store.Ref) ([]Flaw, error) {
	keys := make([]string, len(events))
	for i, e := range events {
		keys[i] = e.Key
	}
	refs, err := store.Read(ctx, s, func(v store.View) ([]store.Ref, error) { return v.Find(keys...) })
	if errors.Is(err, store.ErrBadData) {
		return []Flaw{{Kind: Damaged, Detail: "the index of keys cannot be read: " + err.Error()}}, nil
	}
	if err != nil {
		return nil, err
	}
	found := map[store.Name][]int64{}
	for _, ref := range refs {
		found[ref.Name] = append(found[ref.Name], ref.ID)
	}

	var flaws []Flaw
	for _, e := range events {
		ids := found[e.Name]
		indexed := slices.Contains(ids, e.ID)
		if !indexed {
			flaws = append(flaws, Flaw{Kind: Unindexed, Source: e.Source, Key: e.Key})
		}
		// Of two events that are both in the index, only the later one is reported.
		if slices.ContainsFunc(ids, func(other int64) bool { return other < e.ID || !indexed }) {
			flaws = append(flaws, Flaw{Kind: TwoEvents, Source: e.Source, Key: e.Key})
		}
	}
	return flaws, nil
}

// checkContents reads all that a step would be given for each of some events. If
// that fails it checks each half, until it has found the damaged events.
func checkContents(ctx context.Context, s *store.Store, events []store.Ref) ([]Flaw, error) {
	err := s.Read(ctx, func(v store.View) error { return readContents(v, events[0].ID, events[len(events)-1].ID) })
	switch {
	case !errors.Is(err, store.ErrBadData):
		return nil, err
	case len(events) == 1:
		return []Flaw{{Kind: Damaged, Source: events[0].Source, Key: events[0].Key, Detail: err.Error()}}, nil
	}
	half := len(events) / 2
	first, err := checkContents(ctx, s, events[:half])
	if err != nil {
		return nil, err
	}
	second, err := checkContents(ctx, s, events[half:])
	return append(first, second...), err
}

func readContents(tx store.Tx, first, last int64) error {
	args := []any{first, last}
	err := tx.Query(`SELECT e.labels, b.headers, b.body FROM events e LEFT JOIN bodies b ON b.event_id = e.id
		WHERE e.id BETWEEN ? AND ?`, args, func(row store.Row) error {
		var labels, headers map[string]string
		var body []byte
		return row.Scan(store.JSON(&labels), store.JSON(&headers), &body)
	})
	if err != nil {
		return err
	}
	return tx.Query(`SELECT r.flow, r.state, r.outputs, b.event_id IS NOT NULL
		FROM runs r LEFT JOIN bodies b ON b.event_id = r.event_id
		WHERE r.event_id BETWEEN ? AND ?`, args, func(row store.Row) error {
		var flow string
		var state store.State
		var outputs store.Outputs
		var hasBody bool
		if err := row.Scan(&flow, &state, store.JSON(&outputs), &hasBody); err != nil {
			return err
		}
		if !hasBody && state != store.Done && state != store.Skipped {
			return fmt.Errorf("%w: its run of flow %q is %s, and its body is missing", store.ErrBadData, flow, state)
		}
		return nil
	})
}
