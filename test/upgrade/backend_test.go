package upgrade

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// A backend serves the files of a studio's jobs, and takes the requests of its steps.
// Until it is mended, it fails the job "retrying" and refuses the job "dead" for good.
type backend struct {
	url      string
	isMended atomic.Bool

	mu        sync.Mutex
	requests  []request
	downloads map[string]int // By job.
}

type request struct {
	envelope
	number         int // Among all requests.
	idempotencyKey string
}

type envelope struct {
	Key, Type string
	Body      struct{ ID string }
	Steps     outputs
	Files     []rig.SavedFile
}

func newBackend(t *testing.T) *backend {
	b := &backend{downloads: map[string]int{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{job}/picture", b.serveFile)
	mux.HandleFunc("POST /", b.take)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *backend) serveFile(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.downloads[r.PathValue("job")]++
	fmt.Fprint(w, rig.Picture, r.PathValue("job"))
}

func (b *backend) take(w http.ResponseWriter, r *http.Request) {
	taken := request{idempotencyKey: r.Header.Get("Idempotency-Key")}
	if err := json.NewDecoder(r.Body).Decode(&taken.envelope); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	taken.number = len(b.requests)
	b.requests = append(b.requests, taken)
	switch {
	case b.isMended.Load():
	case taken.Key == "retrying":
		w.WriteHeader(http.StatusInternalServerError)
	case taken.Key == "dead":
		w.WriteHeader(http.StatusGone)
	}
}

// about returns the requests about one event, in order.
func (b *backend) about(key string) []request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.requests), func(r request) bool { return r.Key != key })
}

func (b *backend) downloadsOf(job string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.downloads[job]
}

// overdueJobs returns the job of each job.overdue event, in order.
func (b *backend) overdueJobs() (ids []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range b.requests {
		if r.Type == "job.overdue" {
			ids = append(ids, r.Body.ID)
		}
	}
	return ids
}
