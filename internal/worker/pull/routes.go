package pull

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/wire"
)

// Prefix is what the path of every route starts with.
const Prefix = "/api/v1/work/"

const maxRequest = 1 << 20

// Config ties the routes to an inbox, which may change while they are served.
type Config struct {
	// Admits reports whether q is a pulled step that token opens.
	Admits func(q store.Queue, token string) bool
	// Dispatcher returns the inbox's dispatcher, or nil if the inbox is not running.
	Dispatcher func() *Dispatcher
	// Describe returns all of a task but its lease.
	Describe func(context.Context, runs.Task) (Task, error)
	// SaveFile saves a file that the holder of a task has made. Size is -1 if it is not known.
	SaveFile func(ctx context.Context, t runs.Task, name string, content io.Reader, size int64) error
	Log      *slog.Logger
	// Secrets are hidden in the errors that workers report.
	Secrets *secret.Set
}

type routes struct {
	Config
	refusals, failures safetext.ThrottledLog
}

// A call is a request that has the token of its step.
type call struct {
	http.ResponseWriter
	request    *http.Request
	queue      store.Queue
	dispatcher *Dispatcher
}

// Handler returns the routes.
func Handler(c Config) http.Handler {
	rs := &routes{Config: c}
	mux := http.NewServeMux()
	const step = Prefix + "{flow}/{step}/"
	for pattern, serve := range map[string]func(*call) error{
		"POST " + step + "claim":          rs.claim,
		"POST " + step + "renew":          renew,
		"POST " + step + "done":           done,
		"POST " + step + "fail":           rs.fail,
		"PUT " + step + "files/{name...}": rs.saveFile,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c := &call{ResponseWriter: w, request: r, queue: store.Queue{Flow: r.PathValue("flow"), Step: r.PathValue("step")}}
			if err := rs.serve(c, serve); err != nil {
				rs.refuse(c, err)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeRefusal(w, http.StatusNotFound,
			"the routes are POST "+Prefix+"FLOW/STEP/claim, renew, done and fail, and PUT files/NAME")
	})
	return mux
}

func (rs *routes) serve(c *call, serve func(*call) error) error {
	if !rs.admits(c) {
		return errWrongToken
	}
	if c.dispatcher = rs.Dispatcher(); c.dispatcher == nil {
		return errNotRunning
	}
	return serve(c)
}

func (rs *routes) admits(c *call) bool {
	token, ok := wire.Bearer(c.request.Header.Get("Authorization"))
	return ok && rs.Admits(c.queue, token)
}

// A statusError is an error with the status of its answer.
type statusError struct {
	error
	status int
}

func badRequest(err error) error { return statusError{error: err, status: http.StatusBadRequest} }

func tooLarge(err error) error {
	return statusError{error: err, status: http.StatusRequestEntityTooLarge}
}

var (
	// One answer for both causes, so that a stranger does not learn the names of steps.
	errWrongToken = errors.New("the token does not open this step, or there is no such step with the action pull; " +
		"send the step's token as Authorization: Bearer")
	errNotRunning = errors.New("this node is starting or stopping; try again")
	// errHungUp is for a caller who can no longer be answered.
	errHungUp = errors.New("the worker has hung up")
)

func (rs *routes) refuse(c *call, err error) {
	step := safetext.Clip(c.queue.String(), 200)
	status := http.StatusServiceUnavailable
	known, isKnown := errors.AsType[statusError](err)
	switch {
	case errors.Is(err, errHungUp):
		return
	case isKnown:
		status = known.status
	case errors.Is(err, ErrLeaseLost):
		status = http.StatusConflict
	case errors.Is(err, errWrongToken):
		status = http.StatusUnauthorized
		c.Header().Set("WWW-Authenticate", "Bearer")
		rs.refusals.Print(rs.Log, slog.LevelWarn,
			"refused a worker whose token does not open the step, or that is not pulled",
			"step", step, "from", c.request.RemoteAddr)
	case errors.Is(err, errNotRunning), errors.Is(err, ErrNotPulled), errors.Is(err, ErrTooManyClaims):
	case c.request.Context().Err() == nil:
		// What the database says of itself is for the operator alone.
		rs.failures.Print(rs.Log, slog.LevelError, "could not serve a worker, who will try again", "step", step, "error", err)
		fallthrough
	default:
		err = errors.New("the store has failed; try again")
	}
	if status == http.StatusServiceUnavailable {
		c.Header().Set("Retry-After", "1")
	}
	writeRefusal(c, status, err.Error())
}

// codes holds the error code of each status that a route refuses with.
var codes = map[int]api.Code{
	http.StatusBadRequest:            api.ErrInvalid,
	http.StatusUnauthorized:          api.ErrUnauthorized,
	http.StatusNotFound:              api.ErrNotFound,
	http.StatusRequestTimeout:        api.ErrUnavailable,
	http.StatusConflict:              api.ErrLeaseLost,
	http.StatusRequestEntityTooLarge: api.ErrTooLarge,
	http.StatusServiceUnavailable:    api.ErrUnavailable,
}

func writeRefusal(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(api.Error{Message: why, Code: codes[status]})
}

// read decodes the body into v. It refuses what it would otherwise ignore: a
// misspelt "output" would lose the work of a step.
func (c *call) read(v any) error {
	if c.request.URL.RawQuery != "" {
		return badRequest(errors.New("this route takes no query; put its arguments in the JSON body"))
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.ResponseWriter, c.request.Body, maxRequest))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(fmt.Errorf("the request is over %d bytes", maxRequest))
	} else if err != nil {
		return statusError{error: fmt.Errorf("reading the request: %w", err), status: http.StatusRequestTimeout}
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return badRequest(fmt.Errorf("%q cannot be this %.40s", wrong.Field, wrong.Value))
	} else if ok {
		return badRequest(errors.New("the body must be a JSON object"))
	} else if err != nil && !errors.Is(err, io.EOF) {
		return badRequest(errors.New("the body is wrong: " + safetext.Clip(err.Error(), 300)))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return badRequest(errors.New("the body must be one JSON object, with nothing after it"))
	}
	return nil
}
