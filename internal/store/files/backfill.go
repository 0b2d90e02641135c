package files

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// A store of format 1 or 2 has no rows for files, and names them only in the outputs of steps.
// Those are called old files here, and the backfill makes their rows.

// backfillSetting holds the newest event whose outputs have yet to be read. The migration
// sets it, and it is deleted when there is none left.
const backfillSetting = "files_backfill"

// An OldFile is what is known of a file's earlier links.
type OldFile struct {
	// Linked is set if the file had a signed link, and so gets new ones.
	Linked bool `json:"linked,omitempty"`
	// LinkExpires is when the last of its links that name a path expires, in seconds since 1970.
	LinkExpires int64 `json:"link_expires,omitempty"`
}

// BackfillFrom returns the newest event whose files may still lack their rows, or 0.
func BackfillFrom(v store.View) (event int64, err error) {
	_, err = store.Get(v, `SELECT CAST(value AS bigint) FROM settings WHERE name = ?`, []any{backfillSetting}, &event)
	return event, err
}

// Backfill makes the rows of the next few events, from the newest down, and reports whether any are left.
func Backfill(t *store.Txn) (more bool, err error) {
	const (
		maxEvents = 2000 // To look through.
		maxFiles  = 100  // To make rows for, though an event is never split.
	)
	t.Lock([]string{backfillSetting})
	from, err := BackfillFrom(t.View)
	if err != nil || from == 0 {
		return false, err
	}
	next := max(from-maxEvents, 0)
	events, err := store.SelectColumn[int64](t, `
		SELECT event_id FROM runs WHERE event_id > ? AND event_id <= ? AND outputs LIKE '%"sha256"%' UNION
		SELECT event_id FROM run_history WHERE event_id > ? AND event_id <= ? AND outputs LIKE '%"sha256"%'
		ORDER BY event_id DESC`, next, from, next, from)
	if err != nil {
		return false, err
	}
	total := 0
	for _, event := range events {
		if total >= maxFiles {
			next = event
			break
		}
		count, err := backfillEvent(t, event)
		if err != nil {
			return false, err
		}
		total += max(count, 1)
	}
	if next == 0 {
		return false, t.DeleteSetting(backfillSetting, strconv.FormatInt(from, 10))
	}
	return true, t.SetSetting(backfillSetting, strconv.FormatInt(next, 10))
}

// BackfillEvents makes the rows of some events now, if [Backfill] has yet to reach them.
func BackfillEvents(t *store.Txn, events ...int64) error {
	from, err := BackfillFrom(t.View)
	for _, event := range events {
		if err == nil && event <= from {
			_, err = backfillEvent(t, event)
		}
	}
	return err
}

// OfWithOld is [Of], with the files that [Backfill] has yet to make rows for.
func OfWithOld(v store.View, event int64) ([]File, error) {
	all, err := Of(v, event)
	if err != nil {
		return nil, err
	}
	from, err := BackfillFrom(v)
	if err != nil || event > from {
		return all, err
	}
	old, err := oldFilesOf(v, event)
	for _, f := range old {
		if !slices.ContainsFunc(all, func(known File) bool { return known.Location == f.Location }) {
			all = append(all, f)
		}
	}
	return all, err
}

// backfillEvent makes the rows of an event's old files, and returns how many files it has.
func backfillEvent(t *store.Txn, event int64) (count int, err error) {
	old, err := oldFilesOf(t.View, event)
	if err != nil {
		return 0, err
	}
	destinations, err := ReadDestinations(t.View)
	if err != nil {
		return 0, err
	}
	for _, f := range old {
		if d, ok := destinations.Of(f); ok {
			f.Destination, f.Endpoint = d.ID(), d.Endpoint
		}
		if err := backfillFile(t, f); err != nil {
			return 0, err
		}
	}
	return len(old), nil
}

