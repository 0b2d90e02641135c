package browser

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// onOnePort returns a site whose console is under /hookonce on the public listener.
func onOnePort(t *testing.T) *rig.Site {
	site := newSite(t)
	site.Env["HOOKONCE_ADMIN"] = "/hookonce"
	return site
}

func TestLostJobIsAskedForAndPlaysFromItsBucket(t *testing.T) {
	t.Parallel()
	b, site, s3 := newTab(t), onOnePort(t), testbed.S3(t)
	sume, err := sumetest.NewServer(sumetest.Config{Secret: rig.Secret})
	if err != nil {
		t.Fatal(err)
	}
	defer sume.Close()
	site.Env["AWS_ACCESS_KEY_ID"], site.Env["AWS_SECRET_ACCESS_KEY"] = s3.AccessKey, s3.SecretKey
	site.Write("hookonce.yaml", fmt.Sprintf(`
sources:
  sume: {provider: sume, path: /, reconcile: {api_key: %q, base_url: %q, every: 500ms, grace: 1h}}
flows:
  deliver:
    events: [job.completed]
    steps:
      - {name: files, save: {to: "s3://%s/media", endpoint: %q, region: us-east-1, link: 1h, allow_private: true}}
      - {name: order, context: {within: 1h}}
      - {name: watermark, if: "{{ .Steps.order.trial }}", exec: "true"}
      - {name: upscale, pull: {token: the-token-of-the-workers}}
      - {name: tell, delay: 1m, forward: "http://127.0.0.1:1/hooks/s3cret"}
`, sume.APIKey, sume.URL, s3.Bucket, s3.Endpoint))

	sume.Break(sumetest.Fault{Status: http.StatusUnauthorized})
	server := site.Serve()
	b.logIn(site.Run("console"))
	b.sees("are not being found", "in a row", "401")
	b.fits("reconciler-failing")
	b.open(server.URL + "/hookonce/events?search=job_1")
	b.press("Ask the provider")
	b.sees("The job was not fetched", "401")
	b.fits("ask-failed")

	sume.Mend()
	b.press("Back")
	b.press("Ask the provider")
	b.sees("The provider has no such job")
	if _, err := sume.Submit(sumetest.Job{ID: "job_1", WebhookURL: server.URL}); err != nil {
		t.Fatal(err)
	}
	site.Run("expect", "job_1", "--context", `{"trial": false}`, "--label", "order=0b9f6c1e-7d55-4a0c-9a55-2f1d3c8e7b42", "--within", "1ms")
	b.press("Overview")
	b.sees("1 job overdue")
	b.press("See which")
	b.fits("expected")
	b.press("job_1")
	b.sees("Overdue", "GMT+9")
	b.fits("overdue")
	b.press("Ask the provider")
	b.sees("has not ended")

	var files []sumetest.File
	for name, contentType := range map[string]string{"clip.webm": "video/webm", "image.png": "image/png", "sound.wav": "audio/wav"} {
		files = append(files, sumetest.File{Name: name, ContentType: contentType, Content: []byte(sample(t, name))})
	}
	if err := sume.End("job_1", sumetest.Ending{Lost: true, Files: files}); err != nil {
		t.Fatal(err)
	}
	b.press("Back")
	b.press("Ask the provider")
	b.sees("Fetched from the provider", "s3://", "watermark was passed over", "to pull it")
	b.starts("video")
	b.starts("audio")
	b.holds(`document.querySelector("figure img").naturalWidth > 0`)

	b.press("Flows")
	b.sees("No worker has asked yet", "forward.url: http://127.0.0.1:1/…", "pull.token: (not shown)")
	b.holds(`!/s3cret|the-token/.test(document.body.innerHTML)`)
	b.fits("flows")
	worker := site.Command("work", server.URL+"/hookonce/", "deliver/upscale", "--exec", "true")
	worker.Env = append(worker.Env, "HOOKONCE_TOKEN=the-token-of-the-workers")
	site.Launch(worker)
	b.sees("last asked", "(all delayed)")
	b.open(server.URL + "/hookonce/event?key=job_1")
	b.sees("attempt 1 by", "delayed, and due in")
	b.fits("story")
	b.press("Overview")
	b.sees("and took 0", "s3://"+s3.Bucket, "in 3 files")

	b.open(server.URL + "/hookonce/event?key=job_1")
	b.leave(chromedp.Click(`figure:has(img) a[href$="link=1"]`))
	b.holds(fmt.Sprintf(`location.href.startsWith(%q) && document.querySelector("img").naturalWidth > 0`, s3.Endpoint))
	presigned := run(b, chromedp.Evaluate[string](`location.href`))
	b.open(server.URL + "/hookonce/event?key=job_1")
	site.Run("erase", "job_1", "--yes")
	b.sees("A file was erased")
	if status, _ := rig.Get(t, presigned); status != http.StatusNotFound {
		t.Errorf("after the erasure, the bucket answers %d", status)
	}
}

