package storetest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

var orderTests = []test{
	groupGoesOneAtATimeThroughFailuresLapsesAndPauses,
	noLeaseOrProbeFindsAHeldRun,
	deadRunHoldsItsGroupAndIsNamed,
	replayKeepsADeadRunsTurnAndPutsOthersLast,
	skipOfARunningStepHoldsOnlyItsGroupUntilTheLeaseEnds,
	noRunOfAGroupStartsBesideASkippedStep,
	largeSkipReleasesNoRunThatItHasYetToSkip,
	nodesThatAcceptAndWorkAtOnceKeepOrder,
	groupsAgreeWithASimpleModel,
}

var (
	charge  = store.Queue{Flow: "billing", Step: "charge"}
	receipt = store.Queue{Flow: "billing", Step: "receipt"}

	// billing has a group for each customer.
	billing = routing.Flow{
		Name: "billing", Source: "sume", Events: []string{"*"},
		Serial: event.Selectors{{Path: "customer"}}, Steps: []string{charge.Step, receipt.Step},
	}
)

// offerTo returns an event for f. Its key is its customer, a dash and anything; with no dash it has no customer.
func offerTo(f routing.Flow, key string) intake.NewEvent {
	e := webhook(key).Event
	e.Body = []byte(`{}`)
	if customer, _, ok := strings.Cut(key, "-"); ok {
		e.Body = fmt.Appendf(nil, `{"customer":%q}`, customer)
	}
	return intake.WithFlows(routing.Flows{f}, e)
}

// acceptFor accepts events for f, all in one commit.
func (n *node) acceptFor(f routing.Flow, keys ...string) {
	n.t.Helper()
	var events []intake.NewEvent
	for _, key := range keys {
		events = append(events, offerTo(f, key))
	}
	n.accept(events...)
}

func (n *node) publish(f routing.Flow) {
	n.t.Helper()
	n.announce(nodes.Node{ID: "publisher", Sources: []string{"sume"}, Flows: routing.Flows{f}})
}

func (n *node) run(key string) api.Run {
	n.t.Helper()
	return n.show(key).Runs[0]
}

// drain ends the runs that are due in q, for as long as there are any, and returns their keys.
func (n *node) drain(q store.Queue) (keys []string) {
	n.t.Helper()
	for tasks := n.claim(q, 1); len(tasks) > 0; tasks = n.claim(q, 1) {
		keys = append(keys, tasks[0].Event.Key)
		n.finish(done(tasks[0]))
	}
	return keys
}

func groupGoesOneAtATimeThroughFailuresLapsesAndPauses(t *testing.T, n *node) {
	n.acceptFor(billing, "a-1", "a-2", "b-1", "none", "none either")
	n.another().acceptFor(billing, "a-3", "a-1")
	tasks := n.claim(charge, 10)
	are(t, "due at first", keysOf(tasks), "a-1", "b-1", "none", "none either")
	for _, task := range tasks[1:] {
		n.finish(done(task))
	}

	n.finish(failed(tasks[0], time.Minute))
	are(t, "due while the first waits for its retry", keysOf(n.claim(charge, 10)))
	n = n.after(time.Minute)
	lapsed := n.claimOnly(charge)
	n = n.after(term)
	current := n.claimOnly(charge)
	equal(t, "the late result counts", n.finish(done(lapsed)), false)
	are(t, "due after a late result", keysOf(n.claim(charge, 10)))

	n.pause(receipt)
	n.finish(advanced(current, `1`, receipt.Step))
	are(t, "due while the first is at a paused step", keysOf(n.claim(charge, 10)))
	n.resumeAll()
	n.finish(done(n.claimOnly(receipt)))
	are(t, "the rest", n.drain(charge), "a-2", "a-3")

	n.acceptFor(billing, "a-4")
	are(t, "due in a group that had ended", n.drain(charge), "a-4")
}

func noLeaseOrProbeFindsAHeldRun(t *testing.T, n *node) {
	n.acceptFor(billing, "a-1", "a-2", "a-3")
	are(t, "leased", keysOf(n.claim(charge, 10)), "a-1")
	event, err := store.Read(t.Context(), n.Store, func(v store.View) (int64, error) {
		return runs.ChooseProbe(v, charge, runs.NewestUntried)
	})
	n.check(err)
	equal(t, "event to probe with", event, int64(0))
}

func deadRunHoldsItsGroupAndIsNamed(t *testing.T, n *node) {
	n.acceptFor(billing, "a-1", "a-2", "a-3")
	first := n.claimOnly(charge)
	equal(t, "reason", words.WhyWaiting(n.run("a-3")), "held behind a-1, which is running")
	are(t, "stuck while the first is alive", n.status().StuckGroups)
	n.finish(dead(first))
	n.acceptFor(billing, "alone-1")
	n.finish(dead(n.claimOnly(charge)))

	held := n.run("a-3")
	equal(t, "the held run", []any{held.State, held.WaitsFor, held.Group, held.DueAt, held.Behind},
		[]any{api.Waiting, api.ForTurn, "a", time.Time{}, &api.GroupHead{Source: "sume", Key: "a-1", State: api.Dead}})
	status := n.status()
	are(t, "stuck", status.StuckGroups, api.StuckGroup{Flow: "billing", Group: "a", Source: "sume", Key: "a-1", Held: 2})
	equal(t, "counts", n.countAt(store.Queue(status.Steps[0].Scope)), views.StepCount{Waiting: 2, Held: 2, Dead: 2})

	report := n.apply(api.Retry, keys("a-3", "a-2", "a-1"))
	equal(t, "retried", report.Runs, 1)
	equal(t, "passed over", report.PassedOver, map[string]int{"held by an earlier run of their group": 2})
	n.finish(dead(n.claimOnly(charge)))

	n.apply(api.Skip, keys("a-2"))
	are(t, "due after a held run is skipped", n.drain(charge))
	n.apply(api.Skip, keys("a-1"))
	are(t, "due after the dead run is skipped", n.drain(charge), "a-3")
	are(t, "stuck at last", n.status().StuckGroups)
}

