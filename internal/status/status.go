// Package status serves the status URLs of expectations, which browsers open without a token.
//
// It faces strangers. A request is checked in memory before the store is read, and an
// answer holds no context, label, location or free text of an error.
package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/waits"
	"github.com/hookonce/hookonce/internal/timing"
)

// writeWithin is how long a reader has to take one message. A stream that is slower is closed.
const writeWithin = 10 * time.Second

// commentEvery is well under the minute after which many proxies close a silent connection.
var commentEvery = timing.Scaled(15 * time.Second)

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
		ctx, cancel := context.WithDeadline(r.Context(), expires)
		defer cancel()
		h.serveStream(ctx, w, uid)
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

// serveStream sends the progress now and at each change. A browser gives up for good on any status
// but 200, and reconnects when a stream ends. So trouble that will pass only ends the stream.
func (h Handler) serveStream(ctx context.Context, w http.ResponseWriter, uid string) {
	s := &stream{w: w}
	release, isAdmitted := admit(ctx)
	defer release()
	if isAdmitted {
		if watch, err := h.Waiters.Watch(uid); err == nil {
			defer watch.Close()
			h.follow(ctx, s, watch)
			return
		}
	}

	// Too many are waiting. This browser gets the progress once, and so in effect polls.
	switch p, err := h.Ops.Progress(ctx, uid); {
	case errors.Is(err, api.ErrNotFound):
		writeError(w, errGone)
	case err != nil:
		s.send(comment)
	default:
		s.send(message(p))
	}
}

func (h Handler) follow(ctx context.Context, s *stream, watch *waits.Watch) {
	comments := time.NewTicker(commentEvery)
	defer comments.Stop()
	for isOpen := true; isOpen; {
		select {
		case <-watch.Changed:
			switch update := watch.Latest(); {
			case update.IsGone && !s.hasBegun:
				writeError(s.w, errGone)
				return
			case update.IsGone || update.Err != nil:
				isOpen = false
			default:
				isOpen = s.send(message(h.Ops.ProgressIn(ctx, update)))
			}
		case <-comments.C:
			isOpen = s.send(comment)
		case <-watch.Stopped:
			isOpen = false
		case <-ctx.Done():
			isOpen = false
		}
	}
	s.send(comment) // It also renews the deadline, so that the end of the stream can be written.
}

const comment = ":\n\n"

func message(p api.Progress) string { return fmt.Sprintf("data: %s\n\n", forStrangers(p)) }

// A stream is an answer of server-sent events.
type stream struct {
	w        http.ResponseWriter
	hasBegun bool
}

// send reports whether the reader has taken the text.
func (s *stream) send(text string) bool {
	if !s.hasBegun {
		s.hasBegun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("X-Accel-Buffering", "no") // Otherwise nginx holds messages back.
	}
	controller := http.NewResponseController(s.w)
	_ = controller.SetWriteDeadline(time.Now().Add(writeWithin)) // Not every writer has a connection.
	_, err := io.WriteString(s.w, text)
	return err == nil && controller.Flush() == nil
}

type slotsKey struct{}

// Limit has each stream of next hold a place in slots, which the server's other waiting requests share.
func Limit(next http.Handler, slots chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), slotsKey{}, slots)))
	})
}

// admit takes a place in the slots of [Limit], if there is a limit.
func admit(ctx context.Context) (release func(), ok bool) {
	slots, isLimited := ctx.Value(slotsKey{}).(chan struct{})
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, true
	default:
		return func() {}, !isLimited
	}
}
