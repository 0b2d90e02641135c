package storetest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/timing"
)

var nodeTests = []test{
	newestLiveNodeDescribesAFlow,
	lastNodeStaysPublishedWhenAllAreGone,
	redirectMovesStraysToTheirFirstUnfinishedStep,
	redirectWaitsForNodesLeasesAndPauses,
	queueStatusShowsEachQueueAndPause,
	watchHearsOfRunsThatBecomeDue,
}

func deliver(steps ...string) routing.Flow {
	return routing.Flow{Name: "deliver", Source: "sume", Events: []string{"*"}, Match: map[string]string{"status": "OK"}, Steps: steps}
}

func (n *node) announce(about nodes.Node) {
	n.t.Helper()
	_, err := nodes.Announce(n.t.Context(), n.Store, about)
	n.check(err)
}

func (n *node) published() nodes.Published {
	n.t.Helper()
	p, err := nodes.LoadPublished(n.t.Context(), n.Store)
	n.check(err)
	return p
}

func (n *node) redirect(f routing.Flow, old string) int {
	n.t.Helper()
	moved, err := runs.Redirect(n.t.Context(), n.Store, f, old)
	n.check(err)
	return moved
}

func newestLiveNodeDescribesAFlow(t *testing.T, n *node) {
	equal(t, "before any node", n.published(), nodes.Published{})
	older := nodes.Node{ID: "older", Sources: []string{"sume"}, Flows: routing.Flows{deliver("save", "tell")}, Down: []store.Queue{tell}}
	newer := nodes.Node{ID: "newer", Flows: routing.Flows{deliver("save")}}
	at := n.now()
	n.at(at).announce(older)
	n.at(at.Add(time.Second)).announce(newer)
	n.at(at.Add(2 * time.Second)).announce(older)

	p := n.at(at.Add(2 * time.Second)).published()
	equal(t, "published", p, nodes.Published{Live: 2, Nodes: []nodes.Node{newer, older}})
	equal(t, "flows", p.Flows(), newer.Flows)
	are(t, "knows", []bool{p.HasStep(tell), p.HasStep(audit)}, true, false)
	equal(t, "after one has missed three heartbeats", n.at(at.Add(3*timing.Heartbeat+time.Second)).published(),
		nodes.Published{Live: 1, Nodes: []nodes.Node{older, newer}})
}

func lastNodeStaysPublishedWhenAllAreGone(t *testing.T, n *node) {
	crashed, stopped := nodes.Node{ID: "crashed"}, nodes.Node{ID: "stopped", Flows: routing.Flows{deliver("save")}, Stopped: true}
	n.announce(crashed)
	equal(t, "after a crash", n.after(term).published(), nodes.Published{Nodes: []nodes.Node{crashed}})
	others, err := nodes.Announce(t.Context(), n.after(term).Store, stopped)
	n.check(err)
	n.check(nodes.Forget(t.Context(), n.Store, others[0]))
	equal(t, "after a stop", n.after(term).published(), nodes.Published{Nodes: []nodes.Node{stopped}})
}

func redirectMovesStraysToTheirFirstUnfinishedStep(t *testing.T, n *node) {
	n.accept(webhook("saved", save))
	n.finish(advanced(n.claimOnly(save), `1`, tell.Step))
	n.finish(failed(n.claimOnly(tell), term))
	n.accept(webhook("dead", tell))
	n.finish(dead(n.claimOnly(tell)))
	n.accept(webhook("unsaved", tell), webhook("other flow", store.Queue{Flow: "audit", Step: tell.Step}))

	equal(t, "moved", n.redirect(deliver("save", "mail"), tell.Step), 2)
	are(t, "unsaved", n.runs("unsaved"), "deliver/save waiting")
	are(t, "dead", n.runs("dead"), "deliver/tell dead")
	are(t, "other flow", n.runs("other flow"), "audit/tell waiting")
	task := n.claimOnly(store.Queue{Flow: "deliver", Step: "mail"})
	equal(t, "moved run", []any{task.Progress, task.Outputs}, []any{runs.Progress{Attempts: 1}, store.Outputs{"save": []byte("1")}})

	n.finish(failed(task, term))
	equal(t, "moved with no step left", n.redirect(deliver("save"), "mail"), 1)
	are(t, "saved", n.runs("saved"), "deliver/mail dead")
	equal(t, "its last error", n.errorsOf("saved")[3], runs.StepRemoved)
}

