package pull_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/pull"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/store/sqlite"
)

const (
	gpuToken   = "the-token-of-the-gpu"
	otherToken = "the-token-of-the-other-step"
)

// A fixture is a running inbox whose flow "deliver" has the pulled steps "gpu" and "other".
type fixture struct {
	t      *testing.T
	store  *store.Store
	routes http.Handler
	stop   func()
}

func inBubble(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t}
		opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
		f.must(err)
		defer opened.Close()
		inbox, err := hookonce.New(opened, hookonce.Config{
			Logger:  slog.New(slog.DiscardHandler),
			Sources: []hookonce.Source{{Name: "sume", Provider: sume.Provider{}, Secrets: []string{"secret"}}},
			Flows: []hookonce.Flow{{
				Name: "deliver", Source: "sume", Events: []string{"*"},
				Steps: []hookonce.Step{f.step("gpu", gpuToken), f.step("other", otherToken)},
			}},
		})
		f.must(err)
		f.store = store.Unwrap(opened)
		f.routes = inbox.WorkHandler()

		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = inbox.Run(ctx) })
		f.stop = func() {
			cancel()
			running.Wait()
		}
		defer f.stop()
		synctest.Wait()
		test(f)
	})
}

func (f *fixture) step(name, token string) hookonce.Step {
	action, err := pull.New(pull.Config{Tokens: []string{token}})
	f.must(err)
	return hookonce.Step{Name: name, Action: action, Concurrency: 100}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) accept(key string, body []byte) {
	f.t.Helper()
	_, err := intake.Accept(f.t.Context(), f.store, intake.NewEvent{
		Event:  store.Event{Source: "sume", Key: key, Origin: store.Webhook, ContentType: "application/json", Body: body},
		Starts: []store.Queue{{Flow: "deliver", Step: "gpu"}},
	})
	f.must(err)
}

// request returns a call to a route such as "gpu/claim".
func request(token, route, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/api/v1/work/deliver/"+route, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	return r
}

func (f *fixture) want(status int, r *http.Request, words string) *httptest.ResponseRecorder {
	f.t.Helper()
	w := httptest.NewRecorder()
	f.routes.ServeHTTP(w, r)
	if w.Code != status || !strings.Contains(w.Body.String(), words) {
		f.t.Errorf("%s: got %d %.300s; want %d with %q", r.URL, w.Code, w.Body, status, words)
	}
	return w
}

type task struct {
	Lease    string `json:"lease"`
	Body     []byte `json:"body_base64"`
	Envelope struct {
		Key string `json:"key"`
	} `json:"envelope"`
}

func (f *fixture) tasksOf(w *httptest.ResponseRecorder) []task {
	f.t.Helper()
	var answer struct {
		Tasks []task `json:"tasks"`
	}
	f.must(json.Unmarshal(w.Body.Bytes(), &answer))
	return answer.Tasks
}

func (f *fixture) claim(body string) []task {
	f.t.Helper()
	return f.tasksOf(f.want(http.StatusOK, request(gpuToken, "gpu/claim", body), ""))
}

func TestRoutesDoWhatTheOpenAPIFileSays(t *testing.T) {
	inBubble(t, func(f *fixture) {
		doc, err := openapi3.NewLoader().LoadFromFile("../../../docs/openapi.yaml")
		f.must(err)
		doc.Components.Schemas["Task"].Value.AdditionalProperties.Has = new(false)
		router, err := legacy.NewRouter(doc)
		f.must(err)
		f.accept("job", []byte(`{"a":1}`))

		var lease string
		for _, tt := range []struct {
			verb, body string
			status     int
			want       string
		}{
			{"claim", `{"max":2,"wait":"1s","worker":"box"}`, 200, `"timeout":"600s"`},
			{"renew", `{"lease":"LEASE"}`, 204, ""},
			{"fail", `{"lease":"LEASE","error":"out of memory","permanent":false,"retry_after":"1m"}`, 204, ""},
			{"renew", `{"lease":"LEASE"}`, 409, "the lease is lost"},
			{"claim", `{"wait":59}`, 200, `{"tasks":[]}`},
			{"claim", `{"wait":"2s"}`, 200, `"attempt":2`},
			{"done", `{"lease":"LEASE","output":{"url": "<a&b>"}}`, 204, ""},
			{"done", `{"lease":"LEASE","output":{"url": "<a&b>"}}`, 204, ""},
			{"done", `{"lease":"LEASE","output":2}`, 409, "the lease is lost"},
		} {
			body := strings.Replace(tt.body, "LEASE", lease, 1)
			w := f.want(tt.status, request(gpuToken, "gpu/"+tt.verb, body), tt.want)
			if tt.verb == "claim" && len(f.tasksOf(w)) > 0 {
				lease = f.tasksOf(w)[0].Lease
			}
			r := request(gpuToken, "gpu/"+tt.verb, body)
			route, params, err := router.FindRoute(r)
			f.must(err)
			asked := &openapi3filter.RequestValidationInput{
				Request: r, Route: route, PathParams: params,
				Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
			}
			f.must(openapi3filter.ValidateRequest(r.Context(), asked))
			f.must(openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
				RequestValidationInput: asked, Status: w.Code, Header: w.Header(), Body: io.NopCloser(w.Body),
			}))
		}
		f.want(http.StatusOK, request(otherToken, "other/claim", ""), `"steps":{"gpu":{"url":`)
	})
}

