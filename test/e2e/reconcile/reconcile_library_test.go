package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/internal/testbed/fakeapi"
	"github.com/hookonce/hookonce/provider/stripe"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/store/sqlite"
	"github.com/hookonce/hookonce/test/rig"
)

// lostWebhook marks a job as one with a webhook. Nothing is sent to it.
const lostWebhook = "http://127.0.0.1/lost"

// runProgramBeside runs an inbox with one flow on the site's store, and returns the keys that it works on.
func runProgramBeside(t *testing.T, site *rig.Site, source hookonce.Source, eventType string) <-chan string {
	store, err := sqlite.Open(t.Context(), site.Path("hookonce.db"))
	if err != nil {
		t.Fatal(err)
	}
	worked := make(chan string, 10)
	note := hookonce.ActionFunc(func(_ context.Context, a *hookonce.Attempt) (any, error) {
		worked <- a.Event.Key
		return nil, nil
	})
	inbox, err := hookonce.New(store, hookonce.Config{
		Logger:  slog.New(slog.NewTextHandler(t.Output(), nil)),
		Sources: []hookonce.Source{source},
		Flows: []hookonce.Flow{{
			Name: "mine", Source: source.Name, Events: []string{eventType},
			Steps: []hookonce.Step{{Name: "note", Action: note}},
		}},
	})
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- inbox.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := errors.Join(<-stopped, store.Close()); err != nil {
			t.Error(err)
		}
	})
	rig.Eventually(t, "the program to announce itself", func() bool { return site.Status().Nodes == 1 })
	return worked
}

func TestProgramsFlowRunsForWhatAServerBesideItFinds(t *testing.T) {
	w := newWorkspace(t)
	source := hookonce.Source{Name: "sume", Provider: sume.Provider{}, Secrets: []string{rig.Secret}}
	worked := runProgramBeside(t, w.site, source, sume.JobCompleted)
	w.site.Write("hookonce.yaml", reconciling("webhook"))
	w.site.Serve()
	w.awaitPass()

	w.finish(sumetest.Job{ID: "job_old"}, sumetest.Ending{At: time.Now().Add(-time.Hour)})
	w.site.Run("reconcile", "job_old", "--no-flows")
	if runs := w.site.Show("job_old").Runs; len(runs) > 0 {
		t.Errorf("--no-flows started %+v", runs)
	}
	w.finish(sumetest.Job{ID: "job_lost", WebhookURL: lostWebhook}, sumetest.Ending{Lost: true})
	w.site.AwaitRuns(1, rig.Done)
	if key := <-worked; key != "job_lost" {
		t.Errorf("the program worked on %s", key)
	}
}

func TestServerTakesTheStripeEventsThatAProgramBesideItWants(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewStripe(t)
	site := rig.NewSite(t)
	source := hookonce.Source{Name: "payments", Provider: stripe.Provider{}, Secrets: []string{rig.Secret}}
	worked := runProgramBeside(t, site, source, "invoice.*")
	site.Write("hookonce.yaml", fmt.Sprintf(`sources:
  payments: {provider: stripe, secrets: %s, reconcile: {api_key: %s, base_url: %q, every: 100ms, grace: 0}}
`, rig.Secret, fake.Key, fake.URL))
	site.Serve()
	rig.Eventually(t, "a pass", func() bool { return fake.Asked("") > 0 })

	fake.Add("evt_unwanted", "charge.failed", time.Now())
	fake.Add("evt_wanted", "invoice.paid", time.Now())
	site.AwaitRuns(1, rig.Done)
	if key := <-worked; key != "evt_wanted" || len(site.Events()) != 1 {
		t.Errorf("the program worked on %s, and the events are %+v", key, site.Events())
	}
}

