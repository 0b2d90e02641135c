package server

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/wire"
)

// This file answers requests that went to the wrong address: a webhook
// that was sent to the console, or a call of the API that was sent to a source.

// strays records the requests that no source was asked about.
type strays struct {
	log       *slog.Logger
	throttled safetext.ThrottledLog
	observe   func(hookonce.DeliveryReport)
}

// reject logs a request that is about to get 404, and counts it among the rejections.
func (s *strays) reject(r *http.Request, cause error) {
	s.throttled.Print(s.log, slog.LevelWarn, "rejected a request",
		"status", http.StatusNotFound, "cause", cause.Error(), "from", r.RemoteAddr)
	s.observe(hookonce.DeliveryReport{
		Outcome:    hookonce.Rejected,
		Status:     http.StatusNotFound,
		Cause:      cause,
		RemoteAddr: r.RemoteAddr,
	})
}

// refuseWebhooks guards the admin routes. They would lead a webhook to the login page, whose
// 200 tells a sender that follows redirects that it has been delivered.
func (s *strays) refuseWebhooks(admin http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
		if isRead || strings.HasPrefix(r.URL.Path, wire.Prefix+"/") || console.TakesForm(r.URL.Path) {
			admin.ServeHTTP(w, r)
			return
		}
		cause := fmt.Errorf("this is the console's address, which takes no webhooks (at %s); send them to a source's path",
			safetext.Clip(path.Clean("/"+r.URL.Path), 200))
		s.reject(r, cause)
		http.Error(w, cause.Error(), http.StatusNotFound)
	})
}

// An apiHint explains the refusal of a request whose path is like one of the API's. The
// request goes to its source first, because a source may really take webhooks at such a path.
type apiHint struct{ http.ResponseWriter }

func looksLikeAPI(r *http.Request) bool { return strings.Contains(r.URL.Path, wire.Prefix+"/") }

func (w apiHint) WriteHeader(status int) {
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError {
		w.ResponseWriter.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.ResponseWriter.WriteHeader(status)
	_ = json.NewEncoder(w.ResponseWriter).Encode(api.Error{
		Code: api.ErrInvalid,
		Message: "this address takes webhooks, and the API is not here; use the console's address, " +
			"which is the server's setting admin (a path such as /hookonce puts it on this port)",
	})
}

// Unwrap lets [http.ResponseController] reach the connection.
func (w apiHint) Unwrap() http.ResponseWriter { return w.ResponseWriter }
