// Package providers_test holds every provider to one suite, and to the vectors
// that its makers have published.
package providers_test

import (
	"bytes"
	"cmp"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/sender"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/provider/fal"
	"github.com/hookonce/hookonce/store/sqlite"
)

// Every provider takes these as secrets.
const (
	secret      = "whsec_Zmlyc3Qtc2VjcmV0"
	otherSecret = "whsec_b3RoZXItc2VjcmV0"
)

// An inbox has one source, whose flow takes every event.
type inbox struct {
	*hookonce.Inbox
	t       *testing.T
	signers map[string]sender.Signer // By secret.
	ops     ops.Ops
	log     bytes.Buffer
}

func newInbox(t *testing.T, source hookonce.Source, match map[string]string) *inbox {
	t.Helper()
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	in := &inbox{t: t, ops: ops.New(store.Unwrap(s))}
	source.Name, source.Secrets = "source", []string{secret}
	in.signers = map[string]sender.Signer{secret: source.Provider.(sender.Signer)}
	if _, ok := source.Provider.(hookonce.PublicKeyProvider); ok {
		source.Secrets = nil
	}
	if source.Provider == falWithOwnKey {
		// fal has keys in place of secrets: the source's own, and another.
		own := newFal(t)
		source.Provider = own
		in.signers = map[string]sender.Signer{secret: own, otherSecret: newFal(t)}
	}
	in.Inbox, err = hookonce.New(s, hookonce.Config{
		Logger:  slog.New(slog.NewTextHandler(&in.log, nil)),
		Sources: []hookonce.Source{source},
		Flows: []hookonce.Flow{{
			Name: "all", Source: "source", Events: []string{"*"}, Match: match,
			Steps: []hookonce.Step{{Name: "never", Action: hookonce.ActionFunc(nil)}},
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// falWithOwnKey stands in a source for a provider that newInbox makes, with a key to sign with.
var falWithOwnKey = new(fal.Provider)

// newFal returns a provider whose one key is in a file.
func newFal(t *testing.T) *fal.Provider {
	p := must(fal.New(fal.Config{UserID: "user_1", JWKSURL: "file:" + filepath.Join(t.TempDir(), "key.json")}))
	if err := p.Sign(delivery(""), "", time.Now()); err != nil { // This makes the file.
		t.Fatal(err)
	}
	return p
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// signed returns a signed copy of d.
func (in *inbox) signed(d hookonce.Delivery, with string, at time.Time) hookonce.Delivery {
	in.t.Helper()
	d.Header = d.Header.Clone()
	d.URL = new(*cmp.Or(d.URL, &url.URL{Path: "/"}))
	if err := cmp.Or(in.signers[with], in.signers[secret]).Sign(d, with, at); err != nil {
		in.t.Fatal(err)
	}
	return d
}

// post delivers d, which must be answered with status, and returns the answer's body.
func (in *inbox) post(d hookonce.Delivery, status int) string {
	in.t.Helper()
	r, w := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(d.Body)), httptest.NewRecorder()
	r.Header, r.URL = d.Header, cmp.Or(d.URL, r.URL)
	if in.Handler("source").ServeHTTP(w, r); w.Code != status {
		in.t.Errorf("%q: got %d, want %d; the log says %s", d.Header, w.Code, status, &in.log)
	}
	return w.Body.String()
}

// deliver signs d rightly, and posts it.
func (in *inbox) deliver(d hookonce.Delivery) string {
	in.t.Helper()
	return in.post(in.signed(d, secret, time.Now()), http.StatusOK)
}

// events returns what is stored, newest first, which must be n events.
func (in *inbox) events(n int) []api.Event {
	in.t.Helper()
	page, err := in.ops.Events(in.t.Context(), api.ListRequest{})
	if err != nil || len(page.Events) != n {
		in.t.Fatalf("got %+v, %v; want %d events", page.Events, err, n)
	}
	return page.Events
}

func delivery(body string, headers ...string) hookonce.Delivery {
	d := hookonce.Delivery{Header: http.Header{}, Body: []byte(body)}
	for i := 0; i < len(headers); i += 2 {
		d.Header.Add(headers[i], headers[i+1])
	}
	return d
}
