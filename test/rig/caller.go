package rig

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// The tokens of a site that [OnePortSite] made.
const (
	OperatorToken = "the-token-of-the-operator"
	AppToken      = "the-token-of-the-application"
)

// OnePortSite returns a site that serves the console and the API under /hookonce, on the port for webhooks.
func OnePortSite(t testing.TB, configuration string) *Site {
	t.Helper()
	return NewSite(t).OnOnePort(configuration)
}

// OnOnePort makes a new site one of [OnePortSite], and returns it.
func (s *Site) OnOnePort(configuration string) *Site {
	delete(s.Env, "HOOKONCE_ADMIN")
	s.Env["HOOKONCE_ADMIN_TOKEN"] = OperatorToken
	s.Env["APP_TOKEN"] = AppToken
	s.Write("hookonce.yaml", "admin: /hookonce\napp_tokens: [\"${APP_TOKEN}\"]\n"+configuration)
	return s
}

// A Caller sends requests to the paths under Base, with a bearer token if it has one.
type Caller struct {
	T           testing.TB
	Base, Token string
}

// An Answer is a response that has been read to its end.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Try makes a call such as "GET /status". Headers are pairs of a name and a value.
func (c Caller) Try(call, body string, headers ...string) Answer {
	c.T.Helper()
	method, path, _ := strings.Cut(call, " ")
	req, err := http.NewRequestWithContext(c.T.Context(), method, c.Base+path, strings.NewReader(body))
	if err != nil {
		c.T.Error(err)
		return Answer{}
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := Client.Do(req)
	if err != nil {
		c.T.Error(err)
		return Answer{}
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	if err != nil {
		c.T.Error(err)
	}
	return Answer{Status: resp.StatusCode, Header: resp.Header, Body: string(content)}
}

// Want is like Try, and fails the test unless the answer has the given status.
func (c Caller) Want(status int, call, body string, headers ...string) Answer {
	c.T.Helper()
	got := c.Try(call, body, headers...)
	if got.Status != status {
		c.T.Errorf("%s %.200s: got %d, want %d: %.300s", call, body, got.Status, status, got.Body)
	}
	return got
}

// Get fetches a URL. Headers are pairs of a name and a value.
func Get(t testing.TB, url string, headers ...string) (status int, body string) {
	t.Helper()
	got := Caller{T: t}.Try("GET "+url, "", headers...)
	return got.Status, got.Body
}

// StatusOf sends a request with no body, and returns the status of the answer.
func StatusOf(t testing.TB, method, url string) int {
	t.Helper()
	return Caller{T: t}.Try(method+" "+url, "").Status
}