func TestWrongRequestIsRefusedAndCostsNoTask(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.accept("job", nil)
		lease := `"lease":"` + f.claim("")[0].Lease + `"`
		for _, tt := range []struct {
			token, route, body string
			status             int
			want               string
		}{
			{"", "gpu/claim", ``, 401, "does not open this step"},
			{otherToken, "gpu/done", `{` + lease + `}`, 401, "does not open this step"},
			{gpuToken, "other/claim", ``, 401, "does not open this step"},
			{gpuToken, "none/claim", ``, 401, "does not open this step"},
			{otherToken, "other/done", `{` + lease + `}`, 409, "the lease is lost"},
			{gpuToken, "gpu/finish", ``, 404, "claim, renew, done and fail"},
			{gpuToken, "gpu/claim?wait=30s", ``, 400, "no query"},
			{gpuToken, "gpu/claim", `{"max":0}`, 400, "1 or more"},
			{gpuToken, "gpu/claim", `{"max":"2"}`, 400, "max"},
			{gpuToken, "gpu/claim", `{"wait":"6m"}`, 400, "5m at most"},
			{gpuToken, "gpu/claim", `{"wait":"soon"}`, 400, "no duration"},
			{gpuToken, "gpu/claim", `{"wait":-1}`, 400, "no duration"},
			{gpuToken, "gpu/claim", `{"worker":"a\nb"}`, 400, "one line"},
			{gpuToken, "gpu/claim", `[]`, 400, "JSON object"},
			{gpuToken, "gpu/done", `{}`, 400, "lease"},
			{gpuToken, "gpu/done", `{"lease":"1"}`, 400, "is no lease"},
			{gpuToken, "gpu/done", `{` + lease + `,"ouptut":1}`, 400, "ouptut"},
			{gpuToken, "gpu/done", `{` + lease + `,"error":"it failed"}`, 400, "unknown field"},
			{gpuToken, "gpu/done", `{` + lease + `} {}`, 400, "nothing after it"},
			{gpuToken, "gpu/done", `{` + lease + `,"output":"` + strings.Repeat("x", 256<<10) + `"}`, 413, "smaller"},
			{gpuToken, "gpu/fail", strings.Repeat(" ", 1<<20+1), 413, "is over"},
			{gpuToken, "gpu/fail", `{` + lease + `,"error":"no\u0000face","permanent":true}`, 204, ""},
		} {
			f.want(tt.status, request(tt.token, tt.route, tt.body), tt.want)
		}
		event, err := ops.New(f.store).Event(f.t.Context(), api.EventRequest{Key: "job"})
		f.must(err)
		if len(event.Attempts) != 1 || event.Runs[0].State != api.Dead || event.Attempts[0].Worker != "192.0.2.1" {
			f.t.Errorf("want one attempt, named for the request's address, and a dead run: %+v", event)
		}
		f.stop()
		f.want(http.StatusServiceUnavailable, request(gpuToken, "gpu/claim", ""), "try again")
	})
}

func TestTaskHoldsAnyBodyByteForByte(t *testing.T) {
	inBubble(t, func(f *fixture) {
		bodies := map[string][]byte{
			"empty":  {},
			"spaced": []byte("{ \"a\": \"<\\u00e9>\" }\r\n"),
			"deep":   []byte(strings.Repeat("[", 9998) + strings.Repeat("]", 9998)),
			"large":  bytes.Repeat([]byte("0123456789"), 20_000),
		}
		random := rand.NewChaCha8([32]byte{})
		for i := range 20 {
			body := make([]byte, random.Uint64()%200)
			_, _ = random.Read(body)
			bodies[fmt.Sprint("random", i)] = body
		}
		for key, body := range bodies {
			f.accept(key, body)
		}
		tasks := f.claim(`{"max":100}`)
		if len(tasks) != len(bodies) {
			f.t.Errorf("got %d tasks of %d", len(tasks), len(bodies))
		}
		for _, task := range tasks {
			if task.Body == nil || !slices.Equal(task.Body, bodies[task.Envelope.Key]) {
				f.t.Errorf("the body of %s came as %.80q", task.Envelope.Key, task.Body)
			}
		}
	})
}

// A brokenAnswer is the connection of a caller who has gone.
type brokenAnswer struct{ *httptest.ResponseRecorder }

func (brokenAnswer) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestClaimWhoseCallerHasGoneIsGivenBack(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.accept("job", nil)
		f.routes.ServeHTTP(brokenAnswer{httptest.NewRecorder()}, request(gpuToken, "gpu/claim", ""))
		f.want(http.StatusOK, request(gpuToken, "gpu/claim", ""), `"attempt":1`)
	})
}
