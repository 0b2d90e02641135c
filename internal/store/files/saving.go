package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// MaxPerStep is the most files that one step saves for one event.
const MaxPerStep = 1000

// Why a file is not saved.
var (
	ErrLeaseLost    = store.ErrLeaseLost
	ErrNameTaken    = errors.New("another file has the name, or has had it")
	ErrBeingRemoved = errors.New("an earlier file of that name is still being removed; see hookonce status")
	ErrWithdrawn    = errors.New("it was erased or replaced while it was being saved")
	ErrPathChanged  = errors.New("another file of that name was saved or removed at the same moment")
	ErrTooMany      = fmt.Errorf("a step can save %d files for one event; put them in an archive", MaxPerStep)
)

// A Lease is the right of one attempt to write the files of its run.
type Lease struct {
	Event int64
	Flow  string
	Token int64
}

// hold returns [ErrLeaseLost] unless l is still good. It locks the event as erasing does,
// so no row is added to an event that has just been erased.
func (l Lease) hold(t *store.Txn) error {
	if _, err := store.SelectColumn[int64](t, `SELECT id FROM events WHERE id = ? FOR UPDATE`, l.Event); err != nil {
		return err
	}
	held, err := store.SelectColumn[int64](t,
		`SELECT token FROM runs WHERE event_id = ? AND flow = ? AND token = ? AND state = 'running'`,
		l.Event, l.Flow, l.Token)
	if err == nil && len(held) == 0 {
		return ErrLeaseLost
	}
	return err
}

// lockSameName locks f's name, and returns the other files that have it or have had it.
func lockSameName(t *store.Txn, f File) ([]File, error) {
	t.Lock([]string{"file " + f.NameHash})
	named, err := selectFiles(t, `name_hash = ? FOR UPDATE`, f.NameHash)
	return slices.DeleteFunc(named, func(other File) bool {
		isAtAnotherService := other.Endpoint != f.Endpoint && other.Destination != "" && f.Destination != ""
		return other.ID == f.ID || isAtAnotherService
	}), err
}

// Reserve gives f its name, and returns its row. If f has an id, that row is used again.
// With overwrite, f may share the name of other files, which it replaces at [Confirm].
func Reserve(t *store.Txn, l Lease, f File, overwrite bool) (File, error) {
	if err := l.hold(t); err != nil {
		return f, err
	}
	before, err := lockByID(t, f.ID)
	if err != nil {
		return f, err
	}
	f.NameHash = HashName(f.Location)
	switch {
	case before == nil:
		before = new(File)
		f.ID = rand.Text()
	case before.State == Removing:
		return f, ErrBeingRemoved
	}
	f.Event = l.Event
	f.Flow = l.Flow
	f.State = Saving
	f.NamedAt = t.Now()
	if f.Keep > 0 {
		f.DueAt = t.Now().Add(f.Keep) // The earliest that it can be, since a run is still going.
	}

	hasName := before.IsLive() && before.Location == f.Location
	if hasName {
		f.State, f.NamedAt, f.SavedAt = before.State, before.NamedAt, before.SavedAt
		f.Content, f.NextSHA256, f.Old = before.Content, before.NextSHA256, before.Old
	} else if err := checkName(t, f, overwrite); err != nil {
		return f, err
	}
	if f.IsMade() {
		if f.Position, err = nextPosition(t, f); err != nil {
			return f, err
		}
	}
	row := f
	if hasName && f.IsMade() {
		// The file stays the earlier attempt's until this one has confirmed its own.
		row.MadeBy = before.MadeBy
		row.Position = before.Position
	}
	return f, put(t, *before, row)
}

func checkName(t *store.Txn, f File, overwrite bool) error {
	others, err := lockSameName(t, f)
	for _, other := range others {
		switch {
		case !overwrite, other.State != Removed && other.Location != f.Location:
			return ErrNameTaken
		case other.State == Removing:
			return ErrBeingRemoved
		}
	}
	return err
}

// nextPosition counts the other files that f's attempt has made.
func nextPosition(t *store.Txn, f File) (position int, err error) {
	siblings, err := selectFiles(t, `event_id = ? AND flow = ?`, f.Event, f.Flow)
	for _, other := range siblings {
		if !other.MadeBy.StartedAt.Equal(f.MadeBy.StartedAt) {
			continue
		}
		if other.ID == f.ID {
			return other.Position, err
		}
		position++
	}
	if position >= MaxPerStep {
		return 0, ErrTooMany
	}
	return position, err
}

