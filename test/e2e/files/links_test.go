package files

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// linksOf waits for a job's first run to be done, and returns its files' links without rig.LinkBase.
func linksOf(t *testing.T, site *rig.Site, job string) (links []string) {
	t.Helper()
	rig.Eventually(t, "the files of "+job, func() bool {
		return strings.Contains(site.Run("events", "list", "--state", "done"), job)
	})
	var output struct {
		Files []rig.SavedFile `json:"files"`
	}
	if err := json.Unmarshal(site.Show(job).Runs[0].Outputs["save"], &output); err != nil {
		t.Fatal(err)
	}
	for _, file := range output.Files {
		path, ok := strings.CutPrefix(file.URL, rig.LinkBase)
		if !ok {
			t.Fatalf("the file's link is %q", file.URL)
		}
		links = append(links, path)
	}
	return links
}

func TestLinkOpensOneFileAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	const (
		svg  = `<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>`
		page = `<!doctype html><script>alert(1)</script>`
	)
	fake := rig.FakeSume(t)
	site := rig.NewSite(t)
	flags := []string{"--save", "media", "--allow-private", "--link", "7d", "--url", rig.LinkBase}
	site.Fails(1, append([]string{"serve"}, flags[:5]...), "--link: link needs url", "--url")
	site.Fails(2, []string{"serve", "--link", "7d"}, "--link goes with --save")
	server := site.Serve(flags...)
	rig.CompleteJob(t, fake, "job_1", server.URL, sumetest.Ending{Files: []sumetest.File{
		{Name: "a.png", ContentType: "image/png", Content: []byte(rig.Picture)},
		{Name: "b.svg", ContentType: "image/svg+xml", Content: []byte(svg)},
		{Name: "c.html", ContentType: "text/html", Content: []byte(page)},
	}})
	links := linksOf(t, site, "job_1")
	server.Stop()
	customer := rig.Caller{T: t, Base: site.Serve(flags...).URL}

	for i, content := range []string{rig.Picture, svg, page} {
		got := customer.Want(http.StatusOK, "GET "+links[i], "")
		policy := got.Header.Get("Content-Security-Policy")
		if got.Body != content || !strings.HasPrefix(policy, "sandbox;") || strings.Contains(policy, "script") {
			t.Errorf("%s: got %q under the policy %q", links[i], got.Body, policy)
		}
	}
	if got := customer.Want(http.StatusPartialContent, "GET "+links[0], "", "Range", "bytes=2-5"); got.Body != rig.Picture[2:6] {
		t.Errorf("bytes 2 to 5 are %q", got.Body)
	}

	path, query, _ := strings.Cut(links[0], "?")
	otherPath, _, _ := strings.Cut(links[1], "?")
	for _, wrong := range []string{
		path, otherPath + "?" + query, "/files/?" + query, "/files/job_1/?" + query, "/files/../hookonce.db?" + query,
		strings.Replace(links[0], "expires=", "expires=1", 1),
	} {
		customer.Want(http.StatusForbidden, "GET "+wrong, "")
	}
}

func TestLinksBeginWithAReloadAndExpire(t *testing.T) {
	t.Parallel()
	configuration := func(settings string) string {
		return fmt.Sprintf("url: %s\nflows: {f: {events: [job.completed], steps: [{save: {%s, allow_private: true}}]}}\n",
			rig.LinkBase, settings)
	}
	fake := rig.FakeSume(t)
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", configuration("to: first"))
	server := site.Serve()
	server.Deliver("/files/x", `{"event":"job.failed","job_id":"job_0"}`) // The path is free while there are no links.
	reload := func(settings string) {
		before := strings.Count(server.Log(), "reloaded")
		site.Write("hookonce.yaml", configuration(settings))
		server.Signal(syscall.SIGHUP)
		rig.Eventually(t, "the reload", func() bool { return strings.Count(server.Log(), "reloaded") > before })
	}

	reload("to: first, link: 1h")
	rig.CompleteJob(t, fake, "job_1", server.URL, sumetest.Ending{})
	lasting := linksOf(t, site, "job_1")[0]
	reload("to: second, link: 1s")
	rig.CompleteJob(t, fake, "job_2", server.URL, sumetest.Ending{})
	brief := linksOf(t, site, "job_2")[0]

	customer := rig.Caller{T: t, Base: server.URL}
	rig.Eventually(t, "the link to expire", func() bool { return customer.Try("GET "+brief, "").Status == http.StatusGone })
	customer.Want(http.StatusOK, "GET "+lasting, "")
}

func TestLateFilesAreAskedOfTheEventsOwnSource(t *testing.T) {
	t.Parallel()
	prod := rig.FakeSume(t)
	staging := rig.FakeSume(t)
	source := func(fake *sumetest.Server) string {
		return fmt.Sprintf("{provider: sume, secrets: [%s], reconcile: {api_key: %s, base_url: %q}}",
			fake.Secret, fake.APIKey, fake.URL)
	}
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", fmt.Sprintf(`url: %s
sources: {prod: %s, staging: %s}
flows:
  f:
    source: [prod, staging]
    events: [job.completed]
    steps: [{save: {to: media, link: 1h, allow_private: true}}]
`, rig.LinkBase, source(prod), source(staging)))
	server := site.Serve("--paused")
	for name, fake := range map[string]*sumetest.Server{"prod": prod, "staging": staging} {
		job := "job_" + name
		rig.CompleteJob(t, fake, job, server.URL+"/"+name, sumetest.Ending{FilesLate: true})
		rig.Eventually(t, "the webhook", func() bool { return len(fake.Answers(job)) > 0 })
		if err := fake.Attach(job); err != nil {
			t.Fatal(err)
		}
	}
	site.Run("resume", "--all")
	for _, job := range []string{"job_prod", "job_staging"} {
		rig.Caller{T: t, Base: server.URL}.Want(http.StatusOK, "GET "+linksOf(t, site, job)[0], "")
	}
}
