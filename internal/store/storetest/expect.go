package storetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/runs"
)

var expectTests = []test{
	expectationAndEventJoinInEitherOrder, nothingIsMissedWhenNodesRace, unmetExpectationsAreListedAndFound,
	expectationsLastAsLongAsTheirEvents, lateJobIsLeasedAndOverdueOnce, jobIsNotOverdueAfterItsEvent,
}

type labels = map[string]string

func jobOf(id string) expectations.Job { return expectations.Job{Source: "sume", ID: id} }

// expectationFor returns an expectation whose context and label "order" name its job.
func expectationFor(id string) expectations.New {
	context := json.RawMessage(fmt.Sprintf(`{"job":%q,"n":1}`, id))
	return expectations.New{Job: jobOf(id), Context: context, Labels: labels{"order": "for " + id}, Within: term}
}

func (n *node) expect(x expectations.New) store.Outcome {
	n.t.Helper()
	_, outcome, err := intake.Expect(n.t.Context(), n.Store, x)
	n.check(err)
	return outcome
}

// stateOf returns the state of a job's expectation, or "" if it has none.
func (n *node) stateOf(id string) expectations.State {
	n.t.Helper()
	x, err := n.ops().Expectation(n.t.Context(), api.ExpectationRequest{Job: api.Job{Source: "sume", ID: id}})
	if !errors.Is(err, api.ErrNotFound) {
		n.check(err)
	}
	return expectations.State(x.State)
}

func labelled(e intake.NewEvent) intake.NewEvent {
	e.Labels = labels{"order": "from the URL", "shop": "a"}
	return e
}

// awaitingContext returns the result of a step that has found no expectation.
func awaitingContext(t runs.Task) runs.Result {
	r := ended(t, runs.AttemptSnoozed, "")
	r.Delay = term
	r.AwaitsContext = store.Name{Source: t.Event.Source, Key: t.Event.Key}
	return r
}

func expectationAndEventJoinInEitherOrder(t *testing.T, n *node) {
	n.accept(labelled(webhook("early")), reconciled("fetched"))
	for _, id := range []string{"early", "late", "fetched", "a:b"} {
		equal(t, "expecting "+id, n.expect(expectationFor(id)), store.Accepted)
	}
	equal(t, "before its event", n.stateOf("late"), expectations.Open)
	n.accept(labelled(webhook("late")), labelled(webhook("fetched")), labelled(webhook("a:b")))
	for _, id := range []string{"early", "late", "fetched", "a:b"} {
		equal(t, "state of "+id, n.stateOf(id), expectations.Met)
		equal(t, "labels of "+id, n.show(id).Labels, labels{"order": "for " + id, "shop": "a"})
		are(t, "found by its label", n.list(api.Filter{Search: "for " + id}), id)
	}
	are(t, "found by the label that lost", n.list(api.Filter{Search: "from the URL"}))

	again := expectationFor("late")
	again.Context = json.RawMessage(`{"n":1,"job":"late"}`)
	equal(t, "the same again", n.expect(again), store.Duplicate)
	for _, change := range []func(*expectations.New){
		func(x *expectations.New) { x.Context = json.RawMessage(`{"job":"late","n":2}`) },
		func(x *expectations.New) { x.Labels = nil },
		func(x *expectations.New) { x.Within *= 2 },
	} {
		other := expectationFor("late")
		change(&other)
		equal(t, "another", n.expect(other), store.Conflict)
	}

	// Only a final status meets the expectation of a job that is posted many times.
	many := expectationFor("many")
	many.Statuses = expectations.Statuses{"starting": false, "processing": false, "failed": true, "succeeded": true}
	n.accept(webhook("many:starting"))
	n.expect(many)
	n.expect(expectationFor("once"))
	n.accept(webhook("many:processing"), webhook("many"), webhook("once:succeeded"))
	are(t, "states", []expectations.State{n.stateOf("many"), n.stateOf("once")}, expectations.Open, expectations.Open)
	n.accept(webhook("many:succeeded"))
	equal(t, "after a final status", n.stateOf("many"), expectations.Met)
	are(t, "its events", n.list(api.Filter{Search: "for many"}), "many:succeeded", "many:processing", "many:starting")

	// A run that waits for its context is due as soon as that is there.
	n.accept(webhook("parked", save), webhook("overtaken", save), webhook("never", save))
	for _, task := range n.claim(save, 3) {
		if task.Event.Key == "overtaken" {
			n.expect(expectationFor("overtaken"))
		}
		n.finish(awaitingContext(task))
	}
	equal(t, "what a run waits for", n.show("parked").Runs[0].WaitsFor, api.ForContext)
	n.expect(expectationFor("parked"))
	tasks := n.claimWith(runs.LeaseRequest{Queue: save, Limit: 3, Term: 3 * term})
	are(t, "due", keysOf(tasks), "overtaken", "parked")
	for _, task := range tasks {
		equal(t, "is late", task.ContextIsLate, false)
	}
	equal(t, "is late when its time is up", n.after(2*term).claimOnly(save).ContextIsLate, true)
}

