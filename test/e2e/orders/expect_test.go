package orders

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

type expectedJob struct {
	ID    string `json:"id"`
	State string `json:"state"`
}

// serveExpecting starts a server, and waits until commands can know its sources.
func serveExpecting(t *testing.T, site *rig.Site, config string) *rig.Server {
	t.Helper()
	site.Write("hookonce.yaml", config)
	server := site.Serve()
	rig.Eventually(t, "the node to announce itself", func() bool { return site.Status().Nodes == 1 })
	return server
}

func TestCommandsExpectAJobAndWaitForIt(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := serveExpecting(t, site, `flows:
  deliver:
    events: [job.completed]
    steps:
      - {name: order, context: {within: 1h}}
      - {name: tell, if: '{{ eq .Labels.order "17" }}', exec: "echo '\"told\"'"}
  impatient:
    events: [job.canceled]
    steps: [{name: order, context: {within: 1ms}}]
`)
	site.Run("expect", "job_1", "--context", `{"email": "a@example.com"}`, "--label", "order=17")
	rig.Contains(t, site.Run("events", "show", "job_1"), "open until", "a@example.com")
	rig.Contains(t, site.Try("events", "list", "--label", "order=17").Stderr, "job_1 of sume is expected")
	if got := rig.JSON[expectedJob](site, "events", "expected", "--label", "order=17"); len(got) != 1 || got[0].ID != "job_1" {
		t.Errorf("the expected jobs are %v", got)
	}
	site.Fails(1, []string{"wait", "job_1", "--timeout", "1ms"}, "no event has come")
	site.Fails(1, []string{"expect", "job_1"}, "expected already")
	site.Fails(2, []string{"expect", "job_9", "--context", `{"a":"` + strings.Repeat("x", 64<<10) + `"}`}, "64 KiB")
	site.Fails(2, []string{"expect", "job_9", "--context", "{"}, "not JSON")

	// The second event comes before its expectation.
	server.Deliver("/?order=forged", rig.Completed("job_1"))
	server.Deliver("/?order=forged", rig.Completed("job_2"))
	site.Fails(1, []string{"wait", "job_2", "--timeout", "100ms"}, "flow deliver is still")
	site.Run("expect", "job_2", "--context", `{"email": "a@example.com"}`, "--label", "order=17")
	for _, job := range []string{"job_1", "job_2"} {
		d := rig.JSON[rig.Detail](site, "wait", job)[0]
		outputs := d.Runs[0].Outputs
		if string(outputs["order"]) != `{"email":"a@example.com"}` || string(outputs["tell"]) != `"told"` {
			t.Errorf("the outputs of %s are %s", job, outputs)
		}
	}

	server.Deliver("/", `{"event":"job.failed","job_id":"job_3"}`)
	site.Fails(1, []string{"wait", "job_3"}, "no flow took this event")
	server.Deliver("/", `{"event":"job.canceled","job_id":"job_4"}`)
	site.Fails(1, []string{"wait", "job_4"}, "flow impatient is dead at order")
	rig.Contains(t, site.Show("job_4").Runs[0].Error, "no expectation came")
	site.Fails(1, []string{"wait", "job_1", "--flow", "impatient"}, "did not take this event")
	site.Fails(2, []string{"wait", "job_1", "--flow", "nonesuch"}, "no flow")

	site.Run("expect", "job_5")
	site.Run("expect", "job_5", "--withdraw")
	site.Fails(1, []string{"events", "show", "job_5"}, "no event")
}

