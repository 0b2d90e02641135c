package storetest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

var changeTests = []test{
	retrySendsARunOnFromItsStepWithANewWindow,
	skipFencesOffARunningStep,
	replayStartsOverWithANewNonce,
	replayPassesOverWhatItCannotRun,
	replayNeedsAPublishedFlow,
	bulkChangeSpansPagesAndADryRunChangesNothing,
	changeTakesNoMoreThanWasCounted,
	pauseAndResumeNest,
}

func (n *node) apply(verb api.Verb, f api.Filter) api.Report {
	n.t.Helper()
	counted, err := n.ops().CountChange(n.t.Context(), api.CountRequest{Verb: verb, Filter: f})
	n.check(err)
	change, err := n.ops().ConfirmChange(n.t.Context(), api.ConfirmRequest{ID: counted.ID})
	n.check(err)
	return change.Report
}

func (n *node) publishDeliver() {
	n.t.Helper()
	flow := routing.Flow{Name: "deliver", Source: "sume", Events: []string{"job.completed"}, Steps: []string{"save", "tell"}}
	n.announce(nodes.Node{ID: "publisher", Sources: []string{"sume"}, Flows: routing.Flows{flow}})
}

func keys(keys ...string) api.Filter { return api.Filter{Keys: keys} }

func retrySendsARunOnFromItsStepWithANewWindow(t *testing.T, n *node) {
	n.accept(webhook("a", save))
	n.finish(advanced(n.claimOnly(save), `1`, "tell"))
	spent := dead(n.claimOnly(tell))
	spent.Spent = term
	n.finish(spent)

	equal(t, "dead runs retried", n.apply(api.Retry, keys("a")).Runs, 1)
	task := n.claimOnly(tell)
	equal(t, "progress", task.Progress, runs.Progress{Attempts: 2})
	equal(t, "nonce and earlier output", task.Nonce+string(task.Outputs["save"]), "1")
	equal(t, "passed over", n.apply(api.Retry, keys("a")).PassedOver, map[string]int{"running": 1})

	n.finish(failed(task, term))
	equal(t, "waiting runs retried", n.apply(api.Retry, api.Filter{}).Runs, 1)
	n.finish(done(n.claimOnly(tell)))
	equal(t, "passed over", n.apply(api.Retry, keys("a")).PassedOver, map[string]int{"done": 1})
}

func skipFencesOffARunningStep(t *testing.T, n *node) {
	n.accept(webhook("a", save, audit))
	task := n.claimOnly(save)
	equal(t, "skipped", n.apply(api.Skip, api.Filter{Keys: []string{"a"}, Flow: "deliver"}).Runs, 1)
	equal(t, "held", n.finish(advanced(task, `1`, "tell")), false)
	are(t, "runs", n.runs("a"), "audit/log waiting", "deliver/save skipped")
}

func replayStartsOverWithANewNonce(t *testing.T, n *node) {
	n.publishDeliver()
	n.accept(webhook("a", save))
	n.finish(advanced(n.claimOnly(save), `1`, "tell"))
	n.finish(done(n.claimOnly(tell)))

	nonces := map[string]bool{"": true}
	for range 2 {
		equal(t, "replayed", n.apply(api.Replay, api.Filter{Flow: "deliver"}).Runs, 1)
		task := n.claimOnly(save)
		if nonces[task.Nonce] || len(task.Outputs) > 0 || task.Attempts != 1 {
			t.Errorf("the replay starts as %+v", task)
		}
		nonces[task.Nonce] = true
		n.finish(dead(task))
	}
	are(t, "attempts", n.errorsOf("a"), "", "", "gone", "gone")
}

func replayPassesOverWhatItCannotRun(t *testing.T, n *node) {
	n.publishDeliver()
	n.accept(webhook("never run"), webhook("unfinished", save), imported("imported"), conflicting("failed", "job.failed"))
	report := n.apply(api.Replay, api.Filter{Flow: "deliver"})
	equal(t, "replayed", report.Runs, 1)
	equal(t, "passed over", report.PassedOver, map[string]int{"unfinished": 1, "without a body": 1, "not matched by the flow": 1})
	are(t, "claimed", keysOf(n.claim(save, 10)), "never run", "unfinished")
}

func replayNeedsAPublishedFlow(t *testing.T, n *node) {
	n.accept(webhook("a"))
	if _, err := n.ops().Replay(t.Context(), api.ChangeRequest{Filter: api.Filter{Flow: "deliver"}, Yes: true}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	are(t, "runs", n.runs("a"))
}

func bulkChangeSpansPagesAndADryRunChangesNothing(t *testing.T, n *node) {
	var events []intake.NewEvent
	for i := range 600 {
		events = append(events, webhook(fmt.Sprint(i), save))
	}
	n.accept(events...)

	report, err := n.ops().Skip(t.Context(), api.ChangeRequest{DryRun: true, List: true})
	n.check(err)
	are(t, "counted, listed and still waiting", []int{report.Runs, len(report.Listed), int(n.status().Runs[api.Waiting])}, 600, 600, 600)

	equal(t, "skipped up to the limit", n.apply(api.Skip, api.Filter{Limit: 260}).Runs, 260)
	equal(t, "skipped of the rest", n.apply(api.Skip, api.Filter{State: api.Waiting}).Runs, 340)
	equal(t, "skipped in all", n.status().Runs[api.Skipped], 600)
}

func changeTakesNoMoreThanWasCounted(t *testing.T, n *node) {
	n.accept(webhook("dead", save), webhook("dies later", tell))
	n.finish(dead(n.claimOnly(save)))
	change := api.CountRequest{Verb: api.Skip, Filter: api.Filter{State: api.Dead}}
	count, err := n.after(time.Second).ops().CountChange(t.Context(), change)
	n.check(err)

	n = n.after(time.Minute)
	n.accept(webhook("comes later", save))
	n.finish(dead(n.claimOnly(save)))
	n.finish(dead(n.claimOnly(tell)))
	report, err := n.ops().ConfirmChange(t.Context(), api.ConfirmRequest{ID: count.ID})
	n.check(err)
	are(t, "counted and skipped", []int{count.Total, report.Runs}, 1, 1)
}

func pauseAndResumeNest(t *testing.T, n *node) {
	n.publishDeliver()
	n.accept(webhook("a", save))
	o, ctx, flow := n.ops(), t.Context(), store.Queue{Flow: "deliver"}
	if _, err := o.Pause(ctx, api.PauseRequest{Scope: api.Scope{Flow: "deliver", Step: "svae"}}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("pausing a misspelt step gave %v", err)
	}
	_, err := o.Pause(ctx, api.PauseRequest{Scope: api.Scope(save)})
	n.check(err)
	_, err = o.Pause(ctx, api.PauseRequest{Scope: api.Scope(flow)})
	n.check(err)
	if _, err := o.Resume(ctx, api.ResumeRequest{Scope: api.Scope(save)}); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("resuming a step of a paused flow gave %v", err)
	}
	are(t, "claimed while paused", keysOf(n.another().claim(save, 1)))

	resumed, err := o.Resume(ctx, api.ResumeRequest{Scope: api.Scope(flow)})
	n.check(err)
	equal(t, "lifted", resumed.Lifted, 2)
	n.claimOnly(save)
}
