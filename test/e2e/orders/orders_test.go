package orders

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// recipeSite returns a site with the first configuration under a heading of docs/orders.md.
func recipeSite(t *testing.T, heading string) (*rig.Site, *testbed.SMTPServer) {
	page, err := os.ReadFile(rig.RepoPath("docs/orders.md"))
	recipe := regexp.MustCompile("(?s)## " + heading + ".*?```yaml\n(.*?)```").FindSubmatch(page)
	if recipe == nil {
		t.Fatalf("the page has no recipe under %q: %v", heading, err)
	}
	mail := testbed.SMTP(t, testbed.SMTPConfig{})
	site := rig.OnePortSite(t, "")
	site.Env["SMTP_URL"] = mail.URL
	site.Write("hookonce.yaml", strings.Replace(string(recipe[1]), "link: 7d", "link: 7d, allow_private: true", 1))
	return site, mail
}

func appOf(t *testing.T, server *rig.Server) rig.Caller {
	return rig.Caller{T: t, Base: server.URL + "/hookonce/api/v1", Token: rig.AppToken}
}

func TestManualsOrderEndsInALinkOnThePageAndInTheEmail(t *testing.T) {
	t.Parallel()
	fake := rig.FakeSume(t)
	site, mail := recipeSite(t, "Expect a job")
	site.Env["SUME_API_KEY"] = fake.APIKey
	site.Env["SUME_API_BASE_URL"] = fake.URL
	server := site.Serve()
	app := appOf(t, server)

	waited := make(chan rig.Answer)
	go func() { waited <- app.Want(http.StatusOK, "GET /events/sume/job_1?wait=25s&flow=deliver", "") }()
	const clip = "\x1a\x45\xdf\xa3 a clip"
	rig.CompleteJob(t, fake, "job_1", server.URL+"/sume?order=forged", sumetest.Ending{
		Files: []sumetest.File{{Name: "v.webm", ContentType: "video/webm", Content: []byte(clip)}},
	})
	rig.Eventually(t, "the run to wait for its context", func() bool {
		return strings.Contains(app.Try("GET /events/sume/job_1?wait=10ms", "").Body, `"step":"order","state":"waiting"`)
	})
	app.Want(http.StatusCreated, "PUT /expectations/sume/job_1",
		`{"context": {"email": "customer@example.com"}, "labels": {"order": "17"}, "within": "30m"}`)

	var event rig.Event
	if got := <-waited; json.Unmarshal([]byte(got.Body), &event) != nil || len(event.Runs) != 1 {
		t.Fatalf("the wait gave %s", got.Body)
	}
	sent := mail.Messages()
	if event.Runs[0].State != rig.Done || event.Labels["order"] != "17" || len(sent) != 1 || sent[0].To[0] != "customer@example.com" {
		t.Fatalf("the wait gave %+v, and the emails are %+v", event, sent)
	}
	var output struct {
		Files []rig.SavedFile `json:"files"`
	}
	file, _, _ := strings.Cut(sent[0].Text, "?") // Each link is signed when it is read, and may expire at another second.
	if err := json.Unmarshal(event.Runs[0].Outputs["files"], &output); err != nil || !strings.HasPrefix(output.Files[0].URL, file+"?") {
		t.Errorf("the page has %+v, %v, and the email %q", output, err, sent[0].Text)
	}
	link := strings.Replace(sent[0].Text, rig.LinkBase, server.URL, 1)
	if got := (rig.Caller{T: t}).Want(http.StatusOK, "GET "+link, ""); got.Body != clip {
		t.Errorf("the link gives %q", got.Body)
	}
}

func TestManualsRecipeEmailsOnceWhenAllThreeJobsAreDone(t *testing.T) {
	t.Parallel()
	var app atomic.Pointer[rig.Caller]
	var done sync.Map
	var published atomic.Int32
	var allRecorded sync.WaitGroup
	allRecorded.Add(3)
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var envelope struct {
			Key   string                     `json:"key"`
			Steps map[string]json.RawMessage `json:"steps"`
		}
		if err := json.NewDecoder(r.Body).Decode(&envelope); err != nil {
			t.Error(err)
		}
		if _, repeated := done.LoadOrStore(envelope.Key, true); !repeated {
			allRecorded.Done()
		}
		allRecorded.Wait() // It is the worst case: the jobs end together, and each sees a complete order.
		got := app.Load().Try("POST /events",
			fmt.Sprintf(`{"source": "shop", "key": "order-17", "type": "order.completed", "body": %s}`, envelope.Steps["order"]))
		if got.Status == http.StatusCreated {
			published.Add(1)
		} else if got.Status != http.StatusOK {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(backend.Close)
	site, mail := recipeSite(t, "Email once")
	site.Env["BACKEND_URL"] = backend.URL
	server := site.Serve()
	app.Store(new(appOf(t, server)))

	for _, job := range []string{"job_1", "job_2", "job_3"} {
		app.Load().Want(http.StatusCreated, "PUT /expectations/sume/"+job, `{"context": {"order": 17, "email": "customer@example.com"}}`)
		server.Deliver("/sume", rig.Completed(job))
	}
	site.AwaitRuns(4, rig.Done)
	if sent := mail.Messages(); published.Load() != 1 || len(sent) != 1 || sent[0].Text != "All of order 17 is done." {
		t.Errorf("%d events were new, and the emails are %+v", published.Load(), sent)
	}
	rig.WantStatus(t, server.URL+"/shop", rig.Secret, http.StatusNotFound)
}

func TestAppTokenOpensNeitherMetricsNorWork(t *testing.T) {
	t.Parallel()
	const flows = "flows: {f: {events: [job.completed], steps: [{pull: the-token-of-the-workers}]}}\n"
	server := rig.OnePortSite(t, flows).Serve()
	app := rig.Caller{T: t, Base: server.URL + "/hookonce", Token: rig.AppToken}
	app.Want(http.StatusUnauthorized, "GET /metrics", "")
	app.Want(http.StatusUnauthorized, "POST /api/v1/work/f/pull/claim", `{"wait": "0s"}`)
	worker := rig.Caller{T: t, Base: app.Base, Token: "the-token-of-the-workers"}
	worker.Want(http.StatusOK, "POST /api/v1/work/f/pull/claim", `{"wait": "0s"}`)
	worker.Want(http.StatusUnauthorized, "PUT /api/v1/expectations/sume/job_1", "")
}

func TestWaitIsAnsweredWhenTheServerStops(t *testing.T) {
	t.Parallel()
	server := rig.OnePortSite(t, "").Serve()
	conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	// By the time that a later wait is over, the server has this one in hand.
	const wait = "GET /hookonce/api/v1/events/sume/job_1?wait=%s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + rig.AppToken + "\r\n\r\n"
	fmt.Fprintf(conn, wait, "5m")
	appOf(t, server).Want(http.StatusNotFound, "GET /events/sume/job_1?wait=200ms", "")
	server.Stop()
	if resp, err := http.ReadResponse(bufio.NewReader(conn), nil); err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusNotFound {
		t.Errorf("got %v, %v; want 404", resp, err)
	}
}
