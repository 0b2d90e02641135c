package store_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

func job(origin store.Origin, kind, body string) store.Event {
	return store.Event{Source: "sume", Key: "job_1", Type: kind, Origin: origin, Body: []byte(body)}
}

func accept(t *testing.T, s *store.Store, e store.Event, starts ...store.Queue) store.Outcome {
	t.Helper()
	outcomes, err := intake.Accept(t.Context(), s, intake.NewEvent{Event: e, Starts: starts})
	check(t, err)
	return outcomes[0]
}

func refresh(t *testing.T, s *store.Store, e store.Event, wantChanged bool) {
	t.Helper()
	if changed, err := events.Refresh(t.Context(), s, e, false); changed != wantChanged || err != nil {
		t.Fatalf("refreshing to %s: changed is %v, %v", e.Body, changed, err)
	}
}

// wantBodies checks the body of job_1, under "", and that of each of its conflicts.
func wantBodies(t *testing.T, s *store.Store, want map[string]string) *api.EventDetail {
	t.Helper()
	o := ops.New(s)
	d, err := o.Event(t.Context(), api.EventRequest{Source: "sume", Key: "job_1"})
	check(t, err)
	body, _ := o.Body(t.Context(), api.BodyRequest{Source: "sume", Key: "job_1"})
	got := map[string]string{"": string(body)}
	for _, c := range d.Conflicts {
		body, _ := o.Body(t.Context(), api.BodyRequest{Source: "sume", Key: "job_1", Conflict: &c.Type})
		got[c.Type] = string(body)
	}
	if !maps.Equal(got, want) {
		t.Errorf("the bodies are %q; want %q", got, want)
	}
	return d
}

func refreshLosesNothing(t *testing.T, s *store.Store) {
	first := job(store.Webhook, "failed", "first")
	first.Labels = map[string]string{"idempotency_key": "from the URL"}
	accept(t, s, first)
	accept(t, s, job(store.Webhook, "completed", "conflict"))

	present := job(store.Reconcile, "completed", "present")
	present.Labels = map[string]string{"idempotency_key": "from Sume"}
	if changed, err := events.Refresh(t.Context(), s, present, true); !changed || err != nil {
		t.Errorf("a dry run gave %v, %v", changed, err)
	}
	wantBodies(t, s, map[string]string{"": "first", "completed": "conflict"})

	refresh(t, s, present, true)
	refresh(t, s, present, false)
	refresh(t, s, job(store.Reconcile, "completed", "newer"), true)
	d := wantBodies(t, s, map[string]string{"": "newer", "failed": "first", "completed": "conflict", "completed~2": "present"})
	if d.Type != "completed" || d.Origin != api.OriginWebhook || d.Deliveries != 2 || !maps.Equal(d.Labels, first.Labels) {
		t.Errorf("the event is %+v", d.Event)
	}
	if status, err := ops.New(s).Status(t.Context()); err != nil || status.Duplicates != 0 {
		t.Errorf("there are %d duplicates, %v", status.Duplicates, err)
	}
}

func refreshFillsInAnImportedKey(t *testing.T, s *store.Store) {
	present := job(store.Reconcile, "completed", "present")
	present.Labels = map[string]string{"idempotency_key": "order-17"}
	if _, err := events.Refresh(t.Context(), s, present, false); err == nil {
		t.Error("an unknown key was refreshed")
	}
	accept(t, s, job(store.Import, "", ""))
	refresh(t, s, present, true)
	if d := wantBodies(t, s, map[string]string{"": "present"}); d.Type != "completed" || d.Origin != api.OriginReconcile || len(d.Runs) != 0 {
		t.Errorf("the event is %+v", d.Event)
	}
	if _, err := nodes.Announce(t.Context(), s, nodes.Node{ID: "n", Flows: routing.Flows{{Name: "f", Source: "sume", Events: []string{"completed"}, Steps: []string{"s"}}}}); err != nil {
		t.Fatal(err)
	}
	report, err := ops.New(s).Replay(t.Context(), api.ChangeRequest{Filter: api.Filter{Flow: "f", Labels: present.Labels}, Yes: true})
	if report.Runs != 1 {
		t.Errorf("a replay by label gave %+v, %v", report, err)
	}
	if got := accept(t, s, job(store.Webhook, "failed", "late")); got != store.Conflict {
		t.Errorf("a webhook of another type is a %s", got)
	}
}

func refreshBringsBackAPrunedBody(t *testing.T, s *store.Store) {
	accept(t, s, job(store.Webhook, "completed", "first"))
	for _, step := range []struct {
		kind string
		want map[string]string
	}{{"completed", map[string]string{"": "present"}}, {"failed", map[string]string{"": "present", "completed": ""}}} {
		if n, err := upkeep.Prune(t.Context(), s, upkeep.Retention{}); n != 1 {
			t.Fatalf("pruned %d, %v", n, err)
		}
		refresh(t, s, job(store.Reconcile, step.kind, "present"), true)
		wantBodies(t, s, step.want)
	}
}

func refreshChangesNothingUnderARun(t *testing.T, s *store.Store) {
	q := store.Queue{Flow: "deliver", Step: "save"}
	refused := func(kind, why string) {
		t.Helper()
		if _, err := events.Refresh(t.Context(), s, job(store.Reconcile, kind, "present"), false); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v; want a refusal that says %q", err, why)
		}
		wantBodies(t, s, map[string]string{"": "first"})
	}
	accept(t, s, job(store.Webhook, "completed", "first"), q)
	refused("completed", "is waiting")
	tasks, err := runs.Acquire(s, runs.LeaseRequest{Queue: q, Limit: 1, Term: time.Hour})
	check(t, err)
	refused("completed", "is running")
	_, err = runs.Finish(t.Context(), s, tasks[0].Result(runs.AttemptDead))
	check(t, err)
	refused("failed", "is dead")
	refresh(t, s, job(store.Reconcile, "completed", "present"), true)
}
