package hookonce_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/store/sqlite"
)

const (
	signingSecret = "s3cret-of-the-tests"
	completedJob  = `{"event":"job.completed","job_id":"job_1","status":"OK"}`

	timestampHeader = "X-Sume-Webhook-Timestamp"
	signatureHeader = "X-Sume-Webhook-Signature"

	// giveUpAfter bounds a wait that ends at once unless something is broken.
	giveUpAfter = time.Minute
)

// A receiver is an inbox on an SQLite file behind a loopback server. Each source
// is served at /<name>, and has a flow that reports to attempts.
type receiver struct {
	t        *testing.T
	path     string
	db       *hookedDB
	inbox    *hookonce.Inbox
	server   *httptest.Server
	log      *logText
	ops      ops.Ops
	attempts chan *hookonce.Attempt
}

func sumeSource(name string) hookonce.Source {
	return hookonce.Source{Name: name, Provider: sume.Provider{}, Secrets: []string{signingSecret}}
}

// newReceiver serves the given sources, or else one named "sume".
func newReceiver(t *testing.T, sources ...hookonce.Source) *receiver {
	t.Helper()
	if len(sources) == 0 {
		sources = append(sources, sumeSource("sume"))
	}
	r := &receiver{t: t, path: filepath.Join(t.TempDir(), "hookonce.db"), log: new(logText), attempts: make(chan *hookonce.Attempt, 100)}
	file, err := sqlite.Open(t.Context(), r.path)
	r.must(err)
	r.db = &hookedDB{DB: store.DriverOf(store.Unwrap(file))}
	hooked := store.New(r.db)
	r.ops = ops.New(hooked)
	t.Cleanup(func() {
		r.must(hooked.Close())
		r.must(file.Close())
	})

	config := hookonce.Config{Sources: sources, Logger: slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	report := hookonce.ActionFunc(func(_ context.Context, a *hookonce.Attempt) (any, error) {
		r.attempts <- a
		return nil, nil
	})
	for _, s := range sources {
		config.Flows = append(config.Flows, hookonce.Flow{
			Name: s.Name + "-flow", Source: s.Name, Events: []string{"*"},
			Steps: []hookonce.Step{{Name: "report", Action: report}},
		})
	}
	r.inbox, err = hookonce.New(store.Wrap(hooked), config)
	r.must(err)

	mux := http.NewServeMux()
	for _, s := range sources {
		mux.Handle("/"+s.Name, r.inbox.Handler(s.Name))
	}
	r.server = httptest.NewServer(mux)
	r.server.Client().Timeout = giveUpAfter
	t.Cleanup(r.server.Close)
	return r
}

func (r *receiver) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// run works on runs until the test ends.
func (r *receiver) run() {
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := r.inbox.Run(r.t.Context()); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(wg.Wait)
}

// delivery returns a request to target as Sume would send it now.
func (r *receiver) delivery(target, body string) *http.Request {
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.server.URL+target, strings.NewReader(body))
	r.must(err)
	req.Header.Set("Content-Type", "application/json")
	signAs(req, body, signingSecret, time.Now())
	return req
}

func signAs(req *http.Request, body, secret string, at time.Time) {
	_ = sume.Provider{}.Sign(hookonce.Delivery{Header: req.Header, Body: []byte(body)}, secret, at) // It never fails.
}

// An answer is a response, read to its end.
type answer struct {
	status int
	header http.Header
	body   string
}

func answerOf(resp *http.Response, err error) answer {
	if err != nil {
		return answer{body: err.Error()}
	}
	defer resp.Body.Close()
	var body bytes.Buffer
	if _, err := body.ReadFrom(resp.Body); err != nil {
		return answer{body: err.Error()}
	}
	return answer{resp.StatusCode, resp.Header, body.String()}
}

// send may be called from any goroutine.
func (r *receiver) send(req *http.Request, want int) answer {
	r.t.Helper()
	got := answerOf(r.server.Client().Do(req))
	if got.status != want {
		r.t.Errorf("the answer is %d %q, want %d; the log:\n%s", got.status, got.body, want, r.log)
	}
	return got
}

func (r *receiver) post(body string, want int) answer {
	r.t.Helper()
	return r.send(r.delivery("/sume", body), want)
}

// begin sends the head of req and one more header line, and leaves the body to the caller.
func (r *receiver) begin(req *http.Request, framing string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.server.Listener.Addr().String())
	r.must(err)
	r.t.Cleanup(func() { _ = conn.Close() })
	r.must(conn.SetDeadline(time.Now().Add(giveUpAfter)))
	var head bytes.Buffer
	r.must(req.Header.Write(&head))
	_, err = fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: %s\r\n%s%s\r\n\r\n", req.Method, req.URL.RequestURI(), req.Host, &head, framing)
	r.must(err)
	return conn
}

func answerOn(conn net.Conn) answer {
	return answerOf(http.ReadResponse(bufio.NewReader(conn), nil))
}

// events returns the stored events, newest first, and checks their number.
func (r *receiver) events(want int) []api.Event {
	r.t.Helper()
	page, err := r.ops.Events(r.t.Context(), api.ListRequest{})
	r.must(err)
	if len(page.Events) != want {
		r.t.Fatalf("the store has %d events, want %d: %+v", len(page.Events), want, page.Events)
	}
	return page.Events
}

func (r *receiver) wantLogged(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.log.String(), part) {
			r.t.Errorf("the log lacks %q:\n%s", part, r.log)
		}
	}
}

func nextFrom[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(giveUpAfter):
		t.Fatalf("nothing came within %v", giveUpAfter)
		panic("unreachable")
	}
}

// A hookedDB lets a test hold up or fail a transaction just before its commit.
type hookedDB struct {
	store.DB
	mu   sync.Mutex
	hook func() error
}

func (db *hookedDB) beforeCommit(hook func() error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.hook = hook
}

func (db *hookedDB) Write(ctx context.Context, fn func(store.Tx) error) error {
	db.mu.Lock()
	hook := db.hook
	db.mu.Unlock()
	return db.DB.Write(ctx, func(tx store.Tx) error {
		if err := fn(tx); err != nil || hook == nil {
			return err
		}
		return hook()
	})
}

// A logText collects a log.
type logText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// A variant is Sume's provider with another profile, and a look at each verified delivery.
type variant struct {
	sume.Provider
	profile  hookonce.Profile
	identify func(hookonce.Delivery, *hookonce.Identity)
}

func (v variant) source() hookonce.Source {
	s := sumeSource("sume")
	s.Provider = v
	return s
}

func (v variant) Profile() hookonce.Profile { return v.profile }

func (v variant) Identify(d hookonce.Delivery) hookonce.Identity {
	id := v.Provider.Identify(d)
	if v.identify != nil {
		v.identify(d, &id)
	}
	return id
}
