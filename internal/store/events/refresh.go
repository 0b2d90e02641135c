package events

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// Refresh gives a known key the type and body of e, and those of e's labels that it lacks.
// It starts no run, and reports false if the type and body were the same already.
// With dryRun it only reports what it would do.
//
// Nothing is lost: the body that is replaced is kept as a conflict. Refresh refuses
// an event with an unfinished run, because the run's steps would see different bodies.
func Refresh(ctx context.Context, s *store.Store, e store.Event, dryRun bool) (changed bool, err error) {
	err = s.Write(ctx, func(tx *store.Txn) error {
		old, err := lockEvent(tx, e.Source, e.Key)
		if err != nil {
			return err
		}
		changed = old.Type != e.Type || !bytes.Equal(old.Body, e.Body)
		if !changed {
			return nil
		}
		if err := old.checkRuns(tx, e.Type); err != nil || dryRun {
			return err
		}
		if err := old.keepAsConflict(tx, e.Type); err != nil {
			return err
		}
		return old.replace(tx, &e)
	})
	return changed && err == nil, err
}

// A lockedEvent is an event that no one else can change, prune or replay.
type lockedEvent struct {
	store.Event
	id       int64
	hasBody  bool
	storedAt time.Time // Of its body or, if that is gone, of its key.
}

func lockEvent(tx store.Tx, source, key string) (e lockedEvent, err error) {
	ids, err := findInSource(tx, source, key)
	if err != nil {
		return e, err
	}
	var erasedAt time.Time
	found, err := store.Get(tx, `SELECT id, key, type, origin, labels, received_at, erased_at
		FROM events WHERE id = ? FOR UPDATE`,
		[]any{ids[key]}, &e.id, &e.Key, &e.Type, &e.Origin, store.JSON(&e.Labels),
		store.Time(&e.storedAt), store.Time(&erasedAt))
	if err != nil {
		return e, err
	}
	if !found {
		return e, fmt.Errorf("source %q has no key %q", source, key)
	}
	if !erasedAt.IsZero() {
		return e, fmt.Errorf("%s has been erased, so it takes no body again", key)
	}
	e.hasBody, err = store.Get(tx, `SELECT stored_at, body FROM bodies WHERE event_id = ? FOR UPDATE`,
		[]any{e.id}, store.Time(&e.storedAt), &e.Body)
	return e, err
}

// checkRuns returns an error if a run forbids the refresh. A dead run allows it only if the
// type stays the same, so that a retry never gets a body that its flow was not meant for.
func (e lockedEvent) checkRuns(tx store.Tx, newType string) error {
	query := `SELECT flow, state FROM runs WHERE event_id = ? ORDER BY flow FOR UPDATE`
	return tx.Query(query, []any{e.id}, func(row store.Row) error {
		var flow string
		var state store.State
		switch err := row.Scan(&flow, &state); {
		case err != nil:
			return err
		case state.IsUnfinished():
			return fmt.Errorf("the run of flow %q for %s is %s; let it finish, or skip it, before a refresh",
				flow, e.Key, state)
		case state == store.Dead && newType != e.Type:
			return fmt.Errorf("the run of flow %q for %s is dead, and a retry would go on with a %s in place of a %s; "+
				"skip it before a refresh", flow, e.Key, newType, e.Type)
		}
		return nil
	})
}

// keepAsConflict stores the event's body as a conflict of its type. If it has such a conflict
// already, the type gets ~2, ~3 and so on. If retention has removed the body, only the type is kept.
func (e lockedEvent) keepAsConflict(tx store.Tx, newType string) error {
	if e.Origin == store.Import || !e.hasBody && e.Type == newType {
		return nil
	}
	taken, err := store.SelectColumn[string](tx, `SELECT type FROM conflicts WHERE event_id = ?`, e.id)
	if err != nil {
		return err
	}
	name := e.Type
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("%s~%d", e.Type, n)
	}
	var body any
	if e.hasBody {
		body = store.Blob(e.Body)
	}
	_, err = tx.Exec(`INSERT INTO conflicts (event_id, type, received_at, deliveries, body) VALUES (?, ?, ?, 0, ?)`,
		e.id, name, e.storedAt.UnixMicro(), body)
	return err
}

func (e lockedEvent) replace(tx store.Tx, with *store.Event) error {
	if e.Origin == store.Import { // With a type, it can have conflicts from now on.
		e.Origin = with.Origin
		MarkStale(tx, e.id)
	}
	for name, value := range with.Labels {
		if _, has := e.Labels[name]; !has {
			e.Labels[name] = value
		}
	}
	insertLabels.Send(tx, labelRows(e.id, e.Labels), nil)
	insertBlockTypes.Send(tx, []blockType{{Block: e.id / blockSize, Source: with.Source, Type: with.Type}}, nil)
	_, err := tx.Exec(`UPDATE events SET type = ?, origin = ?, labels = ? WHERE id = ?`,
		with.Type, string(e.Origin), store.EncodeMap(e.Labels), e.id)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO bodies (event_id, stored_at, content_type, headers, body) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (event_id) DO UPDATE SET stored_at = excluded.stored_at, content_type = excluded.content_type,
			headers = excluded.headers, body = excluded.body`,
		e.id, tx.Now().UnixMicro(), with.ContentType, store.EncodeMap(with.Headers), store.Blob(with.Body))
	return err
}
