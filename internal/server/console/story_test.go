package console_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

const canceled = `{"event":"job.canceled","job_id":"job_1"}`

func (s *site) apply(verb api.Verb, key string) {
	s.t.Helper()
	counted, err := s.ops.CountChange(s.t.Context(), api.CountRequest{Verb: verb, Filter: api.Filter{Keys: []string{key}, Flow: "deliver"}})
	s.must(err)
	_, err = s.ops.ConfirmChange(s.t.Context(), api.ConfirmRequest{ID: counted.ID})
	s.must(err)
}

func TestTimelineHasEveryChangeInItsOrder(t *testing.T) {
	t.Parallel()
	var passes atomic.Int32
	place := step("place", func(string) (any, error) { return []string{"first-place", "second-place"}[passes.Add(1)-1], nil })
	s := newSite(t, flow("deliver", place, step("tell", refuse)))
	s.complete("job_1")
	for _, verb := range []api.Verb{api.Retry, api.Replay, api.Skip} {
		s.await(1, store.Dead)
		s.apply(verb, "job_1")
	}
	s.complete("job_1")
	s.deliver("sume", canceled)

	s.open("event?key=job_1").says("conflict", "Timeline", "Delivered", "place is done", "first-place", "tell failed",
		"deliver died at tell", "Retried deliver at tell", "tell failed", "deliver died at tell", "Replayed deliver", "place is done", "second-place", "tell failed",
		"Skipped deliver at tell", "1 duplicate acknowledged, and started nothing by ", "Conflict").
		follow("Its&nbsp;body").says(canceled)
}

func TestAfterRetentionStepsKeepTheirOrderAndNothingLeadsNowhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("mix", succeed), step("zip", succeed), step("announce", succeed)))
	s.complete("job_1")
	s.deliver("sume", canceled)
	s.await(1, store.Done)
	_, err := upkeep.Prune(t.Context(), store.Unwrap(s.store), upkeep.Retention{})
	s.must(err)
	s.open("event?key=job_1").says("Timeline", "mix is done", "zip is done", "announce is done", "Retention has removed it").
		lacks("Its body", "Replay", "--refresh")
}

func TestAdviceFitsTheEvent(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", succeed)))
	s.deliver("sume", canceled)
	s.open("event?key=job_1").says("give a flow its source and type, and replay it")
	s.complete("job_1")
	s.open("event?key=job_1").says("a conflict starts nothing").lacks("replay it")

	_, err := s.ops.Import(t.Context(), api.ImportRequest{Source: "sume", Keys: []string{"job_2"}})
	s.must(err)
	s.open("event?key=job_2").says("without a body none can", "Only the key was imported").lacks("replay it")
}

func TestOnlySavedFilesAreServedAndNoneAsAPage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	saver, err := save.NewSaver(save.Config{To: dir})
	if err != nil {
		t.Fatal(err)
	}
	draw := hookonce.ActionFunc(func(ctx context.Context, a *hookonce.Attempt) (any, error) {
		return nil, errors.Join(
			saver.SaveFile(ctx, a, "page.html", strings.NewReader("<script>"), -1),
			saver.SaveFile(ctx, a, "gone.png", strings.NewReader("\x89PNG\r\n\x1a\n"), -1),
		)
	})
	claim := func(string) (any, error) { return save.Output{Files: []save.File{{Location: "/etc/hostname"}}}, nil }
	s := newSite(t, flow("deliver", hookonce.Step{Name: "draw", Action: draw}, step("backend", claim)))
	s.complete("job_1")
	p := s.open("event?key=job_1").until("backend is done").says("page.html text/html", "8 B, from draw", `"files": [`)
	s.open("./").says("Saved files", dir, "16 B in 2 files")

	served := p.follow("page.html").is(http.StatusOK).Header()
	if served.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(served.Get("Content-Security-Policy"), "sandbox;") {
		t.Errorf("the headers are %q", served)
	}
	s.open("file?key=job_1&step=backend").is(http.StatusNotFound)
	s.must(os.Remove(filepath.Join(dir, "job_1", "gone.png")))
	p.follow("gone.png").is(http.StatusNotFound).says("gone.png has been removed")
}

func TestWhatIsCutLeadsToTheWhole(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", 20_000) + "the-end"
	s := newSite(t, flow("deliver", step("tell", func(string) (any, error) { return long, nil })))
	s.complete("job_1")
	s.open("event?key=job_1").until("tell is done").lacks("the-end").follow("The whole output").says("the-end")

	binary := store.Event{Source: "sume", Key: "blob", Origin: store.Webhook, Body: []byte{0xff, 0, 1}}
	_, err := intake.Accept(t.Context(), store.Unwrap(s.store), intake.NewEvent{Event: binary})
	s.must(err)
	saved := s.open("event?key=blob").says("It is not text").follow("As received")
	if got := saved.Header().Get("Content-Disposition"); got != "attachment; filename=body.bin" || saved.Body.String() != string(binary.Body) {
		t.Errorf("got %q, with %q", saved.Body, got)
	}
}

func TestLatin1BodyIsText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	e := store.Event{Source: "sume", Key: "form", Origin: store.Webhook, Body: []byte("name=Ren\xe9e")}
	_, err := intake.Accept(t.Context(), store.Unwrap(s.store), intake.NewEvent{Event: e})
	s.must(err)
	whole := s.open("event?key=form").says("name=Renée").follow("As received")
	if got := whole.Header().Get("Content-Type"); got != "text/plain; charset=iso-8859-1" || whole.Body.String() != string(e.Body) {
		t.Errorf("got %q, as %q", whole.Body, got)
	}
}

func TestErasedEventSaysSoAndKeepsItsProgress(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("files", succeed), step("tell", refuse), step("log", succeed)))
	s.complete("job_1")
	s.await(1, store.Dead)
	_, err := s.ops.Erase(t.Context(), api.EraseRequest{Filter: api.Filter{Keys: []string{"job_1"}}, Yes: true})
	s.must(err)
	s.open("event?key=job_1").
		says("erased", "files: done", "tell: skipped", "log: not reached", "Timeline", "Erased", "Body", "Erased at", "UTC").
		lacks("Retention", "there is no order")
}

func TestStoryDatesAStepAtItsEndAndRemembersAHold(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	serial := flow("deliver", step("tell", func(string) (any, error) {
		<-release
		return nil, nil
	}))
	serial.Serial = []string{"body:event"}
	s := newSite(t, serial)
	s.complete("job_1", "job_2")
	s.await(1, store.Running)
	s.complete("job_1") // This duplicate comes while the step runs.
	time.Sleep(200 * time.Millisecond)
	close(release)
	s.await(2, store.Done)

	s.open("event?key=job_1").says("Delivered", "1 duplicate", "tell is done").lacks("was held")
	s.open("event?key=job_2").says("Delivered", "deliver was held", "behind an earlier run of its group", "tell is done")
	story, err := s.ops.Story(t.Context(), api.StoryRequest{Key: "job_2"})
	if s.must(err); len(story.Timeline) != 3 || story.Timeline[1].Title != "deliver was held" {
		t.Errorf("the API's timeline is %+v", story.Timeline)
	}
}

func TestOverdueAlertLeadsToItsJob(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.inbox.Expect(t.Context(), "sume", "job_1", hookonce.Expectation{Within: time.Millisecond}))
	s.open("events?type=job.overdue").until("job.overdue@").follow("job.overdue@").
		says("This alert is about the job job_1 of sume").follow(">job_1<").says("Expected", "Overdue")
}
