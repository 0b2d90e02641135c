package hookonce_test

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/provider/token"
	"github.com/hookonce/hookonce/store/sqlite"
)

func TestProgramServesStatusURLs(t *testing.T) {
	t.Parallel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
	check(err)
	source := hookonce.Source{
		Name: "jobs", Provider: token.Provider{}, Secrets: []string{"secret"}, Key: []string{"body:id"},
		URL: server.URL + "/jobs?token=secret", StatusURL: server.URL + "/status",
	}
	inbox, err := hookonce.New(db, hookonce.Config{Sources: []hookonce.Source{source}})
	check(err)
	mux.Handle("/jobs", inbox.Handler("jobs"))
	mux.Handle("/status/", inbox.StatusHandler())

	order, err := inbox.Operations().Expect(t.Context(), api.ExpectRequest{ID: "order-17", OwnID: true})
	check(err)
	request, err := http.NewRequest(http.MethodGet, order.StatusURL, nil)
	check(err)
	request.Header.Set("Accept", "text/event-stream")
	stream, err := http.DefaultClient.Do(request)
	check(err)
	defer stream.Body.Close()
	delivered, err := http.Post(order.WebhookURL, "application/json", strings.NewReader(`{"id": "job_1"}`))
	check(err)
	check(delivered.Body.Close())
	for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), `"status":"done"`); {
		if !lines.Scan() {
			t.Fatal("the stream has ended before the job was done")
		}
	}

	// With the store closed, only a URL that needs no read can be refused.
	signer, err := expectations.LoadSigner(t.Context(), store.Unwrap(db))
	check(err)
	check(db.Close())
	expired := server.URL + "/status/" + signer.StatusToken("id", time.Now().Add(-time.Second))
	for url, want := range map[string]int{order.StatusURL: 503, order.StatusURL + "x": 403, expired: 403} {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, url, nil))
		if w.Code != want {
			t.Errorf("%s gives %d, want %d", url, w.Code, want)
		}
	}
}
