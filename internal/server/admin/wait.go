package admin

import (
	"context"
	"net/http"

	"github.com/hookonce/hookonce/api"
)

// serveWait answers a request that waits for an event.
func (s *apiServer) serveWait(w http.ResponseWriter, r *http.Request, request api.EventRequest) {
	if err := s.beginWait(); err != nil {
		writeError(w, err)
		return
	}
	wait := func(ctx context.Context) (*api.EventDetail, error) {
		defer s.endWait()
		return s.ops.Event(ctx, request)
	}
	if len(s.waits) > detachAbove && detach(w, r, wait) {
		return
	}
	event, err := wait(r.Context())
	writeAnswer(w, event, err)
}

// limitClaims counts a worker's claim among the requests that wait, since it holds a connection as they do.
func (s *apiServer) limitClaims(work http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.beginWait(); err != nil {
			w.Header().Set("Retry-After", "1")
			writeError(w, err)
			return
		}
		defer s.endWait()
		work.ServeHTTP(w, r)
	})
}

// beginWait counts a request as waiting until endWait is called, unless too many are.
func (s *apiServer) beginWait() error {
	select {
	case s.waits <- struct{}{}:
		return nil
	default:
		return api.ErrBusy.Errorf("%d requests are waiting already, and the other connections are kept for deliveries; "+
			"raise the limit on open files (ulimit -n)", cap(s.waits))
	}
}

func (s *apiServer) endWait() { <-s.waits }