func redirectWaitsForNodesLeasesAndPauses(t *testing.T, n *node) {
	n.accept(webhook("job", tell))
	task := n.claimOnly(tell)
	edited := deliver("mail")
	equal(t, "moved within its lease", n.redirect(edited, tell.Step), 0)

	later := n.at(n.now().Add(term))
	later.announce(nodes.Node{ID: "old", Flows: routing.Flows{deliver("tell")}})
	later.announce(nodes.Node{ID: "new", Flows: routing.Flows{edited}})
	equal(t, "moved while a node knows the step", later.redirect(edited, tell.Step), 0)
	later.announce(nodes.Node{ID: "old", Flows: routing.Flows{deliver("tell")}, Stopped: true})
	n.pause(tell)
	equal(t, "moved while paused", later.redirect(edited, tell.Step), 0)
	_, err := n.ops().Resume(t.Context(), api.ResumeRequest{All: true})
	n.check(err)
	equal(t, "moved after that", later.redirect(edited, tell.Step), 1)
	equal(t, "late result held", n.finish(done(task)), false)
	are(t, "runs", n.runs("job"), "deliver/mail waiting")
}

func queueStatusShowsEachQueueAndPause(t *testing.T, n *node) {
	n = n.at(n.now())
	want := map[store.Queue]time.Duration{save: term, tell: time.Minute}
	// Names that begin alike, in either case, try the order in which queues are walked.
	for _, flow := range []string{"a", "A", "a-", "a.b", "a_", "ab"} {
		for _, step := range []string{"s", "S", "s-", "s.1", "s0", "s_"} {
			want[store.Queue{Flow: flow, Step: step}] = 0
		}
	}
	events := []intake.NewEvent{webhook("ended", audit)}
	for q := range want {
		events = append(events, webhook(q.String(), q))
	}
	n.accept(events...)
	n.claimOnly(save)
	n.finish(failed(n.claimOnly(tell), time.Minute))
	n.accept(webhook("due later", tell))
	n.finish(failed(n.claimOnly(tell), term))
	n.finish(dead(n.claimOnly(audit)))
	n.pause(tell)

	o, err := views.LoadQueueStatus(t.Context(), n.Store)
	n.check(err)
	dueIn := map[store.Queue]time.Duration{}
	for q, due := range o.FirstDue {
		dueIn[q] = due.Sub(o.Now)
	}
	equal(t, "due in", dueIn, want)
	equal(t, "pauses", o.Pauses, runs.Pauses{{Queue: tell, Since: n.now().UTC(), Reason: "repairs"}})
}

func watchHearsOfRunsThatBecomeDue(t *testing.T, n *node) {
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	var heard sync.Map
	watching.Go(func() { n.Watch(ctx, func(q store.Queue) { heard.Store(q, true) }) })
	hasHeard := func(q store.Queue) bool {
		_, ok := heard.LoadAndDelete(q)
		return ok
	}
	for i := 0; !hasHeard(audit); i++ { // Nothing else tells when Watch has begun.
		if i == 10_000 {
			t.Fatal("the watcher never heard of a new run")
		}
		n.accept(webhook(fmt.Sprint(i), audit))
	}

	n.accept(webhook("job", save))
	equal(t, "heard of a new run", hasHeard(save), true)
	n.accept(webhook("job", save))
	equal(t, "heard of a duplicate", hasHeard(save), false)
	n.finish(advanced(n.claimOnly(save), `1`, tell.Step))
	equal(t, "heard of the next step", hasHeard(tell), true)
	n.finish(failed(n.claimOnly(tell), term))
	equal(t, "heard of a delayed run", hasHeard(tell), false)

	stop()
	watching.Wait()
	n.accept(webhook("unwatched", save))
	equal(t, "heard after the watch ended", hasHeard(save), false)
}
