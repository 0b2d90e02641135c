package files

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// serveMedia serves a picture for any path, which ends in that path. One with "half" in it never ends.
func serveMedia(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, rig.Picture, r.URL.Path)
		if strings.Contains(r.URL.Path, "half") {
			fmt.Fprint(w, strings.Repeat("x", 100_000))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func savingSite(t *testing.T, settings string) *rig.Site {
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", fmt.Sprintf(`url: %s
flows: {f: {events: [job.completed], steps: [{save: {%s, link: 1h, allow_private: true}}]}}`, rig.LinkBase, settings))
	return site
}

func linkOf(t *testing.T, site *rig.Site, job string) string {
	t.Helper()
	site.Run("wait", job)
	return "GET " + strings.TrimPrefix(site.Show(job).Files[0].URL, rig.LinkBase)
}

func TestEraseRemovesFilesAndSaysTheSameAgain(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"sqlite", "postgres"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			media, site := serveMedia(t), savingSite(t, `to: media, name: "{{ .Artifact.ID }}/photo.png"`)
			if store == "postgres" {
				site.Env["HOOKONCE_DB"] = testbed.SharedPostgres(t).Database(t)
			}
			server := site.Serve()
			server.Deliver("/", rig.CompletedWith("job_1", media, "alice"))
			server.Deliver("/", rig.CompletedWith("job_2", media, "bob", "half"))
			server.Deliver("/", rig.CompletedWith("job_3", media, "carol"))
			customer, link, otherLink := rig.Caller{T: t, Base: server.URL}, linkOf(t, site, "job_1"), linkOf(t, site, "job_3")
			customer.Want(http.StatusOK, link, "")
			rig.Eventually(t, "a half-saved file", func() bool {
				names := site.FilesIn("media")
				return len(names) == 4 && slices.Contains(names, "bob/photo.png")
			})

			rig.Contains(t, site.Run("erase", "job_1", "--dry-run"), site.Path("media/alice/photo.png"))
			for range 2 {
				got := rig.JSON[rig.Erased](site, "erase", "job_1", "job_2")[0]
				if got.FilesRemoved != 3 || got.FilesPending != 0 || len(got.Files) != 0 {
					t.Errorf("erase says %+v", got)
				}
			}
			if entries, _ := os.ReadDir(site.Path("media")); len(entries) != 1 {
				t.Errorf("the folder holds %v", entries)
			}
			rig.Eventually(t, "the link to stop", func() bool { return customer.Try(link, "").Status == http.StatusGone })
			customer.Want(http.StatusOK, otherLink, "")
			if shown := site.Run("events", "show", "job_1", "--json"); strings.Contains(shown, "alice") {
				t.Errorf("the name is kept: %s", shown)
			}
			if file := site.Show("job_1").Files[0]; file.RemovedAt.IsZero() || file.URL != "" {
				t.Errorf("the erased file is shown as %+v", file)
			}
			held := site.Status().Destinations
			if len(held) != 1 || held[0].Files != 1 || held[0].Bytes != int64(len(rig.Picture+"/job_3/carol")) {
				t.Errorf("status says %+v", held)
			}

			server.Deliver("/", rig.CompletedWith("job_4", media, "alice"))
			customer.Want(http.StatusOK, linkOf(t, site, "job_4"), "")
			if site.Read("media/alice/photo.png") != "" {
				t.Error("an erased file's name was given to another")
			}
		})
	}
}

func TestReplayKeepsItsNamesThoughTheStepIsRenamed(t *testing.T) {
	t.Parallel()
	media, site := serveMedia(t), savingSite(t, "to: media, name: out.png")
	server := site.Serve()
	for _, job := range []string{"job_1", "job_2"} {
		server.Deliver("/", rig.CompletedWith(job, media, "a"))
		site.Run("wait", job)
	}
	link, before := linkOf(t, site, "job_2"), site.FilesIn("media")
	if err := os.Remove(site.Show("job_2").Files[0].Location); err != nil {
		t.Fatal(err)
	}
	site.Reload(server, strings.Replace(site.Read("hookonce.yaml"), "{save:", "{name: keep, was: save, save:", 1))
	if step := site.Show("job_1").Files[0].Step; step != "keep" {
		t.Errorf("the file is from step %q", step)
	}
	site.Run("replay", "job_1", "job_2", "--flow", "f")
	site.AwaitRuns(2, rig.Done)
	if after := site.FilesIn("media"); !slices.Equal(before, after) {
		t.Errorf("the files were %q, and are %q", before, after)
	}
	rig.Contains(t, rig.Caller{T: t, Base: server.URL}.Want(http.StatusOK, link, "").Body, "/job_2/")
}

func TestEraseWithNoServerRemovesFilesOnceTheirFolderIsBack(t *testing.T) {
	t.Parallel()
	site := savingSite(t, "to: media")
	server := site.Serve()
	server.Deliver("/", rig.CompletedWith("job_1", serveMedia(t), "a"))
	site.Run("wait", "job_1")
	server.Stop()

	if err := os.Rename(site.Path("media"), site.Path("unmounted")); err != nil {
		t.Fatal(err)
	}
	rig.Contains(t, site.Run("erase", "job_1"), "pending", site.Path("media/job_1/a.png"), "is not mounted")
	rig.Contains(t, site.Run("status"), site.Path("media"), "pending", "is not mounted")
	if err := os.Rename(site.Path("unmounted"), site.Path("media")); err != nil {
		t.Fatal(err)
	}
	rig.Contains(t, site.Run("erase", "job_1"), "1 file is gone")
	if left := site.FilesIn("media"); len(left) > 0 {
		t.Errorf("the folder holds %q", left)
	}
}

// removalOutlastsAnOutageAndACrash shares the storage server of the manual's recipes.
func removalOutlastsAnOutageAndACrash(t *testing.T, s3 *testbed.S3Server) {
	var isAway atomic.Bool
	target, _ := url.Parse(s3.Endpoint)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isAway.Load() {
			http.Error(w, "", http.StatusServiceUnavailable)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	site := savingSite(t, fmt.Sprintf(`to: "s3://%s/outage", endpoint: %q, region: us-east-1`, s3.Bucket, proxy.URL))
	site.Env["AWS_ACCESS_KEY_ID"] = testbed.S3AccessKey
	site.Env["AWS_SECRET_ACCESS_KEY"] = testbed.S3SecretKey
	server := site.Serve()
	server.Deliver("/", rig.CompletedWith("job_1", serveMedia(t), "a"))
	customer, link := rig.Caller{T: t, Base: server.URL}, linkOf(t, site, "job_1")
	presigned := customer.Want(http.StatusFound, link, "").Header.Get("Location")

	isAway.Store(true)
	if got := rig.JSON[rig.Erased](site, "erase", "job_1")[0]; got.FilesPending != 1 || got.FilesRemoved != 0 {
		t.Errorf("erase says %+v", got)
	}
	customer.Want(http.StatusGone, link, "")
	rig.Eventually(t, "status to say why", func() bool { return strings.Contains(site.Status().Destinations[0].Problem, "503") })
	server.Kill()

	// No step saves to the bucket any more.
	site.Write("hookonce.yaml", "flows: {f: {events: [job.completed], steps: [{exec: cat}]}}")
	isAway.Store(false)
	site.Serve()
	rig.Eventually(t, "the removal", func() bool { return len(site.Status().Destinations) == 0 })
	if status, _ := rig.Get(t, presigned); status != http.StatusNotFound {
		t.Errorf("the object still answers %d", status)
	}
}
