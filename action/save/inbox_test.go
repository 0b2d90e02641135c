package save_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/store/sqlite"
)

// A host is a running inbox whose one flow saves files, and then does any other steps.
type host struct {
	t     *testing.T
	inbox *hookonce.Inbox
	links *save.LinkServer
}

func newStore(t *testing.T) *hookonce.Store {
	t.Helper()
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withLinks gives the files links for an hour, unless c says otherwise.
func withLinks(t *testing.T, c save.Config) save.Config {
	t.Helper()
	var err error
	c.LinkServer, err = save.NewLinkServer("https://hooks.example.com/files/")
	must(t, err)
	if c.Link == 0 {
		c.Link = time.Hour
	}
	return c
}

func newHost(t *testing.T, store *hookonce.Store, c save.Config, later ...hookonce.Step) *host {
	t.Helper()
	action, err := save.New(c)
	must(t, err)
	step := hookonce.Step{Name: "save", Action: action, Retry: hookonce.Retry{First: 10 * time.Millisecond}}
	h := runSteps(t, store, append([]hookonce.Step{step}, later...)...)
	h.links = c.LinkServer
	return h
}

func runSteps(t *testing.T, store *hookonce.Store, steps ...hookonce.Step) *host {
	t.Helper()
	inbox, err := hookonce.New(store, hookonce.Config{
		Sources: []hookonce.Source{{Name: "sume", Provider: hookonce.App{}}, {Name: "replicate", Provider: hookonce.App{}}},
		Flows:   []hookonce.Flow{{Name: "f", Sources: []string{"sume", "replicate"}, Events: []string{"*"}, Steps: steps}},
		Logger:  slog.New(slog.DiscardHandler),
	})
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- inbox.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		must(t, <-stopped)
	})
	return &host{t: t, inbox: inbox}
}

func (h *host) publish(a *hookonce.Attempt) {
	h.t.Helper()
	a.Event.Type = "ready"
	_, err := h.inbox.Publish(h.t.Context(), a.Event)
	must(h.t, err)
}

func (h *host) await(a *hookonce.Attempt) hookonce.Result {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), time.Minute)
	defer cancel()
	result, err := h.inbox.Wait(ctx, a.Event.Source, a.Event.Key)
	if err != nil {
		h.t.Fatalf("%v: %+v", err, result.Runs["f"])
	}
	return result
}

// files waits for the event's run to be done, and returns the output of save.
func (h *host) files(a *hookonce.Attempt) []save.File {
	h.t.Helper()
	run := h.await(a).Runs["f"]
	if run.State != "done" {
		h.t.Fatalf("the run is %s: %s", run.State, run.Error)
	}
	var output save.Output
	must(h.t, json.Unmarshal(run.Outputs["save"], &output))
	return output.Files
}

func (h *host) save(a *hookonce.Attempt) []save.File {
	h.t.Helper()
	h.publish(a)
	return h.files(a)
}

func (h *host) open(method, link string, header ...string) *httptest.ResponseRecorder {
	req, answer := httptest.NewRequest(method, link, nil), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	http.StripPrefix("/files", h.links).ServeHTTP(answer, req)
	return answer
}

// fetch opens a link, and follows a redirect to a bucket.
func (h *host) fetch(link string) (status int, body []byte) {
	h.t.Helper()
	answer := h.open("GET", link)
	if answer.Code != http.StatusFound {
		return answer.Code, answer.Body.Bytes()
	}
	return get(h.t, answer.Header().Get("Location"))
}