func replayKeepsADeadRunsTurnAndPutsOthersLast(t *testing.T, n *node) {
	n.accept(intake.NewEvent{Event: offerTo(billing, "a-never-run").Event})
	n.publish(billing)
	n.acceptFor(billing, "a-done", "a-dead", "a-held")
	n.finish(done(n.claimOnly(charge)))
	n.finish(dead(n.claimOnly(charge)))

	equal(t, "replayed", n.apply(api.Replay, api.Filter{Flow: "billing"}).Runs, 3)
	equal(t, "reason", words.WhyWaiting(n.run("a-done")), "held behind a-dead, which is waiting")
	are(t, "order", n.drain(charge), "a-dead", "a-held", "a-never-run", "a-done")
}

func skipOfARunningStepHoldsOnlyItsGroupUntilTheLeaseEnds(t *testing.T, n *node) {
	n.acceptFor(billing, "running-1", "running-2")
	n.claimOnly(charge)
	n.acceptFor(billing, "waiting-1", "waiting-2")
	n.apply(api.Skip, keys("running-1", "waiting-1"))
	are(t, "due at once", keysOf(n.claimWith(runs.LeaseRequest{Queue: charge, Limit: 10, Term: 2 * term})), "waiting-2")
	are(t, "due when the lease has ended", n.after(term).drain(charge), "running-2")
}

func noRunOfAGroupStartsBesideASkippedStep(t *testing.T, n *node) {
	n.acceptFor(billing, "a-running")
	n.claimOnly(charge)
	n.apply(api.Skip, keys("a-running"))

	n.acceptFor(billing, "a-joined", "a-next")
	are(t, "a run that joined the empty group", n.drain(charge))
	n.apply(api.Retry, keys("a-joined"))
	are(t, "that run after a retry", n.drain(charge))
	n.apply(api.Skip, keys("a-joined"))
	are(t, "the run behind it after a skip", n.drain(charge))
	are(t, "when the lease has ended", n.after(term).drain(charge), "a-next")
	are(t, "errors of the skipped run", n.errorsOf("a-running"), runs.CutOffBySkip)
}

func largeSkipReleasesNoRunThatItHasYetToSkip(t *testing.T, n *node) {
	var stuck []string
	for i := range 300 { // More than one commit takes.
		stuck = append(stuck, fmt.Sprint("a-", i))
	}
	n.acceptFor(billing, stuck...)
	n.finish(dead(n.claimOnly(charge)))
	count, err := n.ops().CountChange(t.Context(), api.CountRequest{Verb: api.Skip, Filter: api.Filter{Flow: "billing"}})
	n.check(err)
	n.acceptFor(billing, "a-later")

	n.check(changes.Confirm(t.Context(), n.Store, count.ID, nil))
	pages := 0
	_, err = changes.CarryOut(t.Context(), n.Store, count.ID, func(changes.Change) {
		pages++
		are(t, "due halfway", keysOf(n.claim(charge, 10)))
	})
	n.check(err)
	equal(t, "looks halfway", pages, 1)
	are(t, "due afterwards", n.drain(charge), "a-later")
}

// Each sender waits for one event to be accepted before it offers the next to another node,
// and all senders share the groups.
func nodesThatAcceptAndWorkAtOnceKeepOrder(t *testing.T, n *node) {
	const senders, rounds = 3, 12
	customers := []string{"a", "b"}
	nodes := []*node{n, n.another(), n.another()}
	var (
		mu      sync.Mutex
		running = map[string]string{}   // By group.
		started = map[string][]string{} // The rounds of each group and sender.
		left    = senders * rounds * len(customers)
	)
	begin := func(task runs.Task) {
		mu.Lock()
		defer mu.Unlock()
		equal(t, "running beside "+task.Event.Key, running[task.Group], "")
		running[task.Group] = task.Event.Key
		series, round, _ := strings.Cut(task.Event.Key, "#")
		started[series] = append(started[series], round)
	}
	end := func(task runs.Task) {
		mu.Lock()
		defer mu.Unlock()
		delete(running, task.Group)
		left--
	}
	deadline := time.Now().Add(time.Minute)
	unfinished := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return left > 0 && !t.Failed() && time.Now().Before(deadline)
	}

	var all sync.WaitGroup
	for sender := range senders {
		all.Go(func() {
			for round := range rounds {
				var events []intake.NewEvent
				for _, customer := range customers {
					events = append(events, offerTo(billing, fmt.Sprintf("%s-%d#%02d", customer, sender, round)))
				}
				_, err := intake.Accept(t.Context(), nodes[(sender+round)%len(nodes)].Store, events...)
				equal(t, "error of accepting", err, nil)
			}
		})
	}
	for _, worker := range nodes {
		all.Go(func() {
			for unfinished() {
				tasks, err := runs.Acquire(worker.Store, runs.LeaseRequest{Queue: charge, Limit: 10, Term: term})
				equal(t, "error of leasing", err, nil)
				for _, task := range tasks {
					begin(task)
				}
				time.Sleep(time.Millisecond)
				for _, task := range tasks {
					end(task)
					_, err := runs.Finish(t.Context(), worker.Store, done(task))
					equal(t, "error of finishing", err, nil)
				}
			}
		})
	}
	all.Wait()

	equal(t, "runs that never got their turn", left, 0)
	for series, order := range started {
		if !slices.IsSorted(order) {
			t.Errorf("%s ran in the order %v", series, order)
		}
	}
}
