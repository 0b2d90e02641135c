package reconcile_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

func TestSinceGoesBehindTheStartAndMovesNoMark(t *testing.T) {
	w := newWorld(t)
	r := w.started(time.Hour, reconcile.Config{Grace: time.Hour})
	w.pass(r)
	mark := w.mark()
	w.lost("earlier", 9*day, 8*day)
	w.bury(7*day + time.Hour)
	w.lost("ended since", 7*day+2*time.Hour, 6*day)
	w.lost("just now", time.Minute, time.Minute)
	w.submit(sumetest.Job{WebhookURL: hook})

	var missing []string
	tally, err := r.Since(t.Context(), ago(7*day), reconcile.Request{DryRun: true, Each: func(f reconcile.Found) { missing = append(missing, f.Key) }})
	if want := (reconcile.Tally{Seen: 10, Taken: 2, Unfinished: 1, Earlier: 1, NoWebhook: 6}); tally != want || err != nil || len(missing) != 2 {
		t.Errorf("a dry run gave %+v, %q, %v", tally, missing, err)
	}
	w.wantKeys()

	_, err = r.Since(t.Context(), time.Time{}, reconcile.Request{NoFlows: true})
	w.check(err)
	w.wantKeys("just now")
	_, err = r.Since(t.Context(), ago(7*day), reconcile.Request{NoFlows: true})
	w.check(err)
	if w.wantKeys("just now", "ended since"); !reflect.DeepEqual(w.mark(), mark) {
		t.Errorf("the mark moved from %v to %v", mark, w.mark())
	}
}

func TestRequestClaimsNoKeyWithoutItsWorkByAccident(t *testing.T) {
	w := newWorld(t)
	r := w.node(reconcile.Config{})
	w.lost("job", time.Minute, time.Minute)
	if _, err := r.Since(t.Context(), time.Time{}, reconcile.Request{DryRun: true}); !errors.Is(err, reconcile.ErrNoMark) {
		t.Errorf("with no mark and no time: %v", err)
	}
	if _, err := nodes.Announce(t.Context(), w.store, nodes.Node{ID: "n", Flows: routing.Flows{{Name: "f", Source: "other", Events: []string{"*"}, Steps: []string{"s"}}}}); err != nil {
		t.Fatal(err)
	}
	_, errSince := r.Since(t.Context(), ago(day), reconcile.Request{})
	for _, err := range []error{errSince, r.Job(t.Context(), "job", false, reconcile.Request{}), r.Job(t.Context(), "job", true, reconcile.Request{})} {
		if err == nil || !strings.Contains(err.Error(), "--no-flows") {
			t.Errorf("with no flow of the source: %v", err)
		}
	}
	w.wantKeys()

	if _, err := nodes.Announce(t.Context(), w.store, nodes.Node{ID: "n", Flows: flows}); err != nil {
		t.Fatal(err)
	}
	w.check(r.Job(t.Context(), "job", false, reconcile.Request{}))
	w.lost("unworked", time.Minute, time.Minute)
	w.check(r.Job(t.Context(), "unworked", false, reconcile.Request{NoFlows: true}))
	for key, runs := range map[string]int{"job": 1, "unworked": 0} {
		if d, _ := w.show(key); len(d.Runs) != runs {
			t.Errorf("the runs of %s are %+v", key, d.Runs)
		}
	}
}

func TestOneJobIsTakenOnlyOnceItHasEnded(t *testing.T) {
	w := newWorld(t)
	r := w.node(reconcile.Config{IdempotencyKeyPrefix: "other-"})
	var outcomes []reconcile.Outcome
	request := reconcile.Request{NoFlows: true, Each: func(f reconcile.Found) { outcomes = append(outcomes, f.Outcome) }}
	w.submit(sumetest.Job{ID: "job"})
	for id, want := range map[string]string{"job": "has not ended", "unknown": "no such job"} {
		if err := r.Job(t.Context(), id, false, request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", id, err, want)
		}
	}
	w.end("job", sumetest.Ending{FilesLate: true})
	w.check(r.Job(t.Context(), "job", false, request))
	if looks := w.asked("/v1/jobs/job"); looks != 1+1+5 {
		t.Errorf("it looked %d times", looks)
	}
	w.check(w.Attach("job"))
	for _, refresh := range []bool{false, true, true} {
		w.check(r.Job(t.Context(), "job", refresh, request))
	}
	if _, body := w.show("job"); !reflect.DeepEqual(outcomes, []reconcile.Outcome{reconcile.Accepted, reconcile.Duplicate, reconcile.Refreshed, reconcile.Unchanged}) || !strings.Contains(string(body), "artf_") {
		t.Errorf("the outcomes are %q, and the body %s", outcomes, body)
	}
}

func TestRefetchGivesOnlyACompletedJob(t *testing.T) {
	w := newWorld(t)
	refetch := w.node(reconcile.Config{BaseURL: w.URL + "/v1/"}).Refetch
	id := strings.Repeat("long", 100) // Its key is a hash.
	e := hookonce.Event{Key: "id-sha256:0", Body: []byte(`{"job_id":"` + id + `"}`)}
	w.lost(id, 0, 0)
	body, err := refetch(t.Context(), e.Body)
	if got, _ := sume.Parse(body); err != nil || len(got.Payload.Artifacts) != 1 {
		t.Errorf("got %s, %v", body, err)
	}
	w.end(id, sumetest.Ending{Event: sume.JobFailed})
	if body, err := refetch(t.Context(), e.Body); err == nil {
		t.Errorf("a job that has failed since gave %s", body)
	}
}
