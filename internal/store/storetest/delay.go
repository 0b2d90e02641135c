package storetest

import (
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

var delayTests = []test{
	delayedRunIsNoBacklogUntilItIsDue,
	retrySendsADelayedRunOnNow,
	heldRunsDelayCountsFromItsAcceptance,
	heldRunIsNotDelayedByAClockThatWasAhead,
	snoozedRunIsNoBacklogAndSpendsNothing,
	passedOverStepsAreKeptUntilAReplay,
}

// delayed returns the flow billing with a delay at one step.
func delayed(at store.Queue) routing.Flow {
	f := billing
	f.Delays = map[string]time.Duration{at.Step: term}
	return f
}

func (n *node) countAt(q store.Queue) views.StepCount {
	n.t.Helper()
	for _, step := range n.status().Steps {
		if step.Scope == api.Scope(q) {
			return views.StepCount{Waiting: step.Waiting, Running: step.Running, Dead: step.Dead, Delayed: step.Delayed, Held: step.Held, WaitingSince: step.WaitingSince}
		}
	}
	return views.StepCount{}
}

func delayedRunIsNoBacklogUntilItIsDue(t *testing.T, n *node) {
	accepted := n.now()
	n.at(accepted).acceptFor(delayed(receipt), "a")
	reached := accepted.Add(time.Minute)
	due := reached.Add(term)
	result := advanced(n.at(reached).claimOnly(charge), `1`, receipt.Step)
	result.Plan = delayed(receipt)
	n.at(reached).finish(result)

	early := n.at(due.Add(-time.Microsecond))
	run := early.run("a")
	equal(t, "the run", []any{run.State, run.WaitsFor, run.Since.UnixMicro(), run.DueAt.UnixMicro()},
		[]any{api.Waiting, api.ForDelay, reached.UnixMicro(), due.UnixMicro()})
	equal(t, "counts before", early.countAt(receipt), views.StepCount{Waiting: 1, Delayed: 1})
	are(t, "due before", early.drain(receipt))

	onTime := n.at(due)
	count := onTime.countAt(receipt)
	equal(t, "backlog, and since when", []int64{count.Backlog(), count.WaitingSince.UnixMicro()}, []int64{1, due.UnixMicro()})
	equal(t, "waits for", onTime.run("a").WaitsFor, "")
	are(t, "due", onTime.drain(receipt), "a")
}

func retrySendsADelayedRunOnNow(t *testing.T, n *node) {
	n.acceptFor(delayed(charge), "a", "b")
	equal(t, "retried", n.apply(api.Retry, keys("a")).Runs, 1)
	equal(t, "backlog", n.countAt(charge).Backlog(), 1)
	are(t, "due", n.drain(charge), "a")
}

func heldRunsDelayCountsFromItsAcceptance(t *testing.T, n *node) {
	n.acceptFor(delayed(charge), "a-1", "a-2")
	n.after(term/2).acceptFor(delayed(charge), "a-3")
	equal(t, "counts", n.countAt(charge), views.StepCount{Waiting: 3, Delayed: 1, Held: 2})

	n = n.after(term)
	are(t, "due after one delay", n.drain(charge), "a-1", "a-2")
	equal(t, "the last waits for", n.run("a-3").WaitsFor, api.ForDelay)
	are(t, "due after its own", n.after(term/2).drain(charge), "a-3")
}

func heldRunIsNotDelayedByAClockThatWasAhead(t *testing.T, n *node) {
	ahead := n.after(1000 * term)
	n.acceptFor(billing, "a-1")
	ahead.acceptFor(billing, "a-2")
	ahead.acceptFor(delayed(charge), "a-3")
	are(t, "due at once", n.drain(charge), "a-1", "a-2")
	are(t, "due after its delay", n.after(term).drain(charge), "a-3")
}

func snoozedRunIsNoBacklogAndSpendsNothing(t *testing.T, n *node) {
	n.acceptFor(billing, "a-1", "a-2")
	n.finish(failed(n.claimOnly(charge), 0))
	snooze := ended(n.claimOnly(charge), runs.AttemptSnoozed, "")
	snooze.Delay = term
	n.finish(snooze)

	run := n.run("a-1")
	equal(t, "wait and error", []any{run.WaitsFor, run.Error}, []any{api.ForSnooze, ""})
	equal(t, "counts", n.countAt(charge), views.StepCount{Waiting: 2, Delayed: 1, Held: 1})
	are(t, "due meanwhile", n.drain(charge))
	task := n.after(term).claimOnly(charge)
	equal(t, "key, failures and idle time", []any{task.Event.Key, task.Failures, task.Idle}, []any{"a-1", 1, time.Duration(0)})
}

func passedOverStepsAreKeptUntilAReplay(t *testing.T, n *node) {
	n.publish(billing)
	n.acceptFor(billing, "a")
	result := advanced(n.claimOnly(charge), `null`, receipt.Step)
	result.Outcome = runs.MovedOn
	result.PassedOver = []string{charge.Step}
	n.finish(result)
	n.finish(failed(n.claimOnly(receipt), 0))
	last := done(n.claimOnly(receipt))
	last.Plan = billing
	last.Outputs[receipt.Step] = []byte(`1`)
	n.finish(last)
	are(t, "runs", n.runs("a"), "billing/receipt done")
	are(t, "passed over", n.run("a").PassedOver, charge.Step)
	are(t, "attempts", n.errorsOf("a"), "refused", "")

	n.apply(api.Replay, api.Filter{Flow: billing.Name})
	are(t, "passed over after a replay", n.run("a").PassedOver)
}
