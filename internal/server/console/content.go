package console

import (
	"encoding/json"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
)

// Bodies, outputs and files come from strangers, and are served so that a browser runs nothing in them.

const filePolicy = "sandbox; default-src 'none'; media-src *; style-src 'unsafe-inline'; frame-ancestors 'none'"

func (c console) body(w http.ResponseWriter, r *http.Request) (*view, error) {
	request := api.BodyRequest{Source: r.FormValue("source"), Key: r.FormValue("key")}
	if query := r.URL.Query(); query.Has("conflict") {
		request.Conflict = new(query.Get("conflict"))
	}
	body, err := c.ops.Body(r.Context(), request)
	switch {
	case err != nil:
		return nil, err
	case isText(body):
		Download(w, body)
	default:
		offerToSave(w, "body.bin")
		_, _ = w.Write(body)
	}
	return nil, nil
}

// Download sends a body as it was received, as plain text.
func Download(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(body)
}

func offerToSave(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// output sends all of a step's output: its present one, or the one that a replay removed.
func (c console) output(w http.ResponseWriter, r *http.Request) (*view, error) {
	output, err := c.findOutput(r)
	if err != nil {
		return nil, err
	}
	Download(w, output)
	return nil, nil
}

func (c console) findOutput(r *http.Request) (json.RawMessage, error) {
	story, err := c.story(r)
	if err != nil {
		return nil, err
	}
	for _, run := range story.Runs {
		for _, p := range passesOf(story, run) {
			output, has := p.outputs[r.FormValue("step")]
			if has && run.Flow == r.FormValue("flow") && p.endedBy == r.FormValue("before") {
				return output, nil
			}
		}
	}
	return nil, api.ErrNotFound.Errorf("that step has no output")
}

// A savedFile is a file in the output of a save step.
type savedFile struct {
	save.File
	Link string
}

// Name returns the last part of the file's location.
func (f savedFile) Name() string { return path.Base(f.Location) }

// Player returns "image", "video" or "audio", or "" for a file that a page does not show.
func (f savedFile) Player() string {
	mediaType, _, _ := mime.ParseMediaType(f.ContentType)
	kind, _, _ := strings.Cut(mediaType, "/")
	if !slices.Contains([]string{"image", "video", "audio"}, kind) {
		return ""
	}
	return kind
}

// filesIn reads the output of a step that this node knows to save files.
func filesIn(output []byte) []save.File {
	var saved save.Output
	if json.Unmarshal(output, &saved) != nil {
		return nil
	}
	return saved.Files
}

// latestFiles returns the files of a timeline. Of those in one place, it has the last.
func latestFiles(timeline []timelineEntry) (files []savedFile) {
	for _, entry := range timeline {
		for _, f := range entry.Files {
			files = slices.DeleteFunc(files, func(other savedFile) bool { return other.Location == f.Location })
			files = append(files, f)
		}
	}
	return files
}

// file sends a saved file, or the part that a player asks for. The address names an
// output and a checksum, so only what a step has saved can be asked for.
func (c console) file(w http.ResponseWriter, r *http.Request) (*view, error) {
	output, err := c.findOutput(r)
	if err != nil {
		return nil, err
	}
	saver := c.local().Savers[store.Queue(scopeOf(r))]
	files := filesIn(output)
	i := slices.IndexFunc(files, func(f save.File) bool { return f.SHA256 == r.FormValue("sha256") })
	if saver == nil || i < 0 {
		return nil, api.ErrNotFound.Errorf("no step of this node has saved that file")
	}
	f := savedFile{File: files[i]}
	content, err := saver.OpenFile(r.Context(), f.Location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, api.ErrNotFound.Errorf(
			"%s has been removed, is on another node's disk, or is not where the step now saves", f.Location)
	}
	if err != nil {
		return errorView(http.StatusBadGateway, "The file cannot be read", err.Error()), nil
	}
	defer content.Close()

	w.Header().Set("Content-Security-Policy", filePolicy)
	w.Header().Set("Content-Type", f.ContentType)
	if f.Player() == "" || r.FormValue("download") != "" {
		offerToSave(w, f.Name())
	}
	liftWriteTimeout(w)
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil, nil
}

// liftWriteTimeout is for an answer that may outlast the server's own limit.
func liftWriteTimeout(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
}
