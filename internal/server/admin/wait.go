package admin

import (
	"context"
	"net/http"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
)

func isWait(request any) bool {
	switch r := request.(type) {
	case api.EventRequest:
		return r.Wait > 0
	case api.ExpectationRequest:
		return r.Wait > 0
	}
	return false
}

// serveWait answers a request that waits for an event or an expectation.
func (s *apiServer) serveWait(w http.ResponseWriter, r *http.Request, route Route, request any) {
	if err := s.beginWait(); err != nil {
		writeError(w, err)
		return
	}
	who := caller.Of(r.Context()) // A wait that is detached has another context.
	wait := func(ctx context.Context) (any, error) {
		defer s.endWait()
		return route.call(s.ops, caller.With(ctx, who), request)
	}
	if len(s.waits) > detachAbove && detach(w, r, wait) {
		return
	}
	answer, err := wait(r.Context())
	writeAnswer(w, answer, err)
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
