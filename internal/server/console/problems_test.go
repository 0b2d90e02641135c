package console_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/stats"
)

// dieOf returns a step that ends each run with the error for the part of its key before the underscore.
func dieOf(errorTexts map[string]string) hookonce.Step {
	return step("tell", func(key string) (any, error) {
		prefix, _, _ := strings.Cut(key, "_")
		return nil, hookonce.Permanent(errors.New(errorTexts[prefix]))
	})
}

func TestErrorCodesMakeProblemsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", dieOf(map[string]string{
		"auth": `{"error":"auth/user-not-found"}`, "quota": `{"error":"storage/quota-exceeded"}`,
	})))
	s.complete(append(jobs("auth_", 3), jobs("quota_", 2)...)...)
	s.await(5, store.Dead)
	s.open("./").says("3 runs at", "user-not-found", "2 runs at", "quota-exceeded").
		follow("Skip this problem").until("skip 3 runs?").says("Their last error", "3 runs", "user-not-found").
		press("skip 3 runs").until("Skipped 3 runs.").says("belong to problem", "user-not-found").lacks("quota")
}

func TestProblemOfAnEarlierRuleKeepsItsIDAndShowsWhatItHasMerged(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", dieOf(map[string]string{"one": "E1001", "two": "E2002"})))
	s.complete(append(jobs("one_", 3), jobs("two_", 2)...)...)
	s.await(5, store.Dead)
	s.must(store.Unwrap(s.store).Write(t.Context(), func(tx *store.Txn) error {
		_, err := tx.Exec(`UPDATE runs SET problem = '5f1c09a2be47'`)
		return err
	}))
	s.open("./").says("5 runs at").follow("Skip this problem").until("skip 5 runs?").
		says("problem 5f1c09a2be47", "Their last errors", "3 runs E1001", "2 runs E2002").lacks("The rest").
		press("skip 5 runs").until("Skipped 5 runs.")
}

func TestErrorsThatDifferInAnIDHideNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", func(key string) (any, error) {
		if key == "rare" {
			return nil, hookonce.Permanent(errors.New("the disk is full"))
		}
		return refuse(key)
	})))
	s.complete(append([]string{"rare"}, jobs("job_", 12)...)...)
	s.await(13, store.Dead)
	s.open("change?verb=retry").until("retry 13 runs?").says("the disk is full", "errors of 10 of the 13 runs")
}

func TestStepThatIsDownShowsItsPresentCauseAndAllThatWaits(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", func(key string) (any, error) {
		if strings.HasPrefix(key, "old") {
			return refuse(key)
		}
		return nil, hookonce.Outage(errors.New("connection refused"))
	})))
	s.complete(jobs("old_", 40)...)
	s.await(40, store.Dead)
	s.complete(jobs("job_", 6)...)
	s.open("./").until("which is down")
	s.open("flows").press("Pause deliver/tell")
	s.complete(jobs("late_", 24)...)

	s.open("./").says("40 runs at deliver / tell · dead", "30 runs held up at deliver / tell, which is down", "tried · paused").
		says("Steps", "tell down paused connection refused").lacks("retrying")
	s.open("flows").says("connection refused").lacks("there is no order")
}

func TestRunsOfARemovedFlowCanBeSkippedWhereTheyAreShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("tell", refuse)))
	s.complete("job_1", "job_2")
	s.await(2, store.Dead)
	s.stop()
	s.run(flow("other", step("keep", succeed)))
	s.open("./").follow("Skip the runs at deliver/tell").until("skip 2 runs?")
	s.open("flows").follow("Skip its runs").until("skip 2 runs?").press("skip 2 runs").until("Skipped 2 runs.")
}

func TestOverviewSaysHowManyCausesOfRejectionItLeavesOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var report stats.Report
	for i := range 4 {
		cause := fmt.Sprint("no source has its path, /", i)
		report.Rejections = append(report.Rejections, stats.Rejection{At: time.Now(), Status: 404, Cause: cause, Count: 1})
	}
	s.must(s.ops.RecordTraffic(t.Context(), report))
	s.open("./").follow("1 more cause").says("/3", "/2", "/1", "/0")
}

func TestRunThatWaitsAtAStepWhichMayBeRenamedSaysWhatToDo(t *testing.T) {
	t.Parallel()
	s := newSite(t, flow("deliver", step("mail", succeed), step("log", succeed)))
	s.open("flows").press("Pause deliver/log")
	s.complete("job_1")
	s.open("event?key=job_1").until("mail is done")
	s.must(s.inbox.SetFlows([]hookonce.Flow{flow("deliver", step("tell", succeed), step("log", succeed))}))
	s.open("flows").press("Resume deliver/log")

	const why, advice = "waiting to hear whether its step is new or renamed", "add was: mail to it"
	s.open("event?key=job_1").until(why).says(advice, "Skip…").lacks("Retry now")
	s.open("events").says(why)
	s.open("./").until(advice)
	s.open("flows").says(advice)
	report, err := s.ops.Retry(t.Context(), api.ChangeRequest{Yes: true})
	if s.must(err); report.Runs != 0 || len(report.PassedOver) != 1 {
		t.Errorf("a retry, which could send the mail again, reports %+v", report)
	}
}