// backfillFile gives f a row, unless its event already has one at that location.
// Where several files had one location, all but the newest are marked as removed.
func backfillFile(t *store.Txn, f File) error {
	others, err := lockSameName(t, f)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.Event == f.Event && (other.Location == f.Location || other.Erased) {
			known := cmp.Or(other.Old, new(OldFile))
			return update(t, other, func(same *File) {
				same.Old = &OldFile{Linked: known.Linked || f.Old.Linked, LinkExpires: max(known.LinkExpires, f.Old.LinkExpires)}
			})
		}
	}
	for _, other := range others {
		switch {
		case other.Location != f.Location: // It differs in case, or was erased.
		case other.SavedAt.After(f.SavedAt):
			f.markRemoved(other.SavedAt)
		case other.Old != nil:
			if err := update(t, other, func(older *File) { older.markRemoved(f.SavedAt) }); err != nil {
				return err
			}
		}
	}
	return put(t, File{}, f)
}

// oldFilesOf returns the files that an event's outputs name, and then those of outputs that replays have replaced.
func oldFilesOf(v store.View, event int64) ([]File, error) {
	type runOutputs struct {
		flow, outputs, source, key string
		endedAt                    time.Time
	}
	runs, err := store.Select(v, `
		SELECT r.flow, r.outputs, e.source, e.key, r.since FROM runs r JOIN events e ON e.id = r.event_id WHERE r.event_id = ?
		UNION ALL SELECT h.flow, h.outputs, e.source, e.key, e.received_at FROM run_history h
			JOIN events e ON e.id = h.event_id WHERE h.event_id = ?`, []any{event, event},
		func(r *runOutputs) []any {
			return []any{&r.flow, &r.outputs, &r.source, &r.key, store.Time(&r.endedAt)}
		})
	if err != nil {
		return nil, err
	}
	var all []File
	for _, r := range runs {
		var outputs map[string]json.RawMessage
		_ = json.Unmarshal([]byte(r.outputs), &outputs) // A damaged row must not hold up the others.
		for _, step := range slices.Sorted(maps.Keys(outputs)) {
			for _, f := range filesInOutput(outputs[step]) {
				f.Event, f.Flow, f.Step = event, r.flow, step
				f.Mark = MarkOf(r.source, r.key, f.Artifact)
				if f.SavedAt, err = stepEnd(v, f, r.endedAt); err != nil {
					return nil, err
				}
				f.NamedAt = f.SavedAt
				all = append(all, f)
			}
		}
	}
	return all, nil
}

// stepEnd returns when f's step last ended well, or fallback if retention has removed its attempts.
func stepEnd(v store.View, f File, fallback time.Time) (time.Time, error) {
	end := fallback
	_, err := store.Get(v, `SELECT max(started_at + duration / 1000) FROM attempts
		WHERE event_id = ? AND flow = ? AND step = ? AND error = ''`, []any{f.Event, f.Flow, f.Step}, store.Time(&end))
	return end, err
}

// filesInOutput returns nothing unless the output has the form of a save step's.
func filesInOutput(output json.RawMessage) (all []File) {
	var saved struct {
		Files []struct {
			ID          string `json:"id"`
			Location    string `json:"location"`
			ContentType string `json:"content_type"`
			SizeBytes   int64  `json:"size_bytes"`
			SHA256      string `json:"sha256"`
			Type        string `json:"type"`
			Stage       string `json:"stage"`
			URL         string `json:"url"`
		} `json:"files"`
	}
	if json.Unmarshal(output, &saved) != nil {
		return nil
	}
	for i, entry := range saved.Files {
		if entry.Location == "" || len(entry.SHA256) != 2*sha256.Size {
			continue
		}
		f := File{ID: rand.Text(), NameHash: HashName(entry.Location), State: Saved, Details: Details{
			Artifact: entry.ID, Position: i, Stage: entry.Stage, Location: entry.Location, Old: new(OldFile),
			Content: Content{Type: entry.Type, ContentType: entry.ContentType, Size: entry.SizeBytes, SHA256: entry.SHA256},
		}}
		if link, err := url.Parse(entry.URL); err == nil && link.RawQuery != "" {
			f.Old.Linked = true
			f.Old.LinkExpires, _ = strconv.ParseInt(link.Query().Get("expires"), 10, 64)
		} else {
			f.PublicURL = entry.URL
		}
		all = append(all, f)
	}
	return all
}
