package admin

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/wire"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/store/sqlite"
)

const (
	token    = "the-token-of-the-tests"
	appToken = "the-token-of-the-application"
	bearer   = "Bearer " + token
	maxWaits = 2
)

var (
	oncall  = login.Operator{Name: "oncall", Token: "the-token-of-the-one-on-call"}
	support = login.Operator{Name: "support", Token: "the-token-of-the-support-desk", ReadOnly: true}
)

// A fixture is the admin routes on a store in which job_1 is dead and has a
// conflict, and job_2 and a/b wait.
type fixture struct {
	t        *testing.T
	store    *store.Store
	ops      ops.Ops
	inbox    *hookonce.Inbox
	handler  *Guard
	isPublic bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
	f.must(err)
	t.Cleanup(func() { f.must(opened.Close()) })
	s := store.Unwrap(opened)
	f.store = s
	f.ops = ops.New(s)
	f.inbox, err = hookonce.New(opened, hookonce.Config{Sources: []hookonce.Source{
		{Name: "sume", Provider: sume.Provider{}, Secrets: []string{"s3cret"}},
		{Name: "shop", Provider: hookonce.App{}},
	}})
	f.must(err)

	flows := routing.Flows{{Name: "deliver", Source: "sume", Events: []string{"*"}, Steps: []string{"files"}}}
	if _, err := nodes.Announce(t.Context(), s, nodes.Node{ID: "node", Sources: []string{"sume"}, Flows: flows}); err != nil {
		t.Fatal(err)
	}
	for _, e := range [][2]string{{"job_1", "job.completed"}, {"job_2", "job.completed"}, {"a/b", "job.completed"}, {"job_1", "job.failed"}} {
		_, err := intake.Accept(t.Context(), s, intake.WithFlows(flows, store.Event{
			Source: "sume", Key: e[0], Type: e[1], Origin: store.Webhook, Labels: map[string]string{"order": e[0]},
			ContentType: "text/html", Body: []byte("<p>" + e[1]),
		}))
		f.must(err)
	}
	f.must(store.DriverOf(s).Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`UPDATE runs SET state = 'dead', due_at = NULL, attempts = 1 WHERE event_id = 1`)
		if err == nil {
			_, err = tx.Exec(`INSERT INTO attempts (event_id, flow, token, step, number, started_at, duration, error) VALUES (1, 'deliver', 1, 'files', 1, ?, 1000, 'refused')`, time.Now().UnixMicro())
		}
		return err
	}))
	f.restart(token)
	return f
}

func (f *fixture) restart(token string) {
	var err error
	f.handler, err = New(f.t.Context(), Config{Ops: f.ops, Operations: f.inbox.Operations(), Token: token, Operators: []login.Operator{oncall, support}, Public: f.isPublic, Metrics: http.NotFoundHandler(), Local: func() console.Local { return console.Local{Askable: []string{"sume"}} }, AppTokens: func() []string { return []string{appToken} }, Waits: make(chan struct{}, maxWaits), URL: "http://127.0.0.1:8081/", Log: slog.New(slog.DiscardHandler)})
	f.must(err)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// request returns a call such as "GET /events", with headers as names and values.
func request(call, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(call, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func (f *fixture) want(status int, call, body string, headers ...string) *httptest.ResponseRecorder {
	f.t.Helper()
	w := httptest.NewRecorder()
	if f.handler.ServeHTTP(w, request(call, body, headers...)); w.Code != status {
		f.t.Errorf("%s %s with %q: got %d, want %d: %.300s", call, body, headers, w.Code, status, w.Body)
	}
	return w
}

func (f *fixture) runs(state store.State) int64 {
	s, err := f.ops.Status(f.t.Context())
	f.must(err)
	return s.Runs[api.State(state)]
}

// callOf returns a call of a route, such as "GET /api/v1/events".
func callOf(route Route) string { return strings.Replace(route.Pattern, " ", " "+wire.Prefix, 1) }

// link asks for a login link with a token, and returns its query, which is also the form that spends it.
func (f *fixture) link(token string) string {
	f.t.Helper()
	var link api.LoginLink
	f.must(json.Unmarshal(f.want(http.StatusOK, "POST /api/v1/login-links", "", "Authorization", "Bearer "+token).Body.Bytes(), &link))
	_, query, _ := strings.Cut(link.URL, "?")
	return query
}
