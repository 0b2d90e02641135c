package console_test

import (
	"context"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/store/sqlite"
)

// A site is the console of a running inbox, whose sources are sume and other.
type site struct {
	t       *testing.T
	store   *hookonce.Store
	ops     ops.Ops
	inbox   *hookonce.Inbox
	console http.Handler
	local   console.Local
	stop    func()
}

func newSite(t *testing.T, flows ...hookonce.Flow) *site {
	opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
	if err != nil {
		t.Fatal(err)
	}
	return newSiteOn(t, opened, flows...)
}

func newSiteOn(t *testing.T, opened *hookonce.Store, flows ...hookonce.Flow) *site {
	s := &site{t: t, store: opened, ops: ops.On(opened)}
	t.Cleanup(func() { _ = opened.Close() })
	s.console = console.New(s.ops, func() console.Local { return s.local })
	s.run(flows...)
	return s
}

// run starts an inbox with the flows, and waits until it has published them.
func (s *site) run(flows ...hookonce.Flow) {
	config := hookonce.Config{Flows: flows, Logger: slog.New(slog.DiscardHandler)}
	for _, name := range []string{"sume", "other"} {
		config.Sources = append(config.Sources, hookonce.Source{Name: name, Provider: sume.Provider{}, Secrets: []string{signingSecret}})
	}
	inbox, err := hookonce.New(s.store, config)
	s.must(err)
	s.inbox = inbox
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = inbox.Run(ctx)
	}()
	s.stop = func() {
		cancel()
		<-stopped
	}
	s.t.Cleanup(s.stop)
	testbed.Eventually(s.t, "the node to announce itself", func() bool {
		published, err := s.ops.Published(ctx)
		return err == nil && published.Live == 1
	})
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func flow(name string, steps ...hookonce.Step) hookonce.Flow {
	return hookonce.Flow{Name: name, Source: "sume", Events: []string{"job.completed"}, Steps: steps}
}

// step returns a step whose output or error depends on the event's key alone.
func step(name string, do func(key string) (any, error)) hookonce.Step {
	action := func(_ context.Context, a *hookonce.Attempt) (any, error) { return do(a.Event.Key) }
	return hookonce.Step{Name: name, Action: hookonce.ActionFunc(action)}
}

func succeed(string) (any, error) { return nil, nil }

func refuse(key string) (any, error) {
	return nil, hookonce.Permanent(fmt.Errorf("there is no order for %s", key))
}

const signingSecret = "console-s3cret"

// completed returns the smallest body of a completed job.
func completed(job string) string {
	return fmt.Sprintf(`{"event":"job.completed","job_id":%q,"status":"OK"}`, job)
}

// deliver posts a body to an address such as "sume?order=17".
func (s *site) deliver(address, body string) {
	s.t.Helper()
	r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/"+address, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	s.must(sume.Provider{}.Sign(hookonce.Delivery{Header: r.Header, Body: []byte(body)}, signingSecret, time.Now()))
	source, _, _ := strings.Cut(address, "?")
	w := httptest.NewRecorder()
	s.inbox.Handler(source).ServeHTTP(w, r)
	if w.Code != http.StatusNoContent {
		s.t.Fatalf("a delivery got %d: %s", w.Code, w.Body)
	}
}

func (s *site) complete(jobs ...string) {
	s.t.Helper()
	for _, job := range jobs {
		s.deliver("sume", completed(job))
	}
}

// await waits until exactly n runs are in a state.
func (s *site) await(n int64, state store.State) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprint(n, " runs to be ", state), func() bool {
		status, err := s.ops.Status(s.t.Context())
		return err == nil && status.Runs[api.State(state)] == n
	})
}

// A page is the console's answer to a request.
type page struct {
	*httptest.ResponseRecorder
	site    *site
	address string
}

func (s *site) request(method, address, form string, headers ...string) page {
	r := httptest.NewRequest(method, "/"+strings.TrimPrefix(address, "./"), strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	p := page{ResponseRecorder: httptest.NewRecorder(), site: s, address: address}
	s.console.ServeHTTP(p.ResponseRecorder, r)
	if p.Code == http.StatusSeeOther {
		return s.request(http.MethodGet, p.Header().Get("Location"), "")
	}
	return p
}

// open gets a page, and follows redirects.
func (s *site) open(address string) page { return s.request(http.MethodGet, address, "") }

var tag = regexp.MustCompile(`<[^>]*>`)

// textOf returns the words of some HTML, with one space between each two.
func textOf(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(markup, ""))), " ")
}

// says checks that the page has each of the texts, in this order.
func (p page) says(texts ...string) page {
	p.site.t.Helper()
	whole := textOf(p.Body.String())
	rest := whole
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			p.site.t.Fatalf("%s (%d) lacks %q, or has it too early:\n%s", p.address, p.Code, text, whole)
		}
		rest = after
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.site.t.Helper()
	whole := textOf(p.Body.String())
	for _, text := range texts {
		if strings.Contains(whole, text) {
			p.site.t.Errorf("%s has %q:\n%s", p.address, text, whole)
		}
	}
	return p
}

var (
	anchor = regexp.MustCompile(`(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>`)
	form   = regexp.MustCompile(`(?s)<form [^>]*action="([^"]*)"[^>]*>(.*?)</form>`)
)

// target returns where the first link or form leads that has the words in its markup.
func (p page) target(control *regexp.Regexp, words string) string {
	p.site.t.Helper()
	for _, match := range control.FindAllStringSubmatch(p.Body.String(), -1) {
		if strings.Contains(strings.Replace(match[0], match[1], "", 1), words) {
			return html.UnescapeString(match[1])
		}
	}
	p.site.t.Fatalf("%s has no control with %q:\n%s", p.address, words, textOf(p.Body.String()))
	return ""
}

func (p page) follow(words string) page {
	p.site.t.Helper()
	return p.site.open(p.target(anchor, words))
}

func (p page) press(words string) page {
	p.site.t.Helper()
	return p.site.request(http.MethodPost, p.target(form, words), "")
}

// until opens a page again and again, as its script would, until it has the text.
func (p page) until(text string) page {
	p.site.t.Helper()
	testbed.Eventually(p.site.t, p.address+" to say "+text, func() bool {
		p = p.site.open(p.address)
		return strings.Contains(textOf(p.Body.String()), text)
	})
	return p
}

func (p page) is(status int) page {
	p.site.t.Helper()
	if p.Code != status {
		p.site.t.Errorf("%s: got %d, want %d", p.address, p.Code, status)
	}
	return p
}