func TestLateJobIsAskedForOrOverdue(t *testing.T) {
	t.Parallel()
	fake, err := sumetest.NewServer(sumetest.Config{Secret: rig.Secret})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fake.Close() })
	site := rig.NewSite(t)
	site.Hurry()
	site.Env["KEY"] = fake.APIKey
	site.Env["OTHER"] = "whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0"
	server := serveExpecting(t, site, fmt.Sprintf(`sources:
  sume: {provider: sume, reconcile: {api_key: "${KEY}", base_url: %q, every: 1h}}
  other: {provider: replicate, secrets: ["${OTHER}"]}
flows:
  deliver: {source: sume, events: [job.completed], steps: [{name: order, context: {within: 1h}}]}
  late: {source: hookonce, events: [job.overdue], steps: [{exec: "exit 65"}]}
`, fake.URL))
	for _, id := range []string{"lost", "slow"} {
		if _, err := fake.Submit(sumetest.Job{ID: id}); err != nil {
			t.Fatal(err)
		}
	}
	if err := fake.End("lost", sumetest.Ending{Lost: true}); err != nil {
		t.Fatal(err)
	}
	site.Fails(2, []string{"expect", "lost"}, "several sources")
	for id, source := range map[string]string{"lost": "sume", "slow": "sume", "unknown": "sume", "unasked": "other"} {
		site.Run("expect", id, "--source", source, "--within", "1ms", "--context", `{"for":"<`+id+`>"}`, "--label", "job="+id)
	}

	if d := rig.JSON[rig.Detail](site, "wait", "lost")[0]; d.Origin != "reconcile" || d.Labels["job"] != "lost" {
		t.Errorf("the job whose webhook was lost is %+v", d)
	}
	site.AwaitRuns(3, rig.Dead)
	causes := map[string]string{"slow": `"processing"`, "unknown": "no such job", "unasked": "not asked"}
	for _, e := range site.Events("--type", "job.overdue") {
		var body struct {
			ID      string            `json:"id"`
			Message string            `json:"message"`
			Context map[string]string `json:"context"`
			Labels  map[string]string `json:"labels"`
		}
		if err := json.Unmarshal([]byte(site.Run("events", "body", e.Key)), &body); err != nil {
			t.Fatal(err)
		}
		cause, ok := causes[body.ID]
		if !ok || !strings.Contains(body.Message, cause) || body.Context["for"] != "<"+body.ID+">" || body.Labels["job"] != body.ID {
			t.Errorf("an alert says %+v", body)
		}
		delete(causes, body.ID)
	}
	rig.Eventually(t, "the dead runs to raise an alert", func() bool { return len(site.Events("--type", "runs.dead")) > 0 })

	// Only a final status meets the expectation of a job that is posted many times.
	for _, step := range [][2]string{{"processing", "overdue"}, {"succeeded", "met"}} {
		site.Write("body.json", `{"id":"unasked","status":"`+step[0]+`"}`)
		site.Run("send", "--source", "other", "--body", "body.json", "--url", server.URL+"/other")
		d := rig.JSON[struct {
			Expectation expectedJob `json:"expectation"`
		}](site, "events", "show", "unasked:"+step[0])[0]
		if d.Expectation.State != step[1] {
			t.Errorf("after %s, the expectation is %q", step[0], d.Expectation.State)
		}
	}
	if key := site.Show("unasked").Key; key != "unasked:succeeded" {
		t.Errorf("the job's id shows the event %q", key)
	}
}

// There are enough waits that the server holds them in both of its ways.
func TestManyWaitsAreAnsweredAndTheRestEndAtShutdown(t *testing.T) {
	t.Parallel()
	const waitsEach = 200
	const token = "the-token-of-the-application"
	site := rig.NewSite(t)
	site.Env["HOOKONCE_ADMIN"] = "/hookonce"
	site.Env["TOKEN"] = token
	server := serveExpecting(t, site, `app_tokens: ["${TOKEN}"]`)

	waiting := map[string][]net.Conn{}
	for range waitsEach {
		for _, key := range []string{"comes", "never"} {
			conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = conn.Close() })
			fmt.Fprintf(conn, "GET /hookonce/api/v1/events/sume/%s?wait=2m HTTP/1.1\r\n"+
				"Host: hookonce\r\nAuthorization: Bearer %s\r\n\r\n", key, token)
			waiting[key] = append(waiting[key], conn)
		}
	}
	wantAnswers := func(key string, status int) {
		t.Helper()
		for _, conn := range waiting[key] {
			resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				t.Fatal(err)
			}
			body, err := io.ReadAll(resp.Body)
			_ = resp.Body.Close()
			isWhole := err == nil && json.Valid(body) && strings.Contains(string(body), key)
			if resp.StatusCode != status || !isWhole || resp.Header.Get("Cache-Control") != "no-store" {
				t.Fatalf("a wait for %q got %s, %v, %s, %v", key, resp.Status, resp.Header, body, err)
			}
		}
	}
	server.Deliver("/", rig.Completed("comes"))
	wantAnswers("comes", http.StatusOK)
	server.Stop()
	wantAnswers("never", http.StatusNotFound)
}
