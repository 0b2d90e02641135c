package reconcile

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// A workspace is a fake Sume, and a site whose variables point at it.
type workspace struct {
	*sumetest.Server
	site *rig.Site
	t    *testing.T
}

func newWorkspace(t *testing.T) workspace {
	t.Parallel()
	return workspaceOn(t, rig.NewSite(t))
}

func workspaceOn(t *testing.T, site *rig.Site) workspace {
	fake, err := sumetest.NewServer(sumetest.Config{Secret: rig.Secret})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fake.Close() })
	site.Hurry()
	site.Env["SUME_API_KEY"], site.Env["SUME_API_BASE_URL"] = fake.APIKey, fake.URL
	return workspace{fake, site, t}
}

func (w workspace) finish(j sumetest.Job, e sumetest.Ending) {
	w.t.Helper()
	id, err := w.Submit(j)
	if err == nil {
		err = w.End(id, e)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w workspace) awaitPass() {
	rig.Eventually(w.t, "a complete pass", func() bool {
		reports := w.site.Status().Reconcile
		return len(reports) == 1 && !reports[0].CompleteAt.IsZero()
	})
}

func (w workspace) wantWork(want ...string) {
	w.t.Helper()
	w.site.AwaitRuns(int64(len(want)), rig.Done)
	if got := slices.Sorted(slices.Values(rig.Lines(w.site.Read("work")))); !slices.Equal(got, want) {
		w.t.Errorf("the work is %q; want %q", got, want)
	}
}

const noteKey = "echo $HOOKONCE_KEY$SUME_API_KEY >> work"

func reconciling(jobs string) string {
	return `sources:
  sume:
    provider: sume
    path: /
    reconcile: {api_key: "${SUME_API_KEY}", base_url: "${SUME_API_BASE_URL}", every: 100ms, grace: 0, jobs: ` + jobs + "}\n"
}

func TestLostWebhookIsWorkedOnceThoughItComesLater(t *testing.T) {
	w := newWorkspace(t)
	w.site.Write("hookonce.yaml", reconciling("webhook"))
	server := w.site.Serve("--exec", noteKey)
	w.finish(sumetest.Job{ID: "job_old", WebhookURL: server.URL}, sumetest.Ending{Lost: true, At: time.Now().Add(-time.Hour)})
	w.awaitPass()
	w.finish(sumetest.Job{ID: "job_lost", WebhookURL: server.URL + "/?order=17", IdempotencyKey: "order-17"}, sumetest.Ending{Lost: true})
	w.finish(sumetest.Job{ID: "job_raced", WebhookURL: server.URL}, sumetest.Ending{})
	w.wantWork("job_lost", "job_raced")

	if status, err := w.Deliver(t.Context(), "job_lost"); status != http.StatusNoContent {
		t.Errorf("the late webhook got %d, %v", status, err)
	}
	if d := w.site.Show("job_lost"); d.Origin != "reconcile" || d.Deliveries != 1 || d.Labels["order"] != "17" || d.Labels["idempotency_key"] != "order-17" {
		t.Errorf("the event is %+v", d.Event)
	}
	server.Stop()
	if rig.Contains(t, server.Log(), "the whole workspace"); strings.Contains(server.Log(), w.APIKey) {
		t.Error("the log holds the API key")
	}

	w.finish(sumetest.Job{ID: "job_while_down", WebhookURL: server.URL}, sumetest.Ending{Lost: true})
	w.site.Serve("--exec", noteKey)
	w.wantWork("job_lost", "job_raced", "job_while_down")
}

func TestAllJobsComeWithNoSecretAndNoURL(t *testing.T) {
	w := newWorkspace(t)
	delete(w.site.Env, rig.SecretVariable)
	w.site.Write("hookonce.yaml", reconciling("all"))
	server := w.site.Command("serve", "--exec", noteKey) // It listens nowhere, so Serve would wait in vain.
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	rig.Eventually(t, "the first pass", func() bool { return len(w.Requests()) > 0 })
	w.finish(sumetest.Job{ID: "job_async"}, sumetest.Ending{})
	w.wantWork("job_async")
}

func TestSaveAsksAgainForFilesThatTheWebhookLacked(t *testing.T) {
	w := newWorkspace(t)
	server := w.site.Serve("--save", "media", "--allow-private")
	w.finish(sumetest.Job{ID: "job_1", WebhookURL: server.URL}, sumetest.Ending{FilesLate: true, Files: []sumetest.File{{Name: "a.txt", Content: []byte("hello")}}})
	rig.Eventually(t, "save to ask for the job", func() bool { return len(w.Requests()) > 0 })
	if err := w.Attach("job_1"); err != nil {
		t.Fatal(err)
	}
	w.site.AwaitRuns(1, rig.Done)
	files, _ := filepath.Glob(w.site.Path("media/job_1/*"))
	if len(files) != 1 {
		t.Fatalf("the files are %q", files)
	}
	if content, err := os.ReadFile(files[0]); string(content) != "hello" {
		t.Errorf("the file holds %q, %v", content, err)
	}
}

func TestReconcileCommand(t *testing.T) { rig.BothWays(t, reconcileCommand) }

func reconcileCommand(t *testing.T, site *rig.Site) {
	w := workspaceOn(t, site)
	bare := site.Serve()
	bare.Stop()
	for id, age := range map[string]time.Duration{"job_today": time.Hour, "job_last_week": 7 * 24 * time.Hour, "job_imported": time.Hour} {
		at := time.Now().Add(-age)
		w.finish(sumetest.Job{ID: id, WebhookURL: bare.URL, IdempotencyKey: "of-" + id, CreatedAt: at}, sumetest.Ending{Lost: true, At: at})
	}
	site.Write("keys", "job_imported\n")
	site.Run("import", "--keys", "keys")

	site.Fails(2, []string{"reconcile", "--dry-run"}, "--since 24h")
	site.Fails(2, []string{"reconcile", "--refresh"}, "needs the KEY")
	site.Fails(2, []string{"reconcile", "job_1", "--since", "1d"}, "not both")
	site.Fails(1, []string{"reconcile", "--since", "1d"}, "--no-flows")
	type job struct {
		Key     string `json:"key"`
		Outcome string `json:"outcome"`
	}
	found := rig.JSON[job](site, "reconcile", "--since", "1d", "--dry-run")
	if len(found) != 1 || found[0].Key != "job_today" || found[0].Outcome != "missing" || len(site.Events()) != 1 {
		t.Errorf("a dry run found %+v", found)
	}

	server := site.Serve("--exec", noteKey)
	delete(site.Env, rig.SecretVariable)
	rig.Eventually(t, "the flow to be published", func() bool {
		return strings.Contains(site.Run("reconcile", "job_today", "--dry-run"), "starting default")
	})
	rig.Contains(t, site.Run("reconcile", "--since", "1d"), "of-job_today", "Accepted 1 job, passing over 1 known, 1 that ended earlier.")
	rig.Contains(t, site.Run("reconcile", "job_last_week", "--no-flows"), "starting no flow")
	rig.Contains(t, site.Run("reconcile", "job_imported"), "known already")
	rig.Contains(t, site.Run("reconcile", "job_imported", "--refresh"), "Refreshed job_imported as job.completed")
	w.wantWork("job_today")
	site.Run("replay", "job_imported", "--flow", "default")
	w.wantWork("job_imported", "job_today")

	w.finish(sumetest.Job{ID: "job_turned", WebhookURL: server.URL}, sumetest.Ending{Event: sume.JobFailed})
	rig.Eventually(t, "the webhook", func() bool { return slices.Contains(w.Answers("job_turned"), http.StatusNoContent) })
	if err := w.End("job_turned", sumetest.Ending{Lost: true}); err != nil {
		t.Fatal(err)
	}
	site.Run("reconcile", "job_turned", "--refresh")
	rig.Contains(t, site.Run("events", "body", "job_turned"), "artf_")
	rig.Contains(t, site.Run("events", "body", "job_turned", "--conflict", sume.JobFailed), "generation_rejected")

	site.Fails(1, []string{"reconcile", "job_unknown"}, "no such job")
	server.Stop() // It would go by its own key.
	site.Env["SUME_API_KEY"] = "sume_test_wrong"
	site.Fails(1, []string{"reconcile", "--since", "1d"}, "the API key is wrong")
	delete(site.Env, "SUME_API_KEY")
	site.Fails(1, []string{"reconcile", "--since", "1d"}, "SUME_API_KEY")
}

// The procedure of docs/operations.md.
func TestRestoreRedoesNothingThatIsSkipped(t *testing.T) {
	w := newWorkspace(t)
	w.site.Write("hookonce.yaml", reconciling("webhook"))
	server := w.site.Serve("--exec", noteKey)
	w.awaitPass()
	w.finish(sumetest.Job{ID: "job_yesterday", WebhookURL: server.URL}, sumetest.Ending{})
	w.wantWork("job_yesterday")
	w.site.Run("backup", "night.db")
	w.finish(sumetest.Job{ID: "job_today", WebhookURL: server.URL}, sumetest.Ending{})
	w.wantWork("job_today", "job_yesterday")
	server.Stop()
	w.finish(sumetest.Job{ID: "job_while_down", WebhookURL: server.URL}, sumetest.Ending{Lost: true})

	w.site.Write("hookonce.db", w.site.Read("night.db"))
	unknown := w.site.Run("reconcile", "--since", "24h", "--dry-run")
	if rig.Contains(t, unknown, "job_today", "job_while_down"); strings.Contains(unknown, "job_yesterday") {
		t.Errorf("the dry run lists %s", unknown)
	}
	w.site.Serve("--exec", noteKey).AwaitLog("PAUSED")
	w.site.Run("reconcile", "--since", "24h")
	w.site.AwaitRuns(2, rig.Waiting)
	w.site.Run("skip", "job_today")
	w.site.Run("resume", "--all")
	w.site.AwaitRuns(2, rig.Done)
	if work := w.site.Read("work"); work != "job_yesterday\njob_today\njob_while_down\n" {
		t.Errorf("the work is %q", work)
	}
}

func TestReloadStartsAndStopsAReconciler(t *testing.T) {
	w := newWorkspace(t)
	server := w.site.Serve("--exec", noteKey)
	w.site.Reload(server, reconciling("all"))
	w.awaitPass()
	w.finish(sumetest.Job{ID: "job_1"}, sumetest.Ending{})
	rig.Eventually(t, "the job to be found", func() bool { return len(w.site.Events()) == 1 })

	const started = "reconciling "
	w.site.Reload(server, reconciling("all")+"# Only a comment is new.")
	w.site.Reload(server, "sources: {sume: {provider: sume}}")
	if n := strings.Count(server.Log(), started); n != 1 {
		t.Errorf("the reconciler was started %d times", n)
	}
	// Another node can reconcile only once this one has stopped.
	w.site.Write("other.yaml", reconciling("all"))
	w.finish(sumetest.Job{ID: "job_2"}, sumetest.Ending{})
	other := w.site.Serve("--config", "other.yaml", "--admin", "127.0.0.1:0")
	rig.Eventually(t, "the other node to find the job", func() bool {
		_, metrics := rig.Get(t, other.ConsoleURL()+"/metrics")
		return strings.Contains(metrics, `hookonce_reconciled_events_total{source="sume"} 1`)
	})
}
