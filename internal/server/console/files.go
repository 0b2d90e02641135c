package console

import (
	"errors"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
)

// A savedFile is one of an event's files, with its address in the console.
type savedFile struct {
	api.File
	Link string
}

// Name returns the last part of the file's location.
func (f savedFile) Name() string { return path.Base(f.Location) }

// Player returns "image", "video" or "audio", or "" for a file that a page does not show.
func (f savedFile) Player() string {
	mediaType, _, _ := mime.ParseMediaType(f.ContentType)
	kind, _, _ := strings.Cut(mediaType, "/")
	if !slices.Contains([]string{"image", "video", "audio"}, kind) || !f.RemovedAt.IsZero() {
		return ""
	}
	return kind
}

// filesOf gives each file an address that stays the same while the file does, so that a page's player plays on.
func filesOf(d api.EventDetail) (files []savedFile) {
	for _, f := range d.Files {
		address := link("file", "source", d.Source, "key", d.Key, "step", f.Step, "id", f.ID, "sha256", f.SHA256)
		files = append(files, savedFile{File: f, Link: address})
	}
	return files
}

// filesIn returns those of an event's files that a step has saved, if its output lists them.
func filesIn(output []byte, step string, files []savedFile) []savedFile {
	listed := map[string]bool{}
	for _, location := range gjson.GetBytes(output, "files.#.location").Array() {
		listed[location.Str] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f savedFile) bool { return f.Step != step || !listed[f.Location] })
}

// file sends one of an event's files, or the part that a player asks for.
func (c console) file(w http.ResponseWriter, r *http.Request) (*view, error) {
	event, err := c.ops.Event(r.Context(), api.EventRequest{Source: r.FormValue("source"), Key: r.FormValue("key")})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(event.Files, func(f api.File) bool {
		return f.Step == r.FormValue("step") && f.ID == r.FormValue("id") && f.SHA256 == r.FormValue("sha256") &&
			f.RemovedAt.IsZero()
	})
	if i < 0 {
		return nil, api.ErrNotFound.Errorf("the event has no such file, or it has been removed")
	}
	f := savedFile{File: event.Files[i]}
	// The page does not hold the link itself, or it would change each time that it is read.
	if r.FormValue("link") != "" && f.URL != "" {
		http.Redirect(w, r, f.URL, http.StatusFound)
		return nil, nil
	}
	request := api.FileRequest{Source: event.Source, Key: event.Key, Location: f.Location}
	content, err := c.ops.OpenFile(r.Context(), request)
	if errors.Is(err, api.ErrNotFound) {
		return nil, err
	}
	if err != nil {
		return errorView(http.StatusBadGateway, "The file cannot be read", err.Error()), nil
	}
	defer content.Close()

	w.Header().Set("Content-Security-Policy", safetext.FilePolicy(f.ContentType)+"; frame-ancestors 'none'")
	w.Header().Set("Content-Type", f.ContentType)
	if f.Player() == "" || r.FormValue("download") != "" {
		offerToSave(w, f.Name())
	}
	liftWriteTimeout(w)
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil, nil
}
