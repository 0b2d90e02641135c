// Package fakeapi holds fakes, on loopback, of the APIs by which missed webhooks of
// Stripe, GitHub and Replicate are found.
//
// They are strict: a request that the service's documents do not allow is refused, and
// fails the test. Package test/makers has each maker's own client read them too, so
// that they cannot merely agree with Hookonce.
package fakeapi

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Server is what the fakes have in common. It is safe for concurrent use.
type Server struct {
	// URL is the base URL, and Key the only API key that it takes.
	URL, Key string

	t         testing.TB
	routes    *http.ServeMux
	errorBody func(message string) any

	mu       sync.Mutex // Held while a request is answered.
	requests []string
	fault    *Fault
	skew     time.Duration
}

// A Fault is a reply that requests get in place of their answer.
type Fault struct {
	Match   string // What the path and query must contain, if anything.
	Status  int
	Header  http.Header
	Message string // It is sent in the service's form of an error.
}

func start(t testing.TB, key string, errorBody func(message string) any) *Server {
	s := &Server{Key: key, t: t, routes: http.NewServeMux(), errorBody: errorBody}
	s.routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { s.reject(w, r, "there is no such route") })
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.RequestURI)
	w.Header().Set("Date", s.now().UTC().Format(http.TimeFormat))
	switch authorization := r.Header.Get("Authorization"); {
	case authorization != "Bearer "+s.Key:
		// It echoes the key, so that a test can see whether that leaks.
		s.refuse(w, http.StatusUnauthorized, "Invalid credentials: "+authorization)
	case s.fault != nil && strings.Contains(r.RequestURI, s.fault.Match):
		maps.Copy(w.Header(), s.fault.Header)
		s.refuse(w, s.fault.Status, s.fault.Message)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// route answers GET requests for a path that have no parameters but those named.
func (s *Server) route(path string, handler http.HandlerFunc, parameters ...string) {
	s.routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		for name := range r.URL.Query() {
			if !slices.Contains(parameters, name) {
				s.reject(w, r, "there is no parameter "+name)
				return
			}
		}
		handler(w, r)
	})
}

// reject refuses a request that no client should make.
func (s *Server) reject(w http.ResponseWriter, r *http.Request, why string) {
	s.t.Errorf("%s %s: %s", r.Method, r.RequestURI, why)
	s.refuse(w, http.StatusBadRequest, why)
}

func (s *Server) refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, s.errorBody(message))
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body))
}

func encode(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew) }

// SetSkew puts the server's clock ahead of this machine's.
func (s *Server) SetSkew(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skew = d
}

// Break gives requests the fault until it is called again. Nil mends the server.
func (s *Server) Break(f *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// Asked counts the requests whose path and query contain text.
func (s *Server) Asked(text string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	lacksText := func(uri string) bool { return !strings.Contains(uri, text) }
	return len(slices.DeleteFunc(slices.Clone(s.requests), lacksText))
}

// insert adds an entry to a list that is newest first. Of two with one time, the later to be added is the newer.
func insert[T any](list []T, entry T, timeOf func(T) time.Time) []T {
	list = slices.Insert(list, 0, entry)
	slices.SortStableFunc(list, func(a, b T) int { return timeOf(b).Compare(timeOf(a)) })
	return list
}

// pageSize reads a parameter that is from 1 to 100, and reports false if it is not.
func pageSize(r *http.Request, name string, byDefault int) (size int, ok bool) {
	if !r.URL.Query().Has(name) {
		return byDefault, true
	}
	size, err := strconv.Atoi(r.FormValue(name))
	return size, err == nil && size >= 1 && size <= 100
}
