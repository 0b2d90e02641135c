package alert

import (
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/views"
)

func (f *fixture) acceptFor(flow routing.Flow, key string) {
	e := store.Event{Source: "sume", Key: key, Type: "done", Origin: store.Webhook, Body: []byte(`{"customer":"a"}`)}
	_, err := intake.Accept(f.t.Context(), f.store, intake.WithFlows(routing.Flows{flow}, e))
	f.must(err)
}

func TestDelayedRunRaisesNoAlertUntilItIsLongOverdue(t *testing.T) {
	run(t, func(f *fixture) {
		flow := flows[0]
		flow.Delays = map[string]time.Duration{"files": 2 * time.Hour}
		f.acceptFor(flow, "job_1")
		time.Sleep(2*time.Hour + 14*time.Minute)
		f.want()
		time.Sleep(2 * time.Minute)
		f.want("backlog.old@2000-01-01T02")
	})
}

func TestGroupThatADeadRunHoldsRaisesAnAlertEachHour(t *testing.T) {
	run(t, func(f *fixture) {
		flow := flows[0]
		flow.Serial = event.Selectors{{Path: "customer"}}
		f.acceptFor(flow, "job_1")
		f.killWaitingRuns()
		f.want("runs.dead@2000-01-01T00")

		f.acceptFor(flow, "job_2")
		f.want("groups.held@2000-01-01T00", "runs.dead@2000-01-01T00")
		time.Sleep(time.Hour)
		f.want("groups.held@2000-01-01T01", "groups.held@2000-01-01T00", "runs.dead@2000-01-01T00")

		_, err := ops.New(f.store).Skip(f.t.Context(), api.ChangeRequest{Filter: api.Filter{Flow: flow.Name}, Yes: true})
		f.must(err)
		time.Sleep(time.Hour)
		f.want("groups.held@2000-01-01T01", "groups.held@2000-01-01T00", "runs.dead@2000-01-01T00")
	})
}

func TestAlertAdmitsThatItCountsOnlyTheListedGroups(t *testing.T) {
	for groups, want := range map[int]string{99: "99 groups", views.MaxStuckGroups: "At least 100 groups"} {
		b, err := new(Watcher).heldGroups(t.Context(), checkInput{backlog: api.Backlog{StuckGroups: make([]api.StuckGroup, groups)}})
		if err != nil || !strings.HasPrefix(b.Message, want) {
			t.Errorf("got %q, %v; want it to start with %q", b.Message, err, want)
		}
	}
}
