// Package status serves the status URLs of expectations, which browsers open without a token.
//
// It faces strangers. A request is checked in memory before the store is read, and an
// answer holds no context, label, location or free text of an error.
package status

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/waits"
)

// A Handler serves status URLs. The last part of a request's path is the token.
type Handler struct {
	Ops     ops.Ops
	Waiters *waits.Waiters
	Signer  expectations.Signer
}

var (
	errWrong       = api.ErrForbidden.Errorf("this status URL is wrong or has expired; ask for a new one")
	errGone        = api.ErrNotFound.Errorf("this job is no longer known")
	errUnavailable = api.ErrUnavailable.Errorf("the progress cannot be read just now; try again")
)

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Headers", "*")
		w.WriteHeader(http.StatusNoContent)
		return
	}

	uid, expires := h.Signer.StatusOf(path.Base(r.URL.Path))
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD, OPTIONS")
		w.WriteHeader(http.StatusMethodNotAllowed)
	case uid == "" || !time.Now().Before(expires):
		writeError(w, errWrong)
	case r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
		h.serveStream(r.Context(), w, uid, expires)
	default:
		h.serveJSON(r.Context(), w, uid)
	}
}

func (h Handler) serveJSON(ctx context.Context, w http.ResponseWriter, uid string) {
	p, err := h.Ops.Progress(ctx, uid)
	switch {
	case errors.Is(err, api.ErrNotFound):
		writeError(w, errGone)
	case err != nil:
		writeError(w, errUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(append(forStrangers(p), '\n'))
	}
}

func writeError(w http.ResponseWriter, err error) {
	code := api.CodeOf(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code.HTTPStatus())
	_ = json.NewEncoder(w).Encode(api.Error{Message: err.Error(), Code: code})
}

// forStrangers returns p as one line of JSON, without what only the application may see.
func forStrangers(p api.Progress) []byte {
	type file struct {
		api.File
		Location struct{} `json:"location,omitzero"` // It hides that of File.
	}
	shown := struct {
		api.Progress
		Files []file `json:"files"`
	}{Progress: p, Files: []file{}}
	for _, f := range p.Files {
		if f.URL != "" {
			shown.Files = append(shown.Files, file{File: f})
		}
	}
	if p.Status != api.JobFailed { // Any other error is free text.
		shown.Error = ""
	}
	text, _ := json.Marshal(shown) // It holds only strings, numbers and times.
	return text
}
