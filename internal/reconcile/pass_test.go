package reconcile_test

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

func TestLostJobBecomesTheEventOfItsWebhook(t *testing.T) {
	w := newWorld(t)
	r := w.started(time.Hour, reconcile.Config{})
	w.SetQuirks(sumetest.Quirks{SlimList: true})
	for _, event := range []string{sume.JobCompleted, sume.JobFailed, sume.JobCanceled} {
		w.end(w.submit(sumetest.Job{ID: event, WebhookURL: hook, IdempotencyKey: "order-17"}), sumetest.Ending{Event: event})
	}
	if report := w.pass(r); report.Seen != 3 || report.Accepted != 3 || report.Pending != 0 {
		t.Errorf("the report is %+v", report)
	}
	for event, runs := range map[string]int{sume.JobCompleted: 1, sume.JobFailed: 0, sume.JobCanceled: 0} {
		d, body := w.show(event)
		if d.Type != event || d.Origin != api.OriginReconcile || d.Labels["idempotency_key"] != "order-17" || len(d.Runs) != runs {
			t.Errorf("the event is %+v", d.Event)
		}
		got, err := sume.Parse(body)
		if err != nil || got.Event != event || got.JobID != event || len(got.Payload.Artifacts) != runs || (got.Error == nil) != (got.Status == "OK") {
			t.Errorf("the body is %s, %v", body, err)
		}
	}
}

func TestOddIDsAndLabelsAreStorable(t *testing.T) {
	w := newWorld(t)
	r := w.started(time.Hour, reconcile.Config{})
	w.SetQuirks(sumetest.Quirks{SlimList: true})
	for _, id := range []string{"job\x00_1", "../a?b#c", strings.Repeat("long", 100)} {
		w.end(w.submit(sumetest.Job{ID: id, WebhookURL: hook, IdempotencyKey: "\x00" + strings.Repeat("é", 5000)}), sumetest.Ending{})
		w.pass(r)
		d, body := w.show(event.Key(id))
		if label := d.Labels["idempotency_key"]; len(label) > 1100 || !strings.HasPrefix(label, "\uFFFDé") {
			t.Errorf("the label is %q", label)
		}
		if got, _ := sume.Parse(body); got.JobID != id {
			t.Errorf("the body is %s", body)
		}
	}
}

func TestFirstStartTakesNoJobThatEndedEarlier(t *testing.T) {
	for _, skew := range []time.Duration{0, 3 * time.Hour, -3 * time.Hour} {
		t.Run(fmt.Sprint("Sume's clock is ahead by ", skew), func(t *testing.T) {
			w := newWorld(t)
			w.SetQuirks(sumetest.Quirks{Skew: skew})
			r := w.started(time.Hour, reconcile.Config{Grace: 5 * time.Minute})
			w.lost("before", 2*time.Hour-skew, 70*time.Minute-skew) // Its updated_at is now.
			w.lost("after", 2*time.Hour-skew, 50*time.Minute-skew)
			w.lost("in its grace", 2*time.Hour-skew, -skew)
			for id, created := range map[string]time.Duration{"untimed before": 70 * time.Minute, "untimed after": 50 * time.Minute} {
				w.end(w.submit(sumetest.Job{ID: id, WebhookURL: hook, CreatedAt: ago(created - skew)}), sumetest.Ending{Event: sume.JobFailed, Untimed: true})
			}
			w.end(w.submit(sumetest.Job{ID: "canceled after", WebhookURL: hook, CreatedAt: ago(2*time.Hour - skew)}),
				sumetest.Ending{Event: sume.JobCanceled, At: ago(50*time.Minute - skew)})
			for range 2 {
				w.pass(r)
				w.wantKeys("after", "untimed after", "canceled after")
			}
		})
	}
}

