// Package sumetest is a Sume for tests and demonstrations. It sends signed
// webhooks and repeats them, answers the jobs API, and serves artifacts, all on
// loopback. Jobs are submitted over HTTP or by a method call, and it has a switch
// for each fault that a receiver must survive.
//
// It is modelled on Sume's published SDKs, not on the live service, and refuses
// what they say Sume refuses. The one exception is that a webhook may go to loopback.
package sumetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// Config holds the settings of a [Server]. Any field may be zero.
type Config struct {
	// Addr is where the jobs API listens. The default is a free port on loopback.
	Addr string
	// Other, if set, answers the requests to Addr that are not under /v1/.
	Other http.Handler
	// Secret signs webhooks, and APIKey opens the jobs API. The defaults are random.
	Secret, APIKey string
	// FirstRetry is the wait after a webhook's first failure. Later waits keep
	// Sume's proportions. The default is 30 ms, a thousandth of Sume's.
	FirstRetry time.Duration
	// RateLimit is how many API requests a minute are answered. The default is 4,800.
	RateLimit int
}

// A Server is one workspace. It is safe for concurrent use.
type Server struct {
	// URL is the base URL of the jobs API. Artifacts are on another port.
	URL string
	// Secret and APIKey are those in use.
	Secret, APIKey string

	config     Config
	mediaURL   string
	api, media *http.Server
	client     *http.Client
	ctx        context.Context // Ends at Close.
	cancel     context.CancelFunc
	running    sync.WaitGroup

	mu       sync.Mutex
	list     []*job // Oldest first.
	jobs     map[string]*job
	cursors  map[string]*job
	files    map[string]File // By path.
	quirks   Quirks
	faults   []*Fault
	requests []string

	planner     func(Submission) Plan
	submissions map[string]earlierSubmission // By idempotency key.

	windowEnd      time.Time // When the rate limit's current minute ends.
	windowRequests int       // How many requests have come in that minute.
}

// NewServer starts a server with no jobs. The caller must close it.
func NewServer(c Config) (*Server, error) {
	api, err := net.Listen("tcp", cmp.Or(c.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	media, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, api.Close())
	}
	c.FirstRetry = cmp.Or(c.FirstRetry, 30*time.Millisecond)
	c.RateLimit = cmp.Or(c.RateLimit, 4800)
	s := &Server{
		URL:      "http://" + api.Addr().String(),
		Secret:   cmp.Or(c.Secret, "whsec_"+rand.Text()),
		APIKey:   cmp.Or(c.APIKey, "sume_test_"+rand.Text()),
		config:   c,
		mediaURL: "http://" + media.Addr().String(),
		client: &http.Client{
			Timeout:       10 * time.Second,
			Transport:     &http.Transport{},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		jobs:    map[string]*job{},
		cursors: map[string]*job{},
		files:   map[string]File{},

		submissions: map[string]earlierSubmission{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.api = s.serve(api, s.serveAPI)
	s.media = s.serve(media, s.serveMedia)
	return s, nil
}

func (s *Server) serve(l net.Listener, handler http.HandlerFunc) *http.Server {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	s.running.Go(func() { _ = server.Serve(l) })
	return server
}

// Close stops the server, and the webhooks that it is still repeating.
func (s *Server) Close() error {
	s.mu.Lock() // So that End starts no delivery once the wait below has begun.
	s.cancel()
	s.mu.Unlock()
	err := errors.Join(s.api.Close(), s.media.Close())
	s.running.Wait()
	s.client.CloseIdleConnections()
	return err
}

// now reads the server's clock. The caller holds s.mu.
func (s *Server) now() time.Time { return time.Now().Add(s.quirks.Skew) }
