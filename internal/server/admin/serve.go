package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/wire"
)

// An apiServer serves the routes of the API.
type apiServer struct {
	ops     api.Operations
	waits   chan struct{} // It holds a value for each request that is waiting.
	changes recentChanges
}

// handlers returns the routes for the admin and the operators, and those that an app token opens.
func (s *apiServer) handlers() (forAdmins, forApps *http.ServeMux) {
	forAdmins, forApps = http.NewServeMux(), http.NewServeMux()
	for _, route := range Routes() {
		pattern := strings.Replace(route.Pattern, " ", " "+wire.Prefix, 1)
		handler := func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route) }
		forAdmins.HandleFunc(pattern, handler)
		if route.Access == ForApps {
			forApps.HandleFunc(pattern, handler)
		}
	}
	forAdmins.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if hasSlashInID.MatchString(r.URL.EscapedPath()) {
			writeError(w, errSlashInID)
			return
		}
		writeError(w, api.ErrNotFound.Errorf("there is no such route; check the method and the path"))
	})
	forApps.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := forAdmins.Handler(r); pattern == "/" && hasSlashInID.MatchString(r.URL.EscapedPath()) {
			writeError(w, errSlashInID)
			return
		}
		writeError(w, api.ErrForbidden.Errorf("an app token may expect a job, publish an event, and read or wait "+
			"for one job or event; check the method and the path, or use the admin token"))
	})
	return forAdmins, forApps
}

// hasSlashInID matches a path that goes on after its source and its id or key.
var hasSlashInID = regexp.MustCompile(`^` + wire.Prefix + `/(events|expectations)/[^/]+/[^/]+/.`)

// errSlashInID is not a 404, which a client would take to mean that the event has not come.
var errSlashInID = api.ErrInvalid.Errorf("there is no such route; if the id or key has a slash, send it as %%2F, " +
	"and check that no proxy decodes it, as nginx does when its proxy_pass has a path")

func (s *apiServer) serve(w http.ResponseWriter, r *http.Request, route Route) {
	who := caller.Of(r.Context())
	request, err := readRequest(r, route, &who)
	if err == nil {
		err = route.checkAccess(who, request)
	}
	if err != nil {
		writeError(w, err)
		return
	}
	ctx := caller.With(r.Context(), who)
	// A bulk change or a wait can outlast the server's write timeout, so only the answer is timed.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	if isWait(request) {
		s.serveWait(w, r, route, request)
		return
	}
	if r.Header.Get("Accept") == wire.Lines && route.HasLines {
		s.serveLines(ctx, w, route, request)
		return
	}
	answer, err := s.call(ctx, route, request)
	if download, ok := answer.(Download); ok && err == nil {
		download.serve(w, r)
		return
	}
	writeAnswer(w, answer, err)
}

// readRequest decodes a request, and gives its caller the request's id.
func readRequest(r *http.Request, route Route, who *caller.Caller) (request any, err error) {
	var body bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
	request, err = route.decode(r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, api.ErrTooLarge.Errorf("%v", err)
	} else if err != nil {
		return nil, api.ErrInvalid.Errorf("%v", err)
	}
	who.RequestID = requestID(r, body.Bytes())
	return request, nil
}

func (s *apiServer) call(ctx context.Context, route Route, request any) (any, error) {
	call := func(ctx context.Context) (any, error) { return route.call(s.ops, ctx, request) }
	if route.IsMadeOnce {
		return s.changes.once(ctx, call)
	}
	return call(ctx)
}

func writeAnswer(w http.ResponseWriter, answer any, err error) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(answerWithin))
	if err != nil {
		writeError(w, err)
		return
	}
	switch answer := answer.(type) {
	case Nothing:
		w.WriteHeader(http.StatusNoContent)
	case []byte:
		console.Download(w, answer)
	case api.Published:
		writeJSON(w, createdIf(answer.Fresh), answer)
	case api.Expected:
		writeJSON(w, createdIf(answer.Fresh), answer)
	default:
		writeJSON(w, http.StatusOK, answer)
	}
}

func createdIf(fresh bool) int {
	if fresh {
		return http.StatusCreated
	}
	return http.StatusOK
}

func writeError(w http.ResponseWriter, err error) {
	code := api.CodeOf(err)
	writeJSON(w, code.HTTPStatus(), api.Error{Message: err.Error(), Code: code})
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encodeJSON(w, v)
}

func encodeJSON(w io.Writer, v any) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // A context or an output stays as it is stored.
	_ = encoder.Encode(v)
}