func TestPassReadsBackToTheMarkLessTheLookback(t *testing.T) {
	w := newWorld(t)
	r := w.started(90*day, reconcile.Config{})
	w.check(polls.Record(t.Context(), w.store, r.Lease(), polls.Poll{Mark: polls.Mark{Start: ago(90 * day), At: ago(30 * day)}}))
	w.lost("too far back", 40*day, 20*day)
	w.bury(32 * day)
	want := []string{"ended late"}
	w.lost("ended late", 30*day+20*time.Hour, 29*day)
	for i := range 8 {
		want = append(want, fmt.Sprint("during the outage ", i), fmt.Sprint("before it ", i))
		w.lost(want[len(want)-2], 20*day, 20*day)
		w.lost(want[len(want)-1], 30*day+time.Hour, 30*day)
	}
	began := time.Now()
	w.pass(r)
	w.wantKeys(want...)
	if at := w.mark().At; at.Before(began) || at.After(time.Now()) {
		t.Errorf("the mark is at %v, and the pass began at %v", at, began)
	}
}

// pendingBehind returns a node for which the jobs are pending, and behind the lookback.
func pendingBehind(w *world, ids ...string) *reconcile.Reconciler {
	for _, id := range ids {
		w.submit(sumetest.Job{ID: id, WebhookURL: hook, CreatedAt: ago(10 * day)})
	}
	r := w.started(time.Hour, reconcile.Config{})
	if report := w.pass(r); report.Pending != len(ids) {
		w.t.Fatalf("the report is %+v", report)
	}
	w.bury(5 * day)
	return r
}

func TestUnfinishedJobIsFoundHoweverLate(t *testing.T) {
	w := newWorld(t)
	r := pendingBehind(w, "timed", "untimed", "delivered")
	w.pass(r)
	w.end("timed", sumetest.Ending{})
	w.end("untimed", sumetest.Ending{Event: sume.JobFailed, Untimed: true})
	_, err := intake.Accept(t.Context(), w.store, intake.NewEvent{Event: store.Event{Source: "sume", Key: "delivered", Origin: store.Webhook}})
	w.check(err)
	if report := w.pass(r); report.Accepted != 2 || report.Pending != 0 || w.asked("/delivered") != 1 {
		t.Errorf("the report is %+v, after %q", report, w.Requests())
	}
	w.wantKeys("timed", "untimed", "delivered")
}

func TestJobThatCannotBeFetchedHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	r := pendingBehind(w, "gone", "broken", "hidden", "good")
	for _, id := range []string{"broken", "hidden", "good"} {
		w.end(id, sumetest.Ending{})
	}
	w.check(w.Forget("gone"))
	w.Break(sumetest.Fault{Match: "/broken"})
	w.Break(sumetest.Fault{Match: "/hidden", Status: http.StatusNotFound, HTML: true})
	for _, pending := range []int{3, 3, 2, 2} {
		if report := w.pass(r); report.Pending != pending || !strings.Contains(report.Error, "2 of the jobs could not be read") {
			t.Errorf("the report is %+v; want %d pending", report, pending)
		}
		w.wantKeys("good")
	}
	w.Mend()
	if report := w.pass(r); report.Pending != 0 || report.Error != "" {
		t.Errorf("the report is %+v", report)
	}
	w.wantKeys("good", "broken", "hidden")
}

func TestFetchingStopsWhenEveryJobFails(t *testing.T) {
	w := newWorld(t)
	r := pendingBehind(w, strings.Fields("a b c d e f g h i j")...)
	w.Break(sumetest.Fault{Match: "/v1/jobs/", Status: http.StatusForbidden})
	if report := w.pass(r); report.Pending != 10 || w.asked("/v1/jobs/") != reconcile.MaxFetchFailures {
		t.Errorf("the report is %+v, after %q", report, w.Requests())
	}
}

func TestPassThatFailsHalfWayMovesNoMark(t *testing.T) {
	for cause, spoil := range map[string]func(*world){
		"502 with a page that is not": func(w *world) { w.Break(sumetest.Fault{Match: "starting_after", Status: 502, HTML: true}) },
		"repeats a page":              func(w *world) { w.SetQuirks(sumetest.Quirks{PageSize: 1, RepeatCursor: true}) },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t)
			r := w.started(time.Hour, reconcile.Config{})
			complete, mark := w.pass(r), w.mark()
			w.SetQuirks(sumetest.Quirks{PageSize: 2})
			for _, id := range []string{"a", "b", "c"} {
				w.lost(id, time.Minute, time.Minute)
			}
			spoil(w)
			for failures := 1; failures <= 2; failures++ {
				report, err := r.Poll(t.Context(), flows)
				if err != nil || report.Failures != failures || !report.CompleteAt.Equal(complete.At) || !strings.Contains(report.Error, cause) {
					t.Errorf("the report is %+v, %v", report, err)
				}
			}
			if w.wantKeys("b", "c"); !reflect.DeepEqual(w.mark(), mark) {
				t.Errorf("the mark moved from %v to %v", mark, w.mark())
			}
			w.Mend()
			w.SetQuirks(sumetest.Quirks{})
			w.pass(r)
			w.wantKeys("a", "b", "c")
		})
	}
}

