package files

import (
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

const (
	// ClaimFor is how long a removal is left to whoever claimed it. After a crash, another takes it then.
	ClaimFor = 15 * time.Second

	// A removal that fails waits for a quarter of the time that it has been pending, within these bounds.
	minRetryWait = 2 * time.Second
	maxRetryWait = 10 * time.Minute
)

func (f *File) markRemoving(now time.Time) {
	if f.State != Removing {
		f.RemovingAt = now
	}
	f.State = Removing
	f.DueAt = now
}

// markRemoved keeps nothing of an erased file but its kind, its size, and the hash of its name.
func (f *File) markRemoved(now time.Time) {
	if f.State != Removed {
		f.RemovedAt = now
	}
	f.State = Removed
	f.DueAt = time.Time{}
	f.Problem = ""
	if f.Erased {
		f.Details = Details{
			Position: f.Position, Endpoint: f.Endpoint, Old: f.Old, Erased: true,
			Content: Content{Type: f.Type, ContentType: f.ContentType, Size: f.Size},
			NamedAt: f.NamedAt, SavedAt: f.SavedAt, RemovedAt: f.RemovedAt,
		}
	}
}

// Erase ends the links of some events' files, and makes their removal due. It must be
// called while the events' runs still have their outputs, and none of them is running.
func Erase(t *store.Txn, events []int64) error {
	if err := BackfillEvents(t, events...); err != nil {
		return err
	}
	in, args := store.InList(events)
	all, err := selectFiles(t, `event_id `+in+` FOR UPDATE`, args...)
	for _, f := range all {
		if err != nil {
			break
		}
		err = update(t, f, func(f *File) {
			f.Erased = true
			f.Problem = "" // It is tried afresh.
			if f.State == Removed {
				f.markRemoved(t.Now())
			} else {
				f.markRemoving(t.Now())
			}
		})
	}
	return err
}

// EventsBeingErased returns the erased events whose files are not all removed yet.
func EventsBeingErased(v store.View) ([]int64, error) {
	return store.SelectColumn[int64](v,
		`SELECT DISTINCT event_id FROM files WHERE state = 'removing' AND details LIKE '%"erased":true%'`)
}

// AnyDue reports whether [ClaimDue] has anything to do. It is one look into an index.
func AnyDue(v store.View) (bool, error) {
	due, err := store.SelectColumn[int64](v, `SELECT due_at FROM files WHERE due_at <= ? ORDER BY due_at LIMIT 1`,
		v.Now().UnixMicro())
	return len(due) > 0, err
}

// ClaimDue looks at up to limit files that are due, and returns those that the caller is to remove.
func ClaimDue(t *store.Txn, limit int) (claimed []File, err error) {
	due, err := selectFiles(t, `due_at <= ? ORDER BY due_at LIMIT ? FOR UPDATE SKIP LOCKED`, t.Now().UnixMicro(), limit)
	if err != nil {
		return nil, err
	}
	for _, before := range due {
		f := before
		if f.IsLive() {
			if f.DueAt, err = expiry(t.View, f); err != nil {
				return nil, err
			}
		}
		if !f.DueAt.After(t.Now()) {
			f.markRemoving(t.Now())
			f.DueAt = t.Now().Add(ClaimFor)
			claimed = append(claimed, f)
		}
		if err := put(t, before, f); err != nil {
			return nil, err
		}
	}
	return claimed, nil
}

// expiry returns when the time of f is up. While a run of its event is unfinished or
// dead, that is not known, and it returns the earliest that it can be.
func expiry(v store.View, f File) (time.Time, error) {
	var unended int64
	var lastEnd time.Time
	_, err := store.Get(v, `SELECT count(CASE WHEN state NOT IN ('done', 'skipped') THEN 1 END), max(since)
		FROM runs WHERE event_id = ?`, []any{f.Event}, &unended, store.Time(&lastEnd))
	if unended > 0 {
		lastEnd = v.Now()
	}
	return lastEnd.Add(f.Keep), err
}

// EndRemoval records how the removal of a claimed file went. Problem is "" if the file is gone.
// It reports whether it has now erased the row.
func EndRemoval(t *store.Txn, claimed File, problem string) (erased bool, err error) {
	f, err := lockByID(t, claimed.ID)
	if err != nil || f == nil || f.State != Removing {
		return false, err
	}
	return f.Erased && problem == "", update(t, *f, func(f *File) {
		if problem == "" {
			f.markRemoved(t.Now())
			return
		}
		f.Problem = problem
		f.DueAt = t.Now().Add(min(max(t.Now().Sub(f.RemovingAt)/4, minRetryWait), maxRetryWait))
	})
}
