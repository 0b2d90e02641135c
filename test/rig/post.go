package rig

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/provider/sume"
)

// Client follows no redirects, because webhook senders follow none.
var Client = &http.Client{
	Timeout:       30 * time.Second,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Completed returns the smallest body of a completed job.
func Completed(job string) string {
	return fmt.Sprintf(`{"event":"job.completed","job_id":%q,"status":"OK"}`, job)
}

// Signed returns a delivery of body to url, as Sume would make it.
func Signed(url, secret, body string) (*http.Request, error) {
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return req, sume.Provider{}.Sign(hookonce.Delivery{Header: req.Header, Body: []byte(body)}, secret, time.Now())
}

// Post delivers body to url as Sume would, and returns the status of the answer.
func Post(client *http.Client, url, secret, body string) (status int, err error) {
	req, err := Signed(url, secret, body)
	if err != nil {
		return 0, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, err
}

// Deliver posts a signed body to a path of the server, which must answer 204.
func (s *Server) Deliver(path, body string) {
	s.t.Helper()
	if status, err := Post(Client, s.URL+path, Secret, body); status != http.StatusNoContent {
		s.t.Fatalf("POST %s: got %d, %v; want 204", path, status, err)
	}
}

// WantStatus delivers job_1 to url, signed with secret, and checks the status of the answer.
func WantStatus(t testing.TB, url, secret string, want int) {
	t.Helper()
	if got, err := Post(Client, url, secret, Completed("job_1")); got != want {
		t.Errorf("POST %s signed with %q: got %d, %v; want %d", url, secret, got, err, want)
	}
}
