package upgrade

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// studioConfig has a step for each way to wait. Every job passes the two saves, so each waits in mid-flow.
const studioConfig = `url: ` + rig.LinkBase + `
flows:
  deliver:
    events: [job.completed]
    serial: body:customer
    steps:
      - {name: folder, save: {to: media, link: 1d, allow_private: true}}
      - {name: bucket, save: {%[2]s, link: 1d, allow_private: true}}
      - {name: order, if: '{{ eq .Key "early" "expected" "overdue" }}', context: {within: 1h}}
      - {name: later, if: '{{ eq .Key "delayed" }}', delay: 1h, exec: "true"}
      - {name: review, if: '{{ eq .Key "paused" }}', exec: "true"}
      - {name: gpu, if: '{{ eq .Key "leased" "pulled" }}', pull: ` + gpuToken + `}
      - {name: tell, forward: {url: "%[1]s/tell", input: envelope}, retry: {first: 1h}}
  late:
    source: hookonce
    events: [job.overdue]
    steps:
      - forward: {url: "%[1]s/late", input: envelope}
`

const (
	gpuToken    = "the-token-of-the-worker"
	expectation = `{"context": {"order": 17}, "within": "1h"}`
)

func TestUpgradeByTheChangelog(t *testing.T) {
	t.Parallel()
	s3 := testbed.S3(t)
	t.Run("all that waits goes on", func(t *testing.T) {
		onBothStores(t, func(t *testing.T, s store) {
			u := newStudio(t, s, s3, studioConfig)
			leased := u.leaveWorkWaiting()
			before := u.oldEvents()
			u.upgrade()
			u.checkStillWaiting(before)
			u.checkWorkGoesOn(leased)
			u.checkExpectationsGoOn()
			u.checkFiles(before)
		})
	})
	t.Run("a bucket without url", func(t *testing.T) {
		onBothStores(t, func(t *testing.T, s store) { testPresignedLinks(t, s, s3) })
	})
}

// leaveWorkWaiting has the release stop a run for each reason. It returns the task that a worker holds.
func (u *studio) leaveWorkWaiting() task {
	runOld(u.t, u.site, "pause", "deliver/review")
	u.app().Want(http.StatusCreated, "PUT /expectations/sume/expected", expectation)
	u.app().Want(http.StatusCreated, "PUT /expectations/sume/lost", expectation)
	u.app().Want(http.StatusCreated, "PUT /expectations/sume/overdue", `{"context": {"order": 17}, "within": "1ms"}`)
	u.deliver("leased", "")
	leased := u.claim()
	u.deliver("retrying", "ann")
	u.deliver("held", "ann")
	for _, key := range []string{"done", "dead", "delayed", "paused", "pulled", "early"} {
		u.deliver(key, "")
	}
	for key, want := range map[string]string{
		"done": "tell done", "dead": "tell dead", "retrying": "tell waiting", "held": "folder waiting turn",
		"delayed": "later waiting delay", "paused": "review waiting", "pulled": "gpu waiting", "early": "order waiting context",
	} {
		u.awaitRun(key, want)
	}
	rig.Eventually(u.t, "the failed attempt and the alert", func() bool {
		return u.event("retrying").Runs[0].Error != "" &&
			u.store.number(`SELECT count(*) FROM runs WHERE flow = 'late' AND state = 'done'`) == 1
	})
	return leased
}

// oldEvents returns the events that have reached their steps, as the release shows them.
func (u *studio) oldEvents() map[string]event {
	events := map[string]event{}
	for _, key := range []string{"done", "dead", "retrying", "held", "delayed", "paused", "pulled", "early"} {
		events[key] = u.event(key)
	}
	return events
}

// checkStillWaiting checks that the upgrade has started no run early, and has put off none.
func (u *studio) checkStillWaiting(before map[string]event) {
	u.deliver("new", "")
	u.awaitRun("new", "tell done")
	for key, old := range before {
		now := u.event(key)
		if got, want := now.Runs[0].standing, old.Runs[0].standing; got != want {
			u.t.Errorf("the run of %s is now %+v, and was %+v", key, got, want)
		}
		if !reflect.DeepEqual(now.Attempts, old.Attempts) {
			u.t.Errorf("the attempts of %s are now %+v, and were %+v", key, now.Attempts, old.Attempts)
		}
	}
}