// Each job's expectation comes to one node while its event comes to another, or its run is put to wait there.
func nothingIsMissedWhenNodesRace(t *testing.T, n *node) {
	const jobs = 40
	other := n.another()
	race := func(id string, rival func() error) {
		var both sync.WaitGroup
		var errs [2]error
		both.Go(func() { errs[0] = rival() })
		both.Go(func() { _, _, errs[1] = intake.Expect(t.Context(), other.Store, expectationFor(id)) })
		both.Wait()
		n.check(errors.Join(errs[:]...))
	}
	for i := range jobs {
		id := fmt.Sprint("accepted ", i)
		race(id, func() error {
			_, err := intake.Accept(t.Context(), n.Store, webhook(id))
			return err
		})
		equal(t, "state of "+id, n.stateOf(id), expectations.Met)
		equal(t, "labels of "+id, n.show(id).Labels, labels{"order": "for " + id})

		n.accept(webhook(fmt.Sprint("waiting ", i), save))
	}
	for _, task := range n.claim(save, jobs) {
		race(task.Event.Key, func() error {
			_, err := runs.Finish(t.Context(), n.Store, awaitingContext(task))
			return err
		})
	}
	equal(t, "runs that are due", len(n.claim(save, jobs)), jobs)
}

// expected returns the ids that a filter selects, reading two to a page.
func (n *node) expected(f api.Filter) (ids []string) {
	n.t.Helper()
	f.Limit = 2
	for cursor := ""; ; {
		page, err := n.ops().Expectations(n.t.Context(), api.ListRequest{Filter: f, Cursor: cursor})
		n.check(err)
		for _, x := range page.Expectations {
			ids = append(ids, x.ID)
		}
		if cursor = page.NextCursor; cursor == "" {
			return ids
		}
	}
}

func unmetExpectationsAreListedAndFound(t *testing.T, n *node) {
	frozen := n.at(n.now().Add(-time.Minute))
	for _, id := range []string{"a", "b/1", "c", "met", "withdrawn"} {
		x := expectationFor(id)
		x.Labels["shop"] = "same"
		x.Labels["till"] = "same"
		frozen.expect(x)
	}
	elsewhere := expectationFor("0")
	elsewhere.Source = "other"
	n.expect(elsewhere)
	n.accept(webhook("met"))
	n.check(n.ops().Withdraw(t.Context(), api.Job{Source: "sume", ID: "withdrawn"}))
	if err := n.ops().Withdraw(t.Context(), api.Job{Source: "sume", ID: "withdrawn"}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("withdrawing again gave %v", err)
	}

	type filter = api.Filter
	are(t, "all", n.expected(filter{}), "0", "c", "b/1", "a")
	are(t, "of a source", n.expected(filter{Source: "other"}), "0")
	are(t, "overdue", n.expected(filter{State: api.State(api.Overdue)}))
	are(t, "by id", n.expected(filter{Search: "b/1"}), "b/1")
	are(t, "by label", n.expected(filter{Search: "order=for c"}), "c")
	are(t, "by value", n.expected(filter{Search: "same"}), "c", "b/1", "a")
	are(t, "by two labels", n.expected(filter{Labels: labels{"till": "same", "order": "for a"}}), "a")
	are(t, "by the wrong name", n.expected(filter{Labels: labels{"order": "same"}}))
}

func expectationsLastAsLongAsTheirEvents(t *testing.T, n *node) {
	for _, id := range []string{"finished", "dead", "open", "imported"} {
		n.expect(expectationFor(id))
	}
	n.accept(webhook("finished"), webhook("dead", save), imported("imported"))
	n.finish(dead(n.claimOnly(save)))
	states := func() []expectations.State {
		return []expectations.State{n.stateOf("finished"), n.stateOf("dead"), n.stateOf("open"), n.stateOf("imported")}
	}
	n.prune()
	are(t, "at once", states(), expectations.Met, expectations.Met, expectations.Open, expectations.Met)
	n.after(2 * term).prune()
	are(t, "later", states(), "", expectations.Met, expectations.Open, "")
}
