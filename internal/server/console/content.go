package console

import (
	"encoding/json"
	"mime"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/hookonce/hookonce/api"
)

// Bodies, outputs and files come from strangers, and are served so that a browser runs nothing in them.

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
	charset := "utf-8"
	if !utf8.Valid(body) {
		charset = "iso-8859-1"
	}
	w.Header().Set("Content-Type", "text/plain; charset="+charset)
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
	step := scopeOf(r)
	for _, e := range story.Timeline {
		if e.Output != nil && e.Flow == step.Flow && e.Step == step.Step && e.ReplacedBy == r.FormValue("before") {
			return e.Output, nil
		}
	}
	return nil, api.ErrNotFound.Errorf("that step has no output")
}

// liftWriteTimeout is for an answer that may outlast the server's own limit.
func liftWriteTimeout(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
}
