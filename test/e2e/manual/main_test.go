// Package manual runs the configurations, commands and programs of the manual's first page and of its recipes.
package manual

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// block returns the first block of code in a language that follows a heading of a page.
func block(t *testing.T, page, heading, language string) string {
	t.Helper()
	_, section, _ := strings.Cut(rig.RepoFile(t, page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	match := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(section)
	if match == nil {
		t.Fatalf("%s has no %s under %q", page, language, heading)
	}
	return match[1]
}

// onLoopback makes replacements, given as pairs, and fails if an address on the Internet remains.
func onLoopback(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	text = strings.NewReplacer(pairs...).Replace(text)
	if strings.Count(text, "http://")+strings.Count(text, "https://") != strings.Count(text, "http://127.0.0.1:") {
		t.Fatalf("this has an address that is not the test's:\n%s", text)
	}
	return text
}

// A service stands in for Resend, Slack or Stripe. It accepts every request and records it.
type service struct {
	URL      string
	mu       sync.Mutex
	requests []request
}

type request struct {
	path, body string
	header     http.Header
}

func startService(t *testing.T) *service {
	s := &service{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, request{r.URL.Path, string(body), r.Header})
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// await returns the first request to a path, once there is one.
func (s *service) await(t *testing.T, path string) (found request) {
	t.Helper()
	rig.Eventually(t, "a request to "+path, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, r := range s.requests {
			if r.path == path {
				found = r
				return true
			}
		}
		return false
	})
	return found
}

// A message has the fields of Resend's emails. Slack's have only the text.
type message struct{ From, To, Subject, Text string }

func (r request) message(t *testing.T) (m message) {
	t.Helper()
	rig.Contains(t, r.header.Get("Content-Type"), "application/json")
	if err := json.Unmarshal([]byte(r.body), &m); err != nil {
		t.Fatalf("%v: %s", err, r.body)
	}
	return m
}

func (r request) wantCredentials(t *testing.T, key string) {
	t.Helper()
	if r.header.Get("Authorization") != "Bearer "+key || r.header.Get("Idempotency-Key") == "" {
		t.Errorf("the request has the headers %v", r.header)
	}
}