// Publish is the last step before a file with this checksum appears under its name. From then on,
// removal recognises the file as this row's. It returns reserved as [Confirm] needs it.
func Publish(t *store.Txn, l Lease, reserved File, sha256 string) (File, error) {
	if err := l.hold(t); err != nil {
		return reserved, err
	}
	f, others, err := lockPath(t, reserved)
	if err != nil {
		return reserved, err
	}
	reserved.NextSHA256 = sha256
	reserved.replaces = savedIDs(others)
	return reserved, update(t, f, func(f *File) { f.NextSHA256 = sha256 })
}

// Confirm records that a published file is durable under its name, and so that the files which it
// replaces are gone. That is so whether or not the lease still holds.
func Confirm(t *store.Txn, published File, c Content) (File, error) {
	before, others, err := lockPath(t, published)
	if err != nil {
		return File{}, err
	}
	if !slices.Equal(savedIDs(others), published.replaces) {
		return File{}, ErrPathChanged
	}
	for _, other := range others {
		// An unconfirmed row with the same checksum would take this file for its own.
		if other.State == Saved || other.NextSHA256 == c.SHA256 {
			if err := update(t, other, func(f *File) { f.markRemoved(t.Now()) }); err != nil {
				return File{}, err
			}
		}
	}

	f := before
	if f.SHA256 != c.SHA256 {
		f.SavedAt = t.Now()
	}
	if !published.MadeBy.StartedAt.Before(f.MadeBy.StartedAt) {
		f.MadeBy = published.MadeBy
		f.Position = published.Position
	}
	f.State = Saved
	f.Content = c
	f.NextSHA256 = ""
	t.Advanced = append(t.Advanced, f.Event)
	return f, put(t, before, f)
}

// lockPath returns the present row of a file that is being saved, and the other live rows
// at exactly its location. It fails if any of them is being removed.
func lockPath(t *store.Txn, saving File) (row File, others []File, err error) {
	others, err = lockSameName(t, saving)
	if err != nil {
		return row, nil, err
	}
	f, err := lockByID(t, saving.ID)
	if err != nil {
		return row, nil, err
	}
	if f == nil || !f.IsLive() {
		return row, nil, ErrWithdrawn
	}
	others = slices.DeleteFunc(others, func(other File) bool {
		return other.State == Removed || other.Location != saving.Location
	})
	if slices.ContainsFunc(others, func(other File) bool { return other.State == Removing }) {
		return row, nil, ErrBeingRemoved
	}
	return *f, others, nil
}

// savedIDs returns the ids of those files that are saved, in order.
func savedIDs(all []File) (ids []string) {
	for _, f := range all {
		if f.State == Saved {
			ids = append(ids, f.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// DropLeftovers has the files removed that earlier attempts of a step made, and the
// attempt that finishes it did not make again. Files from before a replay stay.
func DropLeftovers(t *store.Txn, l Lease, leftovers []File) error {
	if err := l.hold(t); err != nil {
		return err
	}
	for _, leftover := range leftovers {
		f, err := lockByID(t, leftover.ID)
		if err == nil && f != nil && f.IsLive() {
			err = update(t, *f, func(f *File) {
				f.markRemoving(t.Now())
				f.SavedAt = time.Time{} // It was never part of a result.
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Seen says which files and links an attempt is given.
type Seen struct {
	// FirstAttempt is when the first attempt at the run's present step began.
	FirstAttempt time.Time
	// SavedBy is the same, or when the run was last retried after it died, or ended a snooze.
	SavedBy time.Time
	// MayLackRows is set if [Backfill] has yet to reach the event.
	MayLackRows bool
}

// SeenBy returns [ErrLeaseLost] unless l is still good, as its event may then be another.
func SeenBy(v store.View, l Lease) (s Seen, err error) {
	var attempts int64
	var since time.Time
	held, err := store.Get(v, `SELECT attempts, tried_at, since FROM runs WHERE event_id = ? AND flow = ? AND token = ?`,
		[]any{l.Event, l.Flow, l.Token}, &attempts, store.Time(&s.FirstAttempt), store.Time(&since))
	if err == nil && !held {
		err = ErrLeaseLost
	}
	if err == nil && attempts > 1 {
		_, err = store.Get(v, `SELECT max(started_at) FROM attempts WHERE event_id = ? AND flow = ? AND number = 1`,
			[]any{l.Event, l.Flow}, store.Time(&s.FirstAttempt))
	}
	if err != nil {
		return s, err
	}
	s.SavedBy = s.FirstAttempt
	if since.After(s.SavedBy) {
		s.SavedBy = since
	}
	from, err := BackfillFrom(v)
	s.MayLackRows = l.Event <= from
	return s, err
}
