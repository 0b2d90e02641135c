// Package audit records who has changed what.
//
// An entry is written in the commit that makes its change, so there is no change without one.
// It is kept for ever, and so holds keys and the names of filters, and never a label, a search
// or any other value that an erasure would have to remove.
//
// Tables written: audit.
package audit

import (
	"context"
	"crypto/rand"
	"math"
	"time"

	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/store"
)

// An Action is a kind of thing that is recorded. The verb of a retry, replay or skip is one too.
type Action string

// The actions.
const (
	Pause  Action = "pause"
	Resume Action = "resume"
	Erase  Action = "erase"
	Import Action = "import"
	Backup Action = "backup"
	Reload Action = "reload"
	Login  Action = "login"
)

// An Entry is one thing that someone did.
type Entry struct {
	ID     string
	At     time.Time
	By     string
	Action Action
	Selection
	Changed int
}

// A Selection says what an action was applied to. Its names are those of that time.
type Selection struct {
	Keys     []string `json:"keys,omitempty"`
	MoreKeys int      `json:"more_keys,omitempty"` // How many keys are left out.
	Filters  []string `json:"filters,omitempty"`
	Source   string   `json:"source,omitempty"`
	Flow     string   `json:"flow,omitempty"`
	Step     string   `json:"step,omitempty"`
}

// maxKeys is how many keys an entry holds.
const maxKeys = 100

// New returns an entry for what the caller of ctx is about to do.
func New(ctx context.Context, action Action, s Selection) Entry {
	if len(s.Keys) > maxKeys {
		s.Keys, s.MoreKeys = s.Keys[:maxKeys], len(s.Keys)-maxKeys
	}
	return Entry{ID: rand.Text(), By: caller.Of(ctx).Name, Action: action, Selection: s}
}

// logAfter is how long an entry must stay unchanged before it is logged, so that a change of many commits is one line.
const logAfter = 2 * time.Second

// Record stores an entry, unless an earlier commit has, and adds to its count.
func Record(t *store.Txn, e Entry, changed int) error {
	_, err := t.Exec(`INSERT INTO audit (id, at, actor, action, selection, changed) VALUES (?, ?, ?, ?, ?, 0)
		ON CONFLICT DO NOTHING`, e.ID, t.Now().UnixMicro(), e.By, string(e.Action), store.Encode(e.Selection))
	if err != nil {
		return err
	}
	return Count(t, e.ID, changed)
}

// Count adds to the count of the entry with an id, if there is one.
func Count(t *store.Txn, id string, changed int) error {
	_, err := t.Exec(`UPDATE audit SET changed = changed + ?, log_at = ? WHERE id = ?`,
		changed, t.Now().Add(logAfter).UnixMicro(), id)
	return err
}

// Write stores the entry of an action that has no commit of its own.
func Write(ctx context.Context, s *store.Store, e Entry) error {
	return s.Write(ctx, func(t *store.Txn) error { return Record(t, e, 0) })
}

const columns = `id, at, actor, action, selection, changed`

func (e *Entry) fields() []any {
	return []any{&e.ID, store.Time(&e.At), &e.By, &e.Action, store.JSON(&e.Selection), &e.Changed}
}

// A Cursor is a place in the list of entries. The zero value is its start.
type Cursor struct {
	Micros int64
	ID     string
}

// List returns the entries that come after a cursor and are no older than since, newest first.
func List(v store.View, since time.Time, after Cursor, limit int) ([]Entry, error) {
	if after == (Cursor{}) {
		after.Micros = math.MaxInt64
	}
	return store.Select(v, `SELECT `+columns+` FROM audit WHERE at >= ? AND at <= ? AND (at < ? OR id < ?)
		ORDER BY at DESC, id DESC LIMIT ?`,
		[]any{since.UnixMicro(), after.Micros, after.Micros, after.ID, limit}, (*Entry).fields)
}

// TakeUnlogged returns the oldest entries that are due to be logged. Each is returned to one node only.
func TakeUnlogged(ctx context.Context, s *store.Store) (taken []Entry, err error) {
	due := func(v store.View, locking string) ([]Entry, error) {
		return store.Select(v, `SELECT `+columns+` FROM audit WHERE log_at <= ? ORDER BY log_at LIMIT 500`+locking,
			[]any{v.Now().UnixMicro()}, (*Entry).fields)
	}
	// There is seldom any, and a read is much cheaper than a write.
	waiting, err := store.Read(ctx, s, func(v store.View) ([]Entry, error) { return due(v, "") })
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	err = s.Write(ctx, func(t *store.Txn) (err error) {
		if taken, err = due(t.View, ` FOR UPDATE SKIP LOCKED`); err != nil {
			return err
		}
		for _, e := range taken {
			if _, err := t.Exec(`UPDATE audit SET log_at = NULL WHERE id = ?`, e.ID); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return taken, nil
}
