package commands

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

const previewedFlows = `flows:
  deliver:
    events: [job.completed]
    serial: body:customer
    steps:
      - name: files
        save: {to: ./media, public_url: "https://files.example.com", allow_private: true}
      - name: order
        forward: {url: "%[1]s/orders/{{ .Key }}?token=${TOKEN}", headers: {Authorization: "Bearer ${TOKEN}"}}
      - {name: upscale, if: "{{ .Steps.order.premium }}", delay: 1m, exec: "touch ran"}
      - name: tell
        delay: 30m
        email: {smtp: "smtp://studio:${PASSWORD}@%[2]s", from: studio@example.com, to: "{{ .Steps.order.email }}",
                subject: "Order {{ .Labels.order }}", text: "{{ (index .Steps.files.files 0).url }}\n{{ .Body.note }} ${TOKEN}"}
  failures: {events: [job.failed], steps: [{exec: "touch ran"}]}
  images: {events: ["*"], match: {payload.artifacts.0.type: image}, steps: [{exec: "touch ran"}]}
`

func TestTestShowsTheWorkAndDoesNone(t *testing.T) {
	t.Parallel()
	var connections atomic.Int64
	outside := httptest.NewUnstartedServer(http.NotFoundHandler())
	outside.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	outside.Start()
	defer outside.Close()

	site := rig.NewSite(t)
	site.Env["TOKEN"] = "t0ken-of-the-backend"
	site.Env["PASSWORD"] = "passw0rd-of-the-relay"
	site.Write("hookonce.yaml", fmt.Sprintf(previewedFlows, outside.URL, outside.Listener.Addr()))
	site.Write("body.json", fmt.Sprintf(`{"event":"job.completed","job_id":"job_1","status":"OK","customer":"cus_1",
		"note":"\u001b[2J\nFlow forged matches","payload":{"artifacts":[{"id":"a","type":"video","url":"%s/a.mp4"}]}}`, outside.URL))
	call := []string{"test", "--body", "body.json", "--label", "order=17"}

	out := site.Run(append(call, "--output", `order={"premium": true, "email": "ada@example.com"}`)...)
	rig.Contains(t, out,
		"Flow deliver matches, in group cus_1",
		"media/job_1/a.mp4",
		"POST "+outside.URL+"/orders/job_1?token=[hidden]",
		"if: true\n    /bin/sh -c 'touch ran'",
		"Step tell, after 30m", "To: ada@example.com", "Subject: Order 17", "| https://files.example.com/job_1/a.mp4",
		`| \x1b[2J`, "| Flow forged matches ${TOKEN}",
		"Flow failures does not match: it takes only job.failed",
		`Flow images does not match: payload.artifacts.0.type is "video", not "image"`)
	for _, secret := range []string{site.Env["TOKEN"], site.Env["PASSWORD"], rig.Secret} {
		if strings.Contains(out, secret) {
			t.Errorf("%s is in:\n%s", secret, out)
		}
	}
	out = site.Run(append(call, "--output", `deliver/order={"premium": false, "email": "ada@example.com"}`)...)
	rig.Contains(t, out, "Step upscale\n    if: false, so it is passed over\n  Step tell")

	for output, words := range map[string][]string{
		`upscale=1`:                  {"Step upscale, after 1m\n    FAILS", "--output 'order={…}'"},
		`order={"premium": "maybe"}`: {`FAILS: if came out as "maybe"`},
		`order={"premium": true}`:    {"Step tell, after 30m\n    FAILS", "email"},
	} {
		result := site.Try(append(call, "--output", output)...)
		if result.Status != 1 {
			t.Errorf("with %s the status is %d, want 1", output, result.Status)
		}
		rig.Contains(t, result.Stdout, words...)
	}
	site.Fails(2, append(call, "--output", "ordr=1"), `no step "ordr"`, "deliver/order")
	site.Fails(2, append(call, "--output", "order={"), "JSON")
	site.Fails(2, append(call, "job_1"), "either")
	site.Fails(1, []string{"test", "job_1"}, "there is no store")

	site.Write("body.json", "\uFEFF{\n  \"é\": 1,\n}")
	site.Fails(1, call, "body.json: it is not JSON: line 3, column 1")
	rig.Contains(t, site.Run(append(call, "--header", "Content-Type: text/plain")...), "has no fields")

	if files, _ := os.ReadDir(site.Dir); len(files) != 2 || connections.Load() > 0 {
		t.Errorf("it left the files %v, and made %d connections", files, connections.Load())
	}
}

func TestTestOfAStoredEventShowsTheRequestThatWasSent(t *testing.T) {
	t.Parallel()
	sent := make(chan []string, 1)
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- []string{r.URL.Path, "Idempotency-Key: " + r.Header.Get("Idempotency-Key"), "| " + strings.TrimSpace(string(body))}
	}))
	defer backend.Close()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", fmt.Sprintf(
		`flows: {f: {events: ["*"], steps: [{forward: {url: "%s/jobs/{{ .Key }}", input: envelope}}]}}`, backend.URL))
	server := site.Serve()
	server.Deliver("/?order=17", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	server.Stop()

	before := site.Read("hookonce.db")
	rig.Contains(t, site.Run("test", "job_1"), <-sent...)
	if site.Read("hookonce.db") != before || len(sent) > 0 {
		t.Error("it changed the store, or sent the request")
	}
}
