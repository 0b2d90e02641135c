package storetest

import (
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// These are about nodes that differ, as they do during every rolling change.
var rollingTests = []test{
	eventStartsTheFlowsOfEveryRunningNode,
	nodeIsForgottenOnlyIfItStaysSilent,
	restartReplacesOnlyItsOwnPredecessor,
	runDoesNotEndWithoutAStepThatARunningNodeHas,
	nodeGoesByItsOwnFlowsBeforeItHasAnnouncedThem,
}

func flowOfSume(name string, steps ...string) routing.Flow {
	return routing.Flow{Name: name, Source: "sume", Events: []string{"job.completed"}, Steps: steps}
}

// runsStarted accepts an event on a node that has these flows, and returns the event's runs.
func (n *node) runsStarted(flows routing.Flows, key, eventType string) []string {
	n.t.Helper()
	event := webhook(key).Event
	event.Type = eventType
	n.accept(intake.WithFlows(flows, event))
	return n.runs(key)
}

func eventStartsTheFlowsOfEveryRunningNode(t *testing.T, n *node) {
	own := routing.Flows{flowOfSume("deliver", "save")}
	other := nodes.Node{ID: "new", Flows: routing.Flows{flowOfSume("deliver", "check", "save"), flowOfSume("audit", "log")}}

	n.another().announce(other)
	are(t, "while it runs", n.runsStarted(own, "a", "job.completed"), "audit/log waiting", "deliver/check waiting")
	are(t, "of a type that neither wants", n.runsStarted(own, "b", "job.failed"))
	later := n.after(time.Hour)
	are(t, "after a long outage", later.runsStarted(own, "c", "job.completed"), "audit/log waiting", "deliver/check waiting")
	other.Stopping = true
	n.another().announce(other)
	are(t, "when it has begun to stop", n.runsStarted(own, "d", "job.completed"), "deliver/save waiting")
}

func nodeIsForgottenOnlyIfItStaysSilent(t *testing.T, n *node) {
	other := nodes.Node{ID: "other", Flows: routing.Flows{flowOfSume("audit", "log")}}
	lastHeartbeat := func() nodes.Heartbeat {
		others, err := nodes.Announce(t.Context(), n.Store, nodes.Node{ID: "own"})
		n.check(err)
		return others[0]
	}
	n.announce(other)
	last := lastHeartbeat()
	n.after(time.Second).announce(other)
	n.check(nodes.Forget(t.Context(), n.Store, last))
	are(t, "when it was heard from meanwhile", n.runsStarted(nil, "a", "job.completed"), "audit/log waiting")
	n.check(nodes.Forget(t.Context(), n.Store, lastHeartbeat()))
	are(t, "when it was not", n.runsStarted(nil, "b", "job.completed"))
}

func restartReplacesOnlyItsOwnPredecessor(t *testing.T, n *node) {
	earlier := nodes.ThisProcess()
	earlier.Instance = "an earlier process with this one's id"
	elsewhere := earlier
	elsewhere.Host = "another host"
	withFlow := func(name string, p nodes.Process) nodes.Node {
		return nodes.Node{ID: name, Process: p, Flows: routing.Flows{flowOfSume(name, "log")}}
	}
	restart := func(key string) []string {
		n.check(nodes.ReplacePredecessor(t.Context(), n.Store))
		return n.runsStarted(nil, key, "job.completed")
	}

	n.announce(withFlow("alive", nodes.ThisProcess()))
	n.announce(withFlow("far", elsewhere))
	n.announce(withFlow("killed", earlier))
	stopped := withFlow("stopped", earlier)
	stopped.Stopped = true
	n.announce(stopped)
	are(t, "after one that stopped", restart("a"), "alive/log waiting", "far/log waiting", "killed/log waiting")
	are(t, "after one that was killed", restart("b"), "alive/log waiting", "far/log waiting")
	n.announce(withFlow("x", earlier))
	n.announce(withFlow("y", earlier))
	are(t, "after two were killed", restart("c"), "alive/log waiting", "far/log waiting", "x/log waiting", "y/log waiting")
}

func runDoesNotEndWithoutAStepThatARunningNodeHas(t *testing.T, n *node) {
	n.accept(webhook("a", save))
	last := done(n.claimOnly(save))
	last.Plan = flowOfSume("deliver", "save")
	last.Outputs = store.Outputs{"save": []byte(`1`)}

	n.another().announce(nodes.Node{ID: "new", Flows: routing.Flows{flowOfSume("deliver", "save", "tell")}})
	n.finish(last)
	are(t, "runs", n.runs("a"), "deliver/tell waiting")
	equal(t, "output of the earlier step", string(n.claimOnly(tell).Outputs["save"]), "1")
}

func nodeGoesByItsOwnFlowsBeforeItHasAnnouncedThem(t *testing.T, n *node) {
	before := routing.Flows{flowOfSume("deliver", "save"), flowOfSume("audit", "log")}
	n.announce(nodes.Node{ID: "own", Flows: before})
	are(t, "before the change", n.runsStarted(before, "a", "job.completed"),
		"audit/log waiting", "deliver/save waiting")
	underWay := done(n.claimOnly(save))
	underWay.Plan = flowOfSume("deliver", "save")
	underWay.Outputs = store.Outputs{"save": []byte(`1`)}

	after := routing.Flows{flowOfSume("deliver", "save", "tell")}
	nodes.SetOwnFlows(n.Store, "own", after)
	are(t, "with a flow removed", n.runsStarted(after, "b", "job.completed"), "deliver/save waiting")
	n.finish(underWay)
	are(t, "with a step added", n.runs("a"), "audit/log waiting", "deliver/tell waiting")
}
