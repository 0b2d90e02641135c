// Package operations holds the one suite that both implementations of api.Operations pass.
package operations

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/admin"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/internal/wire"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
	"github.com/hookonce/hookonce/test/rig"
)

const consoleURL = "https://console.invalid/"

// A site is a running inbox with the sources shop and blog. Its flow deliver takes the
// events order.paid of shop, and its one step fails for good if the key starts with "bad".
// It saves a file if the key starts with "file".
type site struct {
	api.Operations
	t   *testing.T
	ctx context.Context
	// another starts a site with a new store, and the same implementation.
	another func() *site
	inbox   *hookonce.Inbox
}

// An implementation returns the operations of an inbox.
type implementation func(*testing.T, *hookonce.Store, *hookonce.Inbox) api.Operations

func onTheStore(t *testing.T, store *hookonce.Store, inbox *hookonce.Inbox) api.Operations {
	routesOf(t, store, inbox) // A login link needs a console.
	return inbox.Operations()
}

// A database opens a new store.
type database func(*testing.T) *hookonce.Store

var databases = map[string]database{
	"SQLite": func(t *testing.T) *hookonce.Store {
		return must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db")))
	},
	"PostgreSQL": func(t *testing.T) *hookonce.Store {
		return must(postgres.Open(t.Context(), testbed.SharedPostgres(t).Database(t)))
	},
}

func newSite(t *testing.T, open database, connect implementation) *site {
	store := open(t)
	saver := must(save.NewSaver(save.Config{To: t.TempDir()}))
	mail := hookonce.ActionFunc(func(ctx context.Context, a *hookonce.Attempt) (any, error) {
		if strings.HasPrefix(a.Event.Key, "file") {
			return "saved", saver.SaveFile(ctx, a, "note.txt", strings.NewReader("a saved file"), -1)
		}
		if strings.HasPrefix(a.Event.Key, "bad") {
			return nil, hookonce.Permanent(errors.New("no such customer"))
		}
		return map[string]string{"link": "https://example.com/?a=1&b=2"}, nil
	})
	inbox := must(hookonce.New(store, hookonce.Config{
		Sources: []hookonce.Source{{Name: "shop", Provider: hookonce.App{}}, {Name: "blog", Provider: hookonce.App{}}},
		Flows:   []hookonce.Flow{{Name: "deliver", Source: "shop", Events: []string{"order.paid"}, Steps: []hookonce.Step{{Name: "mail", Action: mail}}}},
		Logger:  slog.New(slog.DiscardHandler),
	}))
	var running sync.WaitGroup
	running.Go(func() { _ = inbox.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		check(store.Close())
	})
	s := &site{Operations: connect(t, store, inbox), t: t, ctx: t.Context(), another: func() *site { return newSite(t, open, connect) }, inbox: inbox}
	testbed.Eventually(t, "the node to announce itself", func() bool { return len(must(s.Cluster(s.ctx)).Nodes) == 1 })
	return s
}

// A contract is docs/openapi.yaml, and the operations that have been seen to follow it.
type contract struct {
	router routers.Router
	seen   sync.Map
}

// lastLine decodes an answer in lines by the one that ends it.
func lastLine(body io.Reader, _ http.Header, _ *openapi3.SchemaRef, _ openapi3filter.EncodingFn) (line any, err error) {
	for lines := json.NewDecoder(body); err == nil && lines.More(); {
		line = nil
		err = lines.Decode(&line)
	}
	return line, err
}

func loadContract() *contract {
	openapi3filter.RegisterBodyDecoder(wire.Lines, lastLine)
	doc := must(openapi3.NewLoader().LoadFromFile(rig.RepoPath("docs/openapi.yaml")))
	for _, schema := range doc.Components.Schemas {
		if len(schema.Value.Properties) > 0 { // A field that the file does not describe is an error here.
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return &contract{router: must(legacy.NewRouter(doc))} // This validates the file.
}

// routesOf returns routes whose token is a generated one.
func routesOf(t *testing.T, store *hookonce.Store, inbox *hookonce.Inbox) http.Handler {
	return must(admin.New(t.Context(), admin.Config{
		Operations: inbox.Operations(), Ops: ops.On(store), URL: consoleURL, Waits: make(chan struct{}, 10), Log: slog.New(slog.DiscardHandler),
	}))
}

// overHTTP returns a client of the real routes, whose every exchange is checked against the contract.
func (c *contract) overHTTP(t *testing.T, store *hookonce.Store, inbox *hookonce.Inbox) api.Operations {
	routes := routesOf(t, store, inbox)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		answer := httptest.NewRecorder()
		routes.ServeHTTP(answer, r)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if err := c.validate(r, answer); err != nil {
			t.Errorf("%s %s differs from the OpenAPI file: %v", r.Method, r.URL, err)
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	t.Cleanup(server.Close)
	return &api.Client{URL: server.URL + "/", Token: must(ops.On(store).GeneratedToken(t.Context())).Token}
}

func (c *contract) validate(r *http.Request, answer *httptest.ResponseRecorder) error {
	r.URL.Path, r.URL.RawPath = r.URL.EscapedPath(), "" // The router would split a key at its slash.
	route, params, err := c.router.FindRoute(r)
	if err != nil {
		return err
	}
	request := &openapi3filter.RequestValidationInput{
		Request: r, Route: route, PathParams: params,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	failedInLines := answer.Header().Get("Content-Type") == wire.Lines && strings.Contains(answer.Body.String(), `"done":true,"error"`)
	if answer.Code/100 == 2 && !failedInLines {
		c.seen.Store(strings.ToLower(route.Operation.OperationID), true)
		err = openapi3filter.ValidateRequest(r.Context(), request)
	}
	return errors.Join(err, openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: answer.Code, Header: answer.Header(), Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())),
	}))
}

// pay publishes an order for each key, and waits until its run has ended.
func (s *site) pay(keys ...string) {
	for _, key := range keys {
		must(s.Publish(s.ctx, api.PublishRequest{Source: "shop", Key: key, Type: "order.paid", Labels: map[string]string{"order": key}}))
		if s.await(key).Runs[0].State == api.Dead {
			s.alertAbout(key)
		}
	}
}

// alertAbout waits for the job.stuck event of an order whose run has died, and returns its key.
func (s *site) alertAbout(order string) (key string) {
	stuck := api.Filter{Type: "job.stuck", Match: map[string]string{"key": order}}
	rig.Eventually(s.t, "the job.stuck event of "+order, func() bool {
		key = strings.Join(s.keys(stuck), "")
		return key != ""
	})
	return key
}

func (s *site) await(key string) *api.EventDetail {
	return must(s.Event(s.ctx, api.EventRequest{Source: "shop", Key: key, Wait: api.MaxWait}))
}

// post publishes an event that starts no flow.
func (s *site) post(key, body string) {
	must(s.Publish(s.ctx, api.PublishRequest{Source: "blog", Key: key, Type: "post", Body: []byte(body)}))
}

func (s *site) keys(f api.Filter) []string {
	keys := []string{}
	for e, err := range api.AllEvents(s.ctx, s, f) {
		keys = append(keys, must(e, err).Key)
	}
	return keys
}

func (s *site) equal(what string, got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// refuses checks that err is an api.Error with a code.
func (s *site) refuses(what string, code api.Code, err error) {
	s.t.Helper()
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != code || !errors.Is(err, code) {
		s.t.Errorf("%s: got %v with the code %q, want %q", what, err, api.CodeOf(err), code)
	}
}

func byKeys(keys ...string) api.Filter { return api.Filter{Keys: slices.Clone(keys)} }

func errOf[T any](_ T, err error) error { return err }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