func TestLibraryExampleFindsAJobThatEndedWhileItWasDown(t *testing.T) {
	testbed.SkipIfShort(t, "it builds the example")
	w := newWorkspace(t)
	program := rig.Program(t, "examples/library")
	start := func() *rig.Server {
		cmd := exec.CommandContext(t.Context(), program, "-listen", "127.0.0.1:0")
		cmd.Dir = w.site.Dir
		cmd.Env = w.site.Command().Env
		return w.site.Start(cmd)
	}
	ending := sumetest.Ending{Files: []sumetest.File{{Name: "a.txt", Content: []byte("hello")}}}
	first := start()
	w.awaitPass()
	w.finish(sumetest.Job{ID: "job_delivered", WebhookURL: first.URL}, ending)
	first.AwaitLog("job job_delivered is ready")
	first.Stop()

	ending.Lost = true
	w.finish(sumetest.Job{ID: "job_missed", WebhookURL: first.URL}, ending)
	w.SetQuirks(sumetest.Quirks{Skew: 10 * time.Minute}) // By Sume's clock, the webhook's grace is over.
	start().AwaitLog("job job_missed is ready")
	files, _ := filepath.Glob(w.site.Path("artifacts/job_missed/*"))
	if len(files) != 1 || w.site.Show("job_missed").Origin != "reconcile" {
		t.Fatalf("the files are %q, and the event is %+v", files, w.site.Show("job_missed"))
	}
	if content, err := os.ReadFile(files[0]); string(content) != "hello" {
		t.Errorf("the file holds %q, %v", content, err)
	}
}

func TestSourceWithNoSecretNeitherAwaitsNorMissesAWebhook(t *testing.T) {
	w := newWorkspace(t)
	delete(w.site.Env, rig.SecretVariable)
	w.site.Write("hookonce.yaml", strings.Replace(reconciling("all"), "grace: 0", "grace: 1h", 1)+`
flows:
  work: {source: sume, events: [job.completed], steps: [exec: "echo $HOOKONCE_KEY >> work"]}
  alerts: {source: hookonce, events: ["*"], steps: [exec: "echo $HOOKONCE_TYPE >> alerts"]}
`)
	w.site.Launch(w.site.Command("serve"))
	rig.Eventually(t, "the first pass", func() bool { return len(w.Requests()) > 0 })
	w.finish(sumetest.Job{ID: "job_1", WebhookURL: lostWebhook}, sumetest.Ending{Lost: true})
	awaitFile(t, w.site, "work", "job_1")

	// An alert of another kind shows that the checks have run since the job was taken.
	w.Break(sumetest.Fault{Status: http.StatusForbidden})
	awaitFile(t, w.site, "alerts", "reconcile.failing")
	if events := w.site.Run("events", "list"); strings.Contains(events, "webhooks.missed") {
		t.Errorf("the events are:\n%s", events)
	}
}

func TestManualsRecipePassesOverARefusedSubmit(t *testing.T) {
	w := newWorkspace(t)
	manual, err := os.ReadFile(rig.RepoPath("docs/reconciling.md"))
	condition := regexp.MustCompile(`(?m)if: ".*retryable.*"$`).Find(manual)
	if condition == nil {
		t.Fatalf("the manual has no recipe: %v", err)
	}
	w.site.Write("hookonce.yaml", reconciling("webhook")+`
flows:
  apologise:
    events: [job.failed]
    steps:
      - `+string(condition)+`
        exec: echo $HOOKONCE_KEY >> work
`)
	server := w.site.Serve()
	w.awaitPass()
	retryable := sumetest.Ending{Event: sume.JobFailed, Error: &sume.JobError{Code: "busy", Retryable: true}, Lost: true}
	final := sumetest.Ending{Event: sume.JobFailed, Error: &sume.JobError{Code: "generation_rejected"}, Lost: true}
	w.finish(sumetest.Job{ID: "job_refused", WebhookURL: lostWebhook, IdempotencyKey: "order-1"}, retryable)
	w.finish(sumetest.Job{ID: "job_failed", WebhookURL: lostWebhook, IdempotencyKey: "order-2"}, final)
	server.Deliver("/", `{"event":"job.failed","job_id":"job_retryable","error":{"retryable":true}}`)
	server.Deliver("/", `{"event":"job.failed","job_id":"job_no_error"}`)
	w.site.AwaitRuns(4, rig.Done)
	if work := slices.Sorted(slices.Values(rig.Lines(w.site.Read("work")))); fmt.Sprint(work) != "[job_failed job_no_error job_retryable]" {
		t.Errorf("the work is %q", work)
	}
}
