package console_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/testbed"
)

func jobs(prefix string, n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint(prefix, i))
	}
	return ids
}

func TestAProblemIsRetriedWithoutTheOthers(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	files := step("files", func(key string) (any, error) {
		if mended.Load() || !strings.HasPrefix(key, "disk") {
			return nil, nil
		}
		return nil, hookonce.Permanent(fmt.Errorf("no room for %s", key))
	})
	tell := step("tell", func(key string) (any, error) {
		if mended.Load() {
			return nil, nil
		}
		return refuse(key)
	})
	s := newSite(t, flow("deliver", files, tell))
	s.complete(append(jobs("disk_", 2), jobs("job_", 3)...)...)
	s.await(5, store.Dead)

	overview := s.open("./").says("Problems", "3 runs at deliver / tell", "there is no order for job_2", "2 runs at deliver / files", "no room for disk_1", "Events")
	overview.follow(">2<").says("disk_1", "no room for disk_1", "disk_0").lacks("job_")
	s.open("events?error=no+order").says("job_2").lacks("disk_")
	mended.Store(true)
	overview.follow("Retry this problem at deliver/files").
		until("retry 2 runs?").
		says("retry 2 runs?", "of flow deliver", "at step files", "no room for disk_1").
		press("retry 2 runs").until("Retried 2 runs.")
	s.await(2, store.Done)
	s.await(3, store.Dead)
}

func TestConfirmedChangeTakesOnlyWhatWasCountedAndOnlyOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", succeed)))
	s.open("flows").press("Pause everything")
	s.complete(jobs("early_", 4)...)
	asked := s.open("change?verb=skip&state=waiting&since=1h").until("skip 4 runs?").says("that are waiting", "received since", "UTC")
	s.complete(jobs("late_", 7)...)
	_, err := s.ops.Skip(t.Context(), api.ChangeRequest{Filter: api.Filter{Keys: []string{"early_0"}}})
	s.must(err)

	action := asked.target(form, "skip 4 runs")
	var presses sync.WaitGroup
	for range 3 {
		presses.Go(func() { s.request(http.MethodPost, action, "") })
	}
	presses.Wait()
	asked.press("skip 4 runs").until("Skipped 3 runs of 4.").says("Passed over: 1 moved on meanwhile.")
	s.await(4, store.Skipped)
	s.await(7, store.Waiting)
}

func TestReplayFromAListTakesOnlyThatList(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.complete(jobs("old_", 5)...)
	s.stop()
	var calls atomic.Int32
	s.run(flow("archive", step("keep", func(string) (any, error) { return calls.Add(1), nil })))
	s.complete("new_1", "new_2")
	s.await(2, store.Done)

	s.open("change?replay=archive").until("replay 7 runs?").says("whether or not it has run before")
	s.open("change?replay=archive&event=sume/old_1&event=sume/new_1&event=sume/old_3").until("replay 3 runs?").says("3 ticked events")
	asked := s.open("change?flow=archive&replay=archive").until("replay 2 runs?")
	asked.press("replay 2 runs").until("Replayed 2 runs.")
	s.await(2, store.Done)
	asked.press("replay 2 runs").says("Replayed 2 runs.")
	if s.await(2, store.Done); calls.Load() != 4 {
		t.Errorf("the step ran %d times, want 4", calls.Load())
	}
}

func TestChangeGoesOnWithoutItsPage(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", refuse)))
	s.complete(jobs("job_", 3)...)
	s.await(3, store.Dead)
	s.stop()
	counted, err := s.ops.CountChange(t.Context(), api.CountRequest{Verb: api.Skip})
	s.must(err)
	s.must(changes.Confirm(t.Context(), store.Unwrap(s.store), counted.ID, nil))
	s.open("./").says("A skip is under way: 0 runs changed, and 3 to go").follow("Follow it").says("Skipped 0 of 3 runs. It goes on if you leave")

	s.run()
	s.open("./").until("A skip has ended. Skipped 3 runs.").follow("See its result").says("Skipped 3 runs.")
	s.open("./").lacks("A skip")
}

func TestRetryNowActsOnceForEachButton(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", refuse)))
	s.complete("job_1")
	first := s.open("event?key=job_1").until("deliver is dead")
	first.press("Retry now").until("attempt 2").until("deliver is dead")
	again := first.press("Retry now")
	if n := strings.Count(again.Body.String(), "Retried deliver at tell"); n != 1 {
		t.Errorf("the run was retried %d times", n)
	}
	again.press("Retry now").until("attempt 3")
}

func TestRunOfAFlowThatIsGoneCanOnlyBeSkipped(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", refuse)))
	s.complete("job_1")
	before := s.open("event?key=job_1").until("deliver is dead")
	s.stop()
	s.run(flow("other", step("keep", succeed)))

	s.open("event?key=job_1").says("no node has this flow", "Skip…", "other matches").lacks("Retry now", "Skip… Replay…")
	before.press("Retry now").says("There is nothing to retry", "Passed over: 1 of a flow that no node has")
	s.open("flows").says("deliver", "No node has this flow", "Dead 1")
}

func TestResumeLiftsOnePause(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("files", succeed), step("tell", succeed)))
	all := s.open("flows").press("Pause deliver/files").press("Pause deliver/tell").press("Pause everything")
	all.press("Resume deliver/files").is(http.StatusOK).says("files Pause paused with everything", "tell Resume paused paused with everything")
	s.open("./").press("Resume everything").says("Paused: deliver/tell").lacks("everything", "Paused: deliver/files")
}

func TestActionThatALoginInterruptedIsOfferedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", succeed)))
	offer := s.open(s.open("./").target(form, "Pause deliver/tell")).says("Pause deliver/tell?")
	s.open("./").lacks("Paused")
	offer.press("Do it now").says("Paused: deliver/tell")
}

func TestStepThatIsDownSaysWhyEvenWhenPausedAndNotWhenEmpty(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", func(string) (any, error) { return nil, hookonce.Outage(errors.New("connection refused")) })))
	s.complete(jobs("job_", 6)...)
	s.open("./").until("tell down connection refused").press("Pause deliver/tell").says("tell down paused connection refused")
	_, err := s.ops.Skip(t.Context(), api.ChangeRequest{Yes: true})
	s.must(err)
	testbed.Eventually(t, "every run to be skipped", func() bool { return !strings.Contains(s.open("./").Body.String(), "Problems") })
	s.open("./").lacks("down")
}