func (u *studio) checkWorkGoesOn(leased task) {
	if got := u.worker().Try("POST /done", fmt.Sprintf(`{"lease": %q}`, leased.Lease)); got.Status/100 != 4 {
		u.t.Errorf("a lease from before the upgrade got %d", got.Status)
	}
	// This stands for an hour's wait, in which a delay, a retry and a lease come to their ends.
	u.store.execute(`UPDATE runs SET due_at = due_at - 3600000000, since = since - 3600000000
		WHERE due_at IS NOT NULL AND step IN ('later', 'tell', 'gpu')`)
	u.site.Run("resume", "deliver/review")
	u.site.Run("retry", "dead")
	u.app().Want(http.StatusCreated, "PUT /expectations/sume/early", expectation)
	for range 2 {
		next := u.claim()
		if next.Envelope.Key == "leased" && next.IdempotencyKey != leased.IdempotencyKey {
			u.t.Errorf("the task has the idempotency key %s, and had %s", next.IdempotencyKey, leased.IdempotencyKey)
		}
		u.worker().Want(http.StatusNoContent, "POST /done", fmt.Sprintf(`{"lease": %q}`, next.Lease))
	}

	for key, times := range map[string]int{
		"done": 1, "dead": 2, "retrying": 2, "held": 1, "delayed": 1, "paused": 1, "pulled": 1, "leased": 1, "early": 1,
	} {
		u.awaitRun(key, "tell done")
		told := u.backend.about(key)
		if len(told) != times || told[0].idempotencyKey != told[times-1].idempotencyKey {
			u.t.Errorf("the backend should have heard %d times of %s, under one key: %+v", times, key, told)
		}
		if n := u.backend.downloadsOf(key); n != 2 {
			u.t.Errorf("the file of %s was downloaded %d times, for two steps", key, n)
		}
	}
	if u.backend.about("held")[0].number < u.backend.about("retrying")[1].number {
		u.t.Error("the held run has passed the one before it")
	}
}

func (u *studio) checkExpectationsGoOn() {
	// The application repeats its request, and so learns a URL that the release never gave it.
	var repeat struct {
		WebhookURL string `json:"webhook_url"`
	}
	u.decode(u.app().Want(http.StatusOK, "PUT /expectations/sume/expected", expectation), &repeat)
	if link, err := url.Parse(repeat.WebhookURL); err != nil || link.RawQuery == "" {
		u.t.Errorf("the expectation has the webhook URL %q", repeat.WebhookURL)
	}
	for _, key := range []string{"expected", "overdue"} {
		u.deliver(key, "")
		u.awaitRun(key, "tell done")
		if got := string(u.backend.about(key)[0].Steps.Order); got != `{"order":17}` {
			u.t.Errorf("%s has the context %s", key, got)
		}
	}

	u.store.execute(`UPDATE expectations SET deadline = deadline - 3600000000, check_at = check_at - 3600000000
		WHERE id = 'lost'`)
	rig.Eventually(u.t, "the lost job's alert", func() bool { return slices.Contains(u.backend.overdueJobs(), "lost") })
	if got := u.backend.overdueJobs(); !slices.Equal(got, []string{"overdue", "lost"}) {
		u.t.Errorf("the jobs that were reported as overdue are %q", got)
	}
}

// checkFiles checks the links that the release gave out, and those that its files have had since.
func (u *studio) checkFiles(before map[string]event) {
	old := before["done"].Runs[0].Outputs
	links := []string{old.Folder.Files[0].URL, old.Bucket.Files[0].URL}
	u.wantFiles("done", links...)
	told := u.backend.about("delayed")[0]
	if len(told.Files) != 2 {
		u.t.Fatalf("the delayed run was given the files %+v", told.Files)
	}
	u.wantFiles("delayed", told.Steps.Folder.Files[0].URL, told.Steps.Bucket.Files[0].URL, told.Files[0].URL, told.Files[1].URL)

	u.site.Run("replay", "done", "--flow", "deliver")
	u.site.Run("wait", "done")
	now := u.event("done").Runs[0].Outputs
	if now.Folder.Files[0].Location != old.Folder.Files[0].Location || now.Bucket.Files[0].Location != old.Bucket.Files[0].Location {
		u.t.Errorf("a replay has saved %+v, in place of %+v", now, old)
	}
	u.wantFiles("done", links...)

	u.site.Run("erase", "done")
	for i, status := range []int{http.StatusGone, http.StatusNotFound} {
		rig.Eventually(u.t, "an erased file's link to stop", func() bool { return u.open(links[i]).Status == status })
	}
}

func testPresignedLinks(t *testing.T, s store, s3 *testbed.S3Server) {
	u := newStudio(t, s, s3, `
flows:
  deliver:
    events: [job.completed]
    steps:
      - {name: bucket, save: {%[2]s, link: 1d, allow_private: true}}
      - {name: tell, forward: {url: "%[1]s/tell", input: envelope}}
`)
	runOld(t, u.site, "pause", "deliver/tell")
	u.deliver("job_1", "")
	u.awaitRun("job_1", "tell waiting")
	old := u.event("job_1").Runs[0].Outputs.Bucket.Files[0].URL
	u.upgrade()
	u.site.Run("resume", "deliver/tell")
	u.awaitRun("job_1", "tell done")
	u.wantFiles("job_1", old, u.backend.about("job_1")[0].Steps.Bucket.Files[0].URL, u.site.Show("job_1").Files[0].URL)
}