func TestTwoNodesShareOneConsoleThroughAnOutage(t *testing.T) {
	t.Parallel()
	b, site, pg := newTab(t), onOnePort(t), testbed.Postgres(t)
	site.Hurry()
	site.Env["HOOKONCE_DB"] = pg.Database(t)
	site.Write("hookonce.yaml", `
flows:
  deliver_the_finished_video_to_the_customer_who_ordered_it:
    events: [job.completed]
    steps: [{name: first, exec: "echo there is no order for $HOOKONCE_KEY >&2; exit 65"}, {name: second, exec: "true"}]
`)
	one, two := site.Serve(), site.Serve()
	one.Deliver("/", rig.Completed("job_1"))
	two.Deliver("/", rig.Completed("job_2"))
	b.logIn(site.Run("console"))
	b.open(one.URL + "/hookonce/")
	b.sees("2 nodes running", "2 runs at")
	b.point(".steps button", 2)
	b.sees("Paused: ")
	b.fits("long-name")
	if pauses := site.Status().Steps; !pauses[0].Paused || pauses[1].Paused {
		t.Errorf("after a double click, the steps are %+v", pauses)
	}

	b.press("Skip this problem")
	b.sees("Skip 2 runs?")
	b.open(strings.Replace(run(b, chromedp.Evaluate[string](`location.href`)), one.URL, two.URL, 1))
	b.press("Skip 2 runs")
	b.sees("Skipped 2 runs.")

	b.press("Overview")
	b.point("h1", 0)
	pg.Crash()
	b.sees("The store has failed, so this page")
	if status, _ := rig.Post(rig.Client, two.URL, rig.Secret, rig.Completed("job_3")); status != http.StatusServiceUnavailable {
		t.Errorf("a delivery got %d without a store", status)
	}
	b.press("Rejections")
	b.sees("comes back by itself")
	b.fits("store-down")
	pg.Start()
	b.sees("503")

	login, err := rig.Client.PostForm(one.URL+"/hookonce/login", url.Values{"token": {token}})
	if err != nil {
		t.Fatal(err)
	}
	_ = login.Body.Close()
	session := login.Cookies()[0]
	withSession := func(method, address string) int {
		r, _ := http.NewRequestWithContext(t.Context(), method, address, nil)
		r.AddCookie(session)
		reply, err := rig.Client.Do(r)
		if err != nil || reply.Body.Close() != nil {
			t.Fatal(err)
		}
		return reply.StatusCode
	}
	status := two.URL + "/hookonce/api/v1/status"
	rig.Eventually(t, "the other node to know the session", func() bool { return withSession("GET", status) == http.StatusOK })
	rig.Eventually(t, "a log out", func() bool { return withSession("POST", one.URL+"/hookonce/logout") == http.StatusSeeOther })
	if got := withSession("GET", status); got != http.StatusUnauthorized {
		t.Errorf("after a log out on one node, the other answers %d", got)
	}

	b.press("Overview")
	b.sees("2 nodes running")
	one.Kill()
	// The node is shown as silent only until it is forgotten, which may be between two of the page's own updates.
	rig.Eventually(t, "a silent node", func() bool {
		b.open(two.URL + "/hookonce/")
		return run(b, chromedp.Evaluate[bool](`/1 node running.*1 has fallen silent/s.test(document.body.innerText)`))
	})
}
