package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/store"
)

// An api answers with the JSON of the commands. docs/openapi.yaml describes it.
type api struct {
	ops   ops.Ops
	inbox *hookonce.Inbox
	waits chan struct{} // It holds a value for each request that waits.
}

// An endpoint returns the answer to a request. A []byte is sent as it is, nil as
// the status 204, and anything else as JSON.
type endpoint func(*http.Request) (any, error)

// A created answer is sent with the status 201.
type created struct{ answer any }

func createdIf(isNew bool, answer any) any {
	if isNew {
		return created{answer: answer}
	}
	return answer
}

type errorResponse struct {
	Error string `json:"error"`
}

func (a api) endpoints() map[string]endpoint {
	return map[string]endpoint{
		"GET /api/v1/status":                     a.status,
		"GET /api/v1/events":                     a.list,
		"POST /api/v1/events":                    a.publish,
		"GET /api/v1/events/{source}/{key}":      a.show,
		"GET /api/v1/events/{source}/{key}/body": a.body,
		"GET /api/v1/problems":                   a.problems,
		"POST /api/v1/retry":                     a.change(ops.Retry),
		"POST /api/v1/replay":                    a.change(ops.Replay),
		"POST /api/v1/skip":                      a.change(ops.Skip),
		"POST /api/v1/erase":                     a.erase,
		"POST /api/v1/pause":                     a.pause,
		"POST /api/v1/resume":                    a.resume,

		"GET /api/v1/expectations":                  a.expectations,
		"PUT /api/v1/expectations/{source}/{id}":    a.expect,
		"DELETE /api/v1/expectations/{source}/{id}": a.withdraw,
	}
}

func (a api) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, e := range a.endpoints() {
		mux.Handle(pattern, e)
	}
	return mux
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A bulk change or a wait can outlast the server's write timeout, so time only the answer.
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Time{})
	answer, err := e(r)
	if slow, ok := answer.(slowAnswer); ok {
		if detach(w, r, slow) {
			return
		}
		answer, err = slow(r.Context())
	}
	_ = controller.SetWriteDeadline(time.Now().Add(answerWithin))
	if err != nil {
		writeJSON(w, statusOf(err), errorResponse{Error: err.Error()})
		return
	}
	switch answer := answer.(type) {
	case nil:
		w.WriteHeader(http.StatusNoContent)
	case []byte:
		console.Download(w, answer)
	case created:
		writeJSON(w, http.StatusCreated, answer.answer)
	default:
		writeJSON(w, http.StatusOK, answer)
	}
}

func statusOf(err error) int {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge
	}
	if errors.Is(err, expect.ErrDiffers) {
		return http.StatusConflict
	}
	return console.StatusOf(err)
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v)
}

func (a api) status(r *http.Request) (any, error) {
	return a.ops.Status(r.Context())
}

func (a api) list(r *http.Request) (any, error) {
	query := r.URL.Query()
	f, err := ops.ParseFilter(r.URL.RawQuery, "cursor")
	if err != nil {
		return nil, err
	}
	if !query.Has("limit") {
		f.Limit = 50
	}
	return a.ops.List(r.Context(), f, query.Get("cursor"))
}

func (a api) body(r *http.Request) (any, error) {
	return a.ops.Body(r.Context(), r.PathValue("source"), r.PathValue("key"), console.ConflictOf(r))
}

// A changeRequest holds the flags of retry, replay and skip.
type changeRequest struct {
	Keys    []string          `json:"keys"`
	Source  string            `json:"source"`
	Flow    string            `json:"flow"`
	State   store.State       `json:"state"`
	Step    string            `json:"step"`
	Error   string            `json:"error"`
	Problem string            `json:"problem"`
	Type    string            `json:"type"`
	Labels  map[string]string `json:"labels"`
	Since   string            `json:"since"`
	Until   string            `json:"until"`
	Limit   int               `json:"limit"`
	DryRun  bool              `json:"dry_run"`
	Yes     bool              `json:"yes"`
}

func (c changeRequest) filter() (ops.Filter, error) {
	query := url.Values{}
	for name, value := range map[string]string{"since": c.Since, "until": c.Until} {
		if value != "" {
			query.Set(name, value)
		}
	}
	times, err := ops.ParseFilter(query.Encode())
	if err != nil {
		return ops.Filter{}, err
	}
	return ops.Filter{
		Keys:    c.Keys,
		Source:  c.Source,
		Flow:    c.Flow,
		State:   c.State,
		Step:    c.Step,
		Error:   c.Error,
		Problem: c.Problem,
		Type:    c.Type,
		Labels:  c.Labels,
		Since:   times.Since,
		Until:   times.Until,
		Limit:   c.Limit,
	}, nil
}

func (a api) change(verb ops.Verb) endpoint {
	return func(r *http.Request) (any, error) {
		var c changeRequest
		if err := decodeSelection(r, &c); err != nil {
			return nil, err
		}
		if len(c.Keys) == 0 && !c.DryRun && !c.Yes {
			return nil, fmt.Errorf(`%w: a change that names no keys needs "yes": true; "dry_run": true counts it first`,
				ops.ErrInvalid)
		}
		f, err := c.filter()
		if err != nil {
			return nil, err
		}
		return a.ops.Apply(r.Context(), ops.Change{Verb: verb, Filter: f, DryRun: c.DryRun})
	}
}

// A scopeRequest holds the arguments of pause and resume.
type scopeRequest struct {
	store.Queue
	All bool `json:"all"`
}

func (a api) pause(r *http.Request) (any, error) {
	scope, err := decodeScope(r)
	if err != nil {
		return nil, err
	}
	err = a.ops.Pause(r.Context(), scope, "")
	return ops.Paused{Queue: scope, Paused: true}, err
}

func (a api) resume(r *http.Request) (any, error) {
	scope, err := decodeScope(r)
	if err != nil {
		return nil, err
	}
	_, err = a.ops.Resume(r.Context(), scope)
	return ops.Paused{Queue: scope, Paused: false}, err
}

func decodeScope(r *http.Request) (store.Queue, error) {
	var s scopeRequest
	if err := decodeSelection(r, &s); err != nil {
		return store.Queue{}, err
	}
	if s.All != (s.Queue == store.Queue{}) {
		return store.Queue{}, fmt.Errorf(`%w: name a "flow", with or without a "step", or say "all": true`, ops.ErrInvalid)
	}
	return s.Queue, ops.CheckScope(s.Queue)
}

// decodeSelection is like decode, and also refuses a field that is given with no value.
func decodeSelection(r *http.Request, v any) error {
	var text bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(r.Body, &text))
	if err := decode(r, v); err != nil {
		return err
	}
	var fields map[string]any
	_ = json.Unmarshal(text.Bytes(), &fields) // An empty body has no fields.
	for name, value := range fields {
		if slices.Contains([]string{"", "<nil>", "[]", "map[]"}, strings.TrimSpace(fmt.Sprint(value))) {
			return fmt.Errorf("%w: %s is empty; give it a value, or leave it out", ops.ErrInvalid, name)
		}
	}
	return nil
}

// decode reads a JSON body into v. It refuses whatever it would otherwise ignore, because
// a filter that is misspelt or in the wrong place would select too much.
func decode(r *http.Request, v any) error {
	if r.URL.RawQuery != "" {
		return fmt.Errorf("%w: this route takes no query; put its arguments in the JSON body", ops.ErrInvalid)
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	if err != nil && !errors.Is(err, io.EOF) {
		return explainBody(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the body must be one JSON object, with nothing after it", ops.ErrInvalid)
	}
	return nil
}
