// Package files keeps a row for each saved file, from the moment that it gets its name.
//
//	saving    it has a name, and is being written     Reserve, then Publish
//	saved     it is whole, and links open it          Confirm
//	removing  it is erased, or its time is up         Erase, ClaimDue
//	removed   it is gone, or another has replaced it  EndRemoval, Confirm
//
// A row is never deleted, so a name that one file has had is not given to another.
// This package touches no file itself: package saved does that.
//
// Tables written: files, destinations.
package files

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// A State is where a file is in its life.
type State string

// The states.
const (
	Saving   State = "saving"
	Saved    State = "saved"
	Removing State = "removing"
	Removed  State = "removed"
)

// A File is the row of a saved file.
type File struct {
	// ID is random, so it never names another file, even after a restore.
	ID string
	// Event is good only within the transaction that read it.
	Event      int64
	Flow, Step string
	// Destination is the id of a [Destination], or "" for an old file whose destination is not known.
	Destination string
	NameHash    string
	State       State
	// DueAt is when to look whether the file should be removed, or to try removing it again.
	DueAt time.Time
	Details

	// replaces holds the ids of the saved files that [Publish] found at the location. It is not stored.
	replaces []string
}

// Details is the part of a row that no query selects by. It is stored as JSON.
type Details struct {
	Artifact string `json:"artifact,omitempty"`
	Position int    `json:"position,omitempty"` // Among the files of its step.
	Stage    string `json:"stage,omitempty"`
	// MadeBy is set if the step made the file itself, and did not download it.
	MadeBy Maker `json:"made_by,omitzero"`

	Location string `json:"location,omitempty"`
	Endpoint string `json:"endpoint,omitempty"`
	// Volume is a random id that distinguishes the folder from another at the same path, as on another machine.
	Volume string `json:"volume,omitempty"`
	// Mark is the hash of the event and artifact that the file belongs to. See [MarkOf].
	Mark string `json:"mark,omitempty"`

	Content
	// NextSHA256 is the checksum of what may be under the name by now, though it is not yet confirmed.
	NextSHA256 string `json:"next_sha256,omitempty"`

	PublicURL string        `json:"public_url,omitempty"`
	Link      time.Duration `json:"link,omitempty"`
	Keep      time.Duration `json:"keep,omitempty"`
	// Old is set if the row was made from the output of a store of format 1 or 2.
	Old *OldFile `json:"old,omitempty"`

	NamedAt    time.Time `json:"named_at,omitzero"`
	SavedAt    time.Time `json:"saved_at,omitzero"`
	RemovingAt time.Time `json:"removing_at,omitzero"`
	RemovedAt  time.Time `json:"removed_at,omitzero"`
	Erased     bool      `json:"erased,omitempty"`
	// Problem says why the latest try to remove the file failed.
	Problem string `json:"problem,omitempty"`
}

// Content describes the bytes of a file.
type Content struct {
	Type        string `json:"type,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Size        int64  `json:"size,omitempty"`
	SHA256      string `json:"sha256,omitempty"`
}

// A Maker is the attempt that made a file.
type Maker struct {
	StartedAt time.Time `json:"started_at"`
	// Nonce distinguishes the attempts of a replay from those before it.
	Nonce string `json:"nonce,omitempty"`
}

// IsMade reports whether the file's step made it, and did not download it.
func (f File) IsMade() bool { return !f.MadeBy.StartedAt.IsZero() }

// IsLive reports whether the file is neither removed nor about to be.
func (f File) IsLive() bool { return f.State == Saving || f.State == Saved }

// MarkOf returns the mark of an event's artifact: a hash that is stored with the file itself, in an
// extended attribute or an object's metadata, to show whose it is. The formula must never
// change, or saved files would not be recognised.
func MarkOf(source, key, artifact string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", source, key, artifact)))
}

// HashName returns the hash by which rows are found for a location.
// It ignores case, as some file systems do.
func HashName(location string) string {
	folded := strings.ToLower(strings.ToUpper(location))
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(folded)))
}

const columns = `id, event_id, flow, step, destination, name_hash, state, due_at, details`

func selectFiles(tx store.Tx, condition string, args ...any) ([]File, error) {
	return store.Select(tx, `SELECT `+columns+` FROM files WHERE `+condition, args, func(f *File) []any {
		return []any{
			&f.ID, &f.Event, &f.Flow, &f.Step, &f.Destination, &f.NameHash, &f.State,
			store.Time(&f.DueAt), store.JSON(&f.Details),
		}
	})
}

// ByID returns the file with an id, or nil.
func ByID(v store.View, id string) (*File, error) { return first(selectFiles(v, `id = ?`, id)) }

func lockByID(t *store.Txn, id string) (*File, error) {
	return first(selectFiles(t, `id = ? FOR UPDATE`, id))
}

func first(found []File, err error) (*File, error) {
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// At returns the files that have, or have had, a location in any spelling.
func At(v store.View, location string) ([]File, error) {
	return selectFiles(v, `name_hash = ?`, HashName(location))
}

// Of returns the files of an event: step by step as they were saved, and in each step's own order.
// A step that has been renamed has its present name.
// Where a replay has made other files than before, the newer ones come first.
func Of(v store.View, event int64) ([]File, error) {
	all, err := selectFiles(v, `event_id = ?`, event)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	history, err := v.History()
	if err != nil {
		return nil, err
	}
	for i, f := range all {
		all[i].Step = history.Steps(f.Flow).Present(f.Step)
	}
	stepOf := func(f File) string { return f.Flow + "/" + f.Step }
	began := map[string]time.Time{}
	for _, f := range all {
		if at, ok := began[stepOf(f)]; !ok || f.NamedAt.Before(at) {
			began[stepOf(f)] = f.NamedAt
		}
	}
	slices.SortFunc(all, func(a, b File) int {
		return cmp.Or(
			began[stepOf(a)].Compare(began[stepOf(b)]),
			strings.Compare(stepOf(a), stepOf(b)),
			b.MadeBy.StartedAt.Compare(a.MadeBy.StartedAt),
			cmp.Compare(a.Position, b.Position),
			strings.Compare(a.ID, b.ID),
		)
	})
	return all, nil
}

// put writes a row, which was before until now, and keeps its destination's totals right.
// Every change to a row goes through it.
func put(t *store.Txn, before, after File) error {
	details, err := json.Marshal(after.Details)
	if err != nil {
		return err
	}
	var dueAt any
	if !after.DueAt.IsZero() {
		dueAt = after.DueAt.UnixMicro()
	}
	_, err = t.Exec(`INSERT INTO files (`+columns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET step = excluded.step, destination = excluded.destination,
			name_hash = excluded.name_hash, state = excluded.state, due_at = excluded.due_at, details = excluded.details`,
		after.ID, after.Event, after.Flow, after.Step, after.Destination, after.NameHash, string(after.State), dueAt,
		string(details))
	if err != nil {
		return err
	}
	return moveShare(t, before.share(), after.share())
}

// update changes a row that the transaction has locked.
func update(t *store.Txn, f File, change func(*File)) error {
	after := f
	change(&after)
	return put(t, f, after)
}
