package orders

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// shopFlows saves a job's files, and then holds its run until the site has the file "go".
// The step dies if the site has the file "broken". Alerts and failed jobs are noted in files.
const shopFlows = `
flows:
  deliver:
    source: sume
    events: [job.completed]
    steps:
      - {name: files, save: {to: ./media, link: 7d, allow_private: true}}
      - {name: order, context: {within: 1h}}
      - name: tell
        retry: {first: 10ms, for: 1ms}
        exec: {command: 'test ! -e broken && until test -e go; do sleep 0.02; done && cat >> told', input: envelope}
  failed:
    source: sume
    events: [job.failed]
    steps:
      - {name: order, context: {within: 1h}}
      - {name: note, exec: {command: 'cat >> failed', input: envelope}}
  alerts:
    source: hookonce
    events: [job.overdue, job.stuck]
    steps:
      - {name: note, exec: {command: 'cat >> alerts', input: envelope}}
`

// A shop is an application that keeps no orders, with its server and a fake Sume.
type shop struct {
	rig.Caller
	t      *testing.T
	site   *rig.Site
	server *rig.Server
	fake   *sumetest.Server
}

// onBothStores runs a test with a shop on SQLite, and with one on PostgreSQL.
func onBothStores(t *testing.T, test func(*testing.T, *shop)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(t, openShop(t, "hookonce.db"))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(t, openShop(t, testbed.SharedPostgres(t).Database(t)))
	})
}

func openShop(t *testing.T, db string) *shop {
	fake := rig.FakeSume(t)
	site := rig.OnePortSite(t, fmt.Sprintf(`
url: %s
sources:
  sume:
    provider: sume
    reconcile: {api_key: %s, base_url: %s, idempotency_key_prefix: prod-, every: 1h}
`, rig.LinkBase, fake.APIKey, fake.URL)+shopFlows)
	site.Env["HOOKONCE_DB"] = db
	site.Hurry()
	s := &shop{t: t, site: site, fake: fake}
	s.serve()
	return s
}

func (s *shop) serve() {
	s.server = s.site.Serve()
	s.Caller = appOf(s.t, s.server)
}

// An order is the answer about an expectation.
type order struct {
	WebhookURL     string   `json:"webhook_url"`
	IdempotencyKey string   `json:"idempotency_key"`
	StatusURL      string   `json:"status_url"`
	Progress       progress `json:"progress"`
}

type progress struct {
	Status string          `json:"status"`
	Final  bool            `json:"final"`
	Try    int             `json:"try"`
	Step   string          `json:"step"`
	Key    string          `json:"key"`
	Error  string          `json:"error"`
	Files  []rig.SavedFile `json:"files"`
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// expect makes an order whose context and label name its customer.
func (s *shop) expect(id, customer, within string) order {
	s.t.Helper()
	const request = `{"own_id": true, "context": {"email": %q}, "labels": {"customer": %[1]q}, "within": %q}`
	body := fmt.Sprintf(request, customer, within)
	return decode[order](s.t, s.Want(http.StatusCreated, "PUT /expectations/sume/"+id, body).Body)
}

func (s *shop) again(id string, after order) order {
	s.t.Helper()
	body := fmt.Sprintf(`{"after": %q}`, after.IdempotencyKey)
	return decode[order](s.t, s.Want(http.StatusOK, "POST /expectations/sume/"+id+"/again", body).Body)
}

func (s *shop) read(id string) order {
	s.t.Helper()
	return decode[order](s.t, s.Want(http.StatusOK, "GET /expectations/sume/"+id, "").Body)
}

// await returns an order's progress once that is final.
func (s *shop) await(id string) progress {
	s.t.Helper()
	p := decode[order](s.t, s.Want(http.StatusOK, "GET /expectations/sume/"+id+"?wait=25s", "").Body).Progress
	if !p.Final {
		s.t.Fatalf("%s is still %+v", id, p)
	}
	return p
}

// local returns a public URL as the test reaches it.
func (s *shop) local(url string) string { return strings.Replace(url, rig.LinkBase, s.server.URL, 1) }

// submit submits a job for an order, and ends it.
func (s *shop) submit(job string, o order, ending sumetest.Ending) {
	s.t.Helper()
	_, err := s.fake.Submit(sumetest.Job{ID: job, WebhookURL: s.local(o.WebhookURL), IdempotencyKey: o.IdempotencyKey})
	if err == nil {
		err = s.fake.End(job, ending)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// noted waits until a file of the site has n lines, and returns them.
func (s *shop) noted(file string, n int) []string {
	s.t.Helper()
	rig.Eventually(s.t, fmt.Sprint(n, " lines in ", file), func() bool { return strings.Count(s.site.Read(file), "\n") >= n })
	return rig.Lines(s.site.Read(file))
}

// A page follows a status URL, as a browser's EventSource does.
type page struct {
	t     *testing.T
	lines chan string // It is closed when the stream has ended.
	err   error       // Why it has ended, unless that was cleanly.
}

func watch(t *testing.T, url string) *page {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Header.Set("Accept", "text/event-stream")
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The goroutine below closes it.
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("the stream gave %+v, %v", response, err)
	}
	p := &page{t: t, lines: make(chan string, 1000)}
	go func() {
		defer response.Body.Close()
		defer close(p.lines)
		scanner := bufio.NewScanner(response.Body)
		for scanner.Scan() {
			p.lines <- scanner.Text()
		}
		p.err = scanner.Err()
	}()
	return p
}

// next returns the next line, or reports false at the end of the stream.
func (p *page) next() (line string, ok bool) {
	p.t.Helper()
	select {
	case line, ok = <-p.lines:
	case <-time.After(testbed.Patience):
		p.t.Fatal("the stream is silent")
	}
	return line, ok
}

// until returns the first message that has each of the words.
func (p *page) until(words ...string) string {
	p.t.Helper()
	for deadline := time.Now().Add(testbed.Patience); time.Now().Before(deadline); {
		line, ok := p.next()
		if !ok {
			break
		}
		data, hasAll := strings.CutPrefix(line, "data: ")
		for _, word := range words {
			hasAll = hasAll && strings.Contains(data, word)
		}
		if hasAll {
			return data
		}
	}
	p.t.Fatalf("no message had %q", words)
	return ""
}

// awaitEnd fails the test unless the server ends the stream cleanly.
func (p *page) awaitEnd() {
	p.t.Helper()
	for deadline := time.Now().Add(testbed.Patience); time.Now().Before(deadline); {
		if _, ok := p.next(); !ok {
			if p.err != nil {
				p.t.Errorf("the stream broke off: %v", p.err)
			}
			return
		}
	}
	p.t.Fatal("the stream goes on")
}

func lacks(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in %s", word, text)
		}
	}
}
