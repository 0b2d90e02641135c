package admin

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/wire"
)

// An apiServer serves the routes of the API.
type apiServer struct {
	ops   api.Operations
	waits chan struct{} // It holds a value for each request that is waiting.
}

// handlers returns the routes that the admin token opens, and those that an app token does.
func (s apiServer) handlers() (forAdmins, forApps *http.ServeMux) {
	forAdmins, forApps = http.NewServeMux(), http.NewServeMux()
	for _, route := range Routes() {
		pattern := strings.Replace(route.Pattern, " ", " "+wire.Prefix, 1)
		handler := func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route) }
		forAdmins.HandleFunc(pattern, handler)
		if route.ForApps {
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
			"for one event; check the method and the path, or use the admin token"))
	})
	return forAdmins, forApps
}

// hasSlashInID matches a path that goes on after its source and its id or key.
var hasSlashInID = regexp.MustCompile(`^` + wire.Prefix + `/(events|expectations)/[^/]+/[^/]+/.`)

// errSlashInID is not a 404, which a client would take to mean that the event has not come.
var errSlashInID = api.ErrInvalid.Errorf("there is no such route; if the id or key has a slash, send it as %%2F, " +
	"and check that no proxy decodes it, as nginx does when its proxy_pass has a path")

func (s apiServer) serve(w http.ResponseWriter, r *http.Request, route Route) {
	request, err := route.decode(r)
	if err != nil {
		code := api.ErrInvalid
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			code = api.ErrTooLarge
		}
		writeError(w, code.Errorf("%v", err))
		return
	}
	// A bulk change or a wait can outlast the server's write timeout, so only the answer is timed.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
	if event, ok := request.(api.EventRequest); ok && event.Wait > 0 {
		s.serveWait(w, r, event)
		return
	}
	answer, err := route.call(s.ops, r.Context(), request)
	writeAnswer(w, answer, err)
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
