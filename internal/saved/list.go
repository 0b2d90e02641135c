package saved

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store/files"
)

// A File is a row with its link.
type File struct {
	files.File
	URL string
}

// A List is the files of one event that have been saved, in order.
type List []File

// Sign returns the files with links that start now. A file whose link cannot be signed
// here, as in a command without the keys of its bucket, has none.
func (fs *Files) Sign(ctx context.Context, l files.Listing) List {
	list, _ := fs.sign(ctx, l, l.ReadAt)
	return list
}

// sign returns every file, and the first error that kept one from having its link.
func (fs *Files) sign(ctx context.Context, l files.Listing, since time.Time) (list List, firstErr error) {
	failed := map[string]bool{}
	for _, f := range l.Files {
		if f.SavedAt.IsZero() {
			continue
		}
		var link string
		if !failed[f.Destination] {
			var err error
			if link, err = fs.link(ctx, l.Signer, f, since, l.ReadAt); err != nil {
				failed[f.Destination] = true
				firstErr = cmp.Or(firstErr, fmt.Errorf("making a link to %s: %w", f.Location, err))
			}
		}
		list = append(list, File{File: f, URL: link})
	}
	return list, firstErr
}

// Public returns the files as steps and the API are given them. It is never nil.
func (l List) Public() []api.File {
	all := make([]api.File, len(l))
	for i, f := range l {
		all[i] = api.File{
			ID:          f.Artifact,
			Location:    f.Location,
			ContentType: f.ContentType,
			SizeBytes:   f.Size,
			SHA256:      f.SHA256,
			Type:        f.Type,
			Stage:       f.Stage,
			URL:         f.URL,
			Step:        f.Step,
			RemovedAt:   f.RemovedAt,
		}
	}
	return all
}

// Refresh returns outputs in which the files of save steps have the links of l. A file
// that is gone has removed_at in place of its url. It does not change its argument.
func (l List) Refresh(outputs map[string]json.RawMessage) map[string]json.RawMessage {
	if len(l) == 0 {
		return outputs
	}
	byLocation := map[string]File{}
	for _, f := range l {
		if _, seen := byLocation[f.Location]; !seen || f.IsLive() {
			byLocation[f.Location] = f
		}
	}
	refreshed := maps.Clone(outputs)
	for step, output := range outputs {
		if entries := gjson.GetBytes(output, "files"); entries.IsArray() && mayNameFiles(output) {
			refreshed[step], _ = sjson.SetRawBytes(output, "files", refreshEntries(entries, byLocation))
		}
	}
	return refreshed
}

func mayNameFiles(output json.RawMessage) bool { return bytes.Contains(output, []byte(`"sha256"`)) }

func refreshEntries(entries gjson.Result, byLocation map[string]File) []byte {
	var refreshed [][]byte
	for _, entry := range entries.Array() {
		// None of these edits can fail: the entry is an object, and the paths are plain.
		text := []byte(entry.Raw)
		switch f, ok := byLocation[entry.Get("location").Str]; {
		case !ok || f.Location == "":
		case !f.IsLive():
			text, _ = sjson.DeleteBytes(text, "url")
			if !f.RemovedAt.IsZero() {
				text, _ = sjson.SetBytes(text, "removed_at", f.RemovedAt)
			}
		case f.URL != "" && entry.Get("url").Exists():
			text, _ = sjson.SetBytes(text, "url", f.URL)
		}
		refreshed = append(refreshed, text)
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(refreshed, []byte(",")))
}