func TestSettingsChooseTheJobs(t *testing.T) {
	for name, test := range map[string]struct {
		config reconcile.Config
		want   []string
	}{
		"those with a webhook":           {reconcile.Config{}, []string{"a-hook", "b-hook"}},
		"all":                            {reconcile.Config{AllJobs: true}, []string{"a-hook", "b-hook", "a-async"}},
		"those with a prefix":            {reconcile.Config{AllJobs: true, IdempotencyKeyPrefix: "a-"}, []string{"a-hook", "a-async"}},
		"grace is only for the webhook":  {reconcile.Config{AllJobs: true, Grace: time.Hour}, []string{"a-async"}},
		"a prefix is no part of the key": {reconcile.Config{IdempotencyKeyPrefix: "hook"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			r := w.started(time.Hour, test.config)
			for id, url := range map[string]string{"a-hook": hook, "b-hook": hook, "a-async": ""} {
				w.end(w.submit(sumetest.Job{ID: id, IdempotencyKey: id, WebhookURL: url}), sumetest.Ending{})
			}
			w.pass(r)
			w.wantKeys(test.want...)
		})
	}
}

func TestJobInItsGraceIsTakenAfterIt(t *testing.T) {
	w := newWorld(t)
	r := w.started(time.Hour, reconcile.Config{Grace: 30 * time.Minute})
	w.lost("job", 10*day, time.Minute)
	w.pass(r)
	w.wantKeys()
	w.bury(5 * day)
	w.SetQuirks(sumetest.Quirks{PageSize: 2, Skew: time.Hour})
	w.pass(r)
	w.wantKeys("job")
}

func TestCompletedJobGetsABoundedWaitForItsFiles(t *testing.T) {
	w := newWorld(t)
	r := w.started(time.Hour, reconcile.Config{})
	for _, id := range []string{"late", "never"} {
		w.end(w.submit(sumetest.Job{ID: id, WebhookURL: hook}), sumetest.Ending{FilesLate: true})
	}
	w.pass(r)
	w.wantKeys()
	w.check(w.Attach("late"))
	w.pass(r)
	w.wantKeys("late")
	if _, body := w.show("late"); !strings.Contains(string(body), "artf_") {
		t.Errorf("the body is %s", body)
	}
	w.SetQuirks(sumetest.Quirks{Skew: r.Profile().FilesWait + time.Minute})
	w.pass(r)
	w.wantKeys("late", "never")
}

// A countingDB counts transactions.
type countingDB struct {
	store.DB
	reads, writes atomic.Int64
}

func (c *countingDB) Read(ctx context.Context, fn func(store.Tx) error) error {
	c.reads.Add(1)
	return c.DB.Read(ctx, fn)
}

func (c *countingDB) Write(ctx context.Context, fn func(store.Tx) error) error {
	c.writes.Add(1)
	return c.DB.Write(ctx, fn)
}

func (*countingDB) Close() error { return nil }

func TestKnownJobsCostOneRequestAndOneReadAPage(t *testing.T) {
	w := newWorld(t)
	db := &countingDB{DB: store.DriverOf(w.store)}
	w.store = store.New(db)
	t.Cleanup(func() { w.check(w.store.Close()) })
	r := w.started(time.Hour, reconcile.Config{})
	for range 300 {
		w.lost("", time.Minute, time.Minute)
	}
	if report := w.pass(r); report.Accepted != 300 {
		t.Fatalf("the report is %+v", report)
	}
	db.reads.Store(0)
	db.writes.Store(0)
	w.pass(r)
	if requests, reads, writes := len(w.Requests()), db.reads.Load(), db.writes.Load(); requests != 2*3 || reads != 1+3 || writes != 1 {
		t.Errorf("two passes made %d requests, and the second %d reads and %d writes", requests, reads, writes)
	}
}
