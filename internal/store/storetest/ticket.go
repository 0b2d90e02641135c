package storetest

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// These are about expectations under the application's own ids, their progress, and job.stuck.
var ticketTests = []test{
	jobWithSeveralEventsIsBoundOnce,
	lateExpectationSendsOnARunThatDiedForWantOfIt,
	duplicateWithATicketBindsAJobThatHadNone,
	progressGoesByTheNamedFlow,
	watchIsNotGivenTheJobThatTookItsRow,
	concurrentCallsOfAgainBeginOneTry,
	everyKindOfDeathRaisesOneAlert,
	erasureByOwnIDTakesEveryTryAndAlert,
	erasureOfAnExpectationTakesTheJobsOfEarlierTries,
	runThatDiesAgainWithItsExpectationRaisesAnAlertWithIt,
	tryBegunWhileTheClockWasAheadGetsItsOwnTime,
	expectationStaysWhileAnyOfItsJobsHasABody,
}

func ownExpectation(id string) expectations.New {
	x := expectationFor(id)
	x.OwnID = true
	return x
}

func (n *node) expectOwn(id string) expectations.Expectation { return n.record(ownExpectation(id)) }

func (n *node) record(request expectations.New) expectations.Expectation {
	n.t.Helper()
	x, _, err := intake.Expect(n.t.Context(), n.Store, request)
	n.check(err)
	return x
}

func (n *node) again(x expectations.Expectation) expectations.Expectation {
	n.t.Helper()
	next, err := expectations.Again(n.t.Context(), n.Store, x.Job, x.IdempotencyKey(x.Try), 0)
	n.check(err)
	return *next
}

func withTicket(e intake.NewEvent, x expectations.Expectation) intake.NewEvent {
	e.Ticket = x.Ticket()
	return e
}

// progress returns the status, the step and the key of an expectation's progress, and whether it is final.
func (n *node) progress(id string) string {
	n.t.Helper()
	x, err := n.ops().Expectation(n.t.Context(), api.ExpectationRequest{Job: api.Job{Source: "sume", ID: id}})
	n.check(err)
	return fmt.Sprintf("%s %s %s %v", x.Progress.Status, x.Progress.Step, x.Progress.Key, x.Progress.Final)
}

func (n *node) reportDeaths(flows ...routing.Flow) {
	n.t.Helper()
	n.check(expect.ReportDeaths(n.t.Context(), n.Store, func() routing.Flows { return flows }))
}

func jobWithSeveralEventsIsBoundOnce(t *testing.T, n *node) {
	statuses := expectations.NewStatuses([]string{"starting", "processing"}, []string{"succeeded"})
	event := func(key string) intake.NewEvent {
		e := webhook(key)
		e.Siblings = statuses.SiblingsOf(key)
		return e
	}
	request := ownExpectation("ada")
	request.Statuses = statuses
	ada, bob := n.record(request), n.expectOwn("bob")

	n.accept(withTicket(event("p1:starting"), ada))
	n.accept(withTicket(event("p1:processing"), bob))
	equal(t, "Ada's, before the end", n.progress("ada"), "waiting   false")
	n.accept(event("p1:succeeded"))
	equal(t, "Ada's", n.progress("ada"), "done  p1:succeeded true")
	equal(t, "Bob's", n.progress("bob"), "waiting   false")
	equal(t, "labels", n.show("p1:processing").Labels, labels{"order": "for ada"})
}

// diedForContext returns the result of a step whose expectation has not come in time.
func diedForContext(t runs.Task) runs.Result {
	r := ended(t, runs.AttemptDead, runs.NoExpectation+t.Event.Key)
	r.AwaitsContext = t.Event.Name()
	return r
}

func lateExpectationSendsOnARunThatDiedForWantOfIt(t *testing.T, n *node) {
	n.accept(webhook("late", save, audit))
	n.finish(diedForContext(n.claimOnly(save)))
	n.finish(dead(n.claimOnly(audit)))
	n.expect(expectationFor("late"))
	are(t, "runs", n.runs("late"), "audit/log dead", "deliver/save waiting")
	n.finish(done(n.claimOnly(save)))

	// The expectation comes after the step's last look, and before its result.
	n.accept(webhook("racing", save))
	task := n.claimOnly(save)
	n.expect(expectationFor("racing"))
	n.finish(diedForContext(task))
	equal(t, "expectation of the next attempt", n.claimOnly(save).Expectation.ID, "racing")
}

func duplicateWithATicketBindsAJobThatHadNone(t *testing.T, n *node) {
	x := n.expectOwn("order")
	n.accept(reconciled("job", save))
	n.finish(awaitingContext(n.claimOnly(save)))
	n.accept(withTicket(webhook("job"), x))
	equal(t, "expectation of the task", n.claimOnly(save).Expectation, runs.Expected{ID: "order", Try: 1, IdempotencyKey: x.IdempotencyKey(1)})
	equal(t, "labels", n.show("job").Labels, labels{"order": "for order"})
	equal(t, "progress", n.progress("order"), "working save job false")
}

func progressGoesByTheNamedFlow(t *testing.T, n *node) {
	source := expectations.Source{Failed: []string{"job.failed"}}
	n.announce(nodes.Node{ID: "node", Flows: routing.Flows{deliver("save")}, Expectable: expectations.Sources{"sume": source}})
	request := ownExpectation("order")
	request.Flow = "deliver"
	x := n.record(request)

	n.accept(withTicket(conflicting("failed", "job.failed", audit), x))
	equal(t, "while another flow has the failed job", n.progress("order"), "failed log failed false")
	n.accept(withTicket(webhook("good", save, audit), x))
	n.finish(done(n.claimOnly(save)))
	equal(t, "while another flow has the good job", n.progress("order"), "done  good true")

	n.accept(withTicket(webhook("untaken"), n.expectOwn("other")))
	equal(t, "with no run", n.progress("other"), "stuck  untaken true")
}

func watchIsNotGivenTheJobThatTookItsRow(t *testing.T, n *node) {
	ada, bob := n.expectOwn("ada"), n.expectOwn("bob")
	n.accept(withTicket(webhook("lost", save), ada))
	watch, err := n.waiters.Watch(ada.UID)
	n.check(err)
	defer watch.Close()
	<-watch.Changed
	equal(t, "key", watch.Latest().Key, "lost")

	// A failover loses the commit that bound Ada's job, and Bob's takes its row.
	n.check(n.db().Write(t.Context(), func(tx store.Tx) error {
		_, err1 := tx.Exec(`UPDATE events SET key = 'other'`)
		_, err2 := tx.Exec(`UPDATE bindings SET uid = ?`, bob.UID)
		_, err3 := tx.Exec(`UPDATE expectations SET state = 'open', event_id = 0, ended_at = NULL`)
		return errors.Join(err1, err2, err3)
	}))
	n.finish(done(n.claimOnly(save)))
	<-watch.Changed
	equal(t, "status and key", string(watch.Latest().Status)+watch.Latest().Key, "waiting")
}

func concurrentCallsOfAgainBeginOneTry(t *testing.T, n *node) {
	first := n.expectOwn("order")
	var all sync.WaitGroup
	for i := range 4 {
		other := n.another()
		all.Go(func() { equal(t, "try", other.again(first).Try, 2) })
		all.Go(func() { other.accept(withTicket(webhook(fmt.Sprint(i)), first)) })
	}
	all.Wait()
	equal(t, "state after jobs of the first try", n.stateOf("order"), expectations.Open)
	equal(t, "the first request again", n.expect(ownExpectation("order")), store.Duplicate)
}

func everyKindOfDeathRaisesOneAlert(t *testing.T, n *node) {
	n.accept(webhook("failed", audit), webhook("crashes", save), webhook("orphan", tell))
	n.finish(dead(n.claimOnly(audit)))
	for i := range 6 {
		n.after(time.Duration(2*i)*term).claim(save, 1)
	}
	n.finish(advanced(n.claimOnly(tell), `1`, "mail"))
	n.redirect(deliver("tell"), "mail")

	named := routing.Flow{Name: "sorry", Source: store.AlertSource, Events: []string{store.StuckType}, Steps: []string{"mail"}}
	all := routing.Flow{Name: "all", Source: store.AlertSource, Events: []string{"*"}, Steps: []string{"mail"}}
	n.reportDeaths(named, all)
	are(t, "runs of a flow for any alert", keysOf(n.claim(store.Queue{Flow: "all", Step: "mail"}, 10)))
	apologies := n.claim(store.Queue{Flow: "sorry", Step: "mail"}, 10)
	equal(t, "runs of a flow for job.stuck", len(apologies), 3)

	n.finish(dead(apologies[0]))
	n.reportDeaths(named, all)
	equal(t, "alerts after a run has died on one", len(n.list(api.Filter{Type: store.StuckType})), 3)
}

// raiseAlert raises the alert of an expectation whose deadline has passed.
func (n *node) raiseAlert(x expectations.Expectation) {
	n.t.Helper()
	_, err := intake.MarkOverdue(n.t.Context(), n.Store, []expectations.Job{x.Job}, func(x expectations.Expectation) intake.NewEvent {
		e := store.Event{Source: store.AlertSource, Key: x.AlertKey(), Type: expectations.OverdueType, Origin: store.Alert, Labels: x.Labels}
		return intake.NewEvent{Event: e}
	})
	n.check(err)
}

func erasureByOwnIDTakesEveryTryAndAlert(t *testing.T, n *node) {
	for _, id := range []string{"ada", "bob"} {
		first := n.expectOwn(id)
		n.after(2 * term).raiseAlert(first)
		second := n.again(first)
		n.after(2 * term).raiseAlert(second)
		n.accept(withTicket(webhook(id+"1"), first), withTicket(webhook(id+"2", save), second))
		n.finish(dead(n.claimOnly(save)))
	}
	n.reportDeaths()
	erase := func(key string) (api.EraseReport, error) {
		return n.ops().Erase(t.Context(), api.EraseRequest{Filter: api.Filter{Keys: []string{key}}})
	}
	labelled := func(id string) int { return len(n.list(api.Filter{Labels: labels{"order": "for " + id}})) }
	equal(t, "Ada's jobs and alerts", labelled("ada"), 5)

	report, err := erase("ada")
	n.check(err)
	are(t, "erased events and expectations", []int{report.Events, report.Expectations}, 5, 1)
	are(t, "left of Ada's and Bob's", []int{labelled("ada"), labelled("bob")}, 0, 5)

	_, err = erase("bob1")
	n.check(err)
	equal(t, "left after the job of an earlier try", labelled("bob"), 3)
	equal(t, "its expectation", n.stateOf("bob"), expectations.Met)

	n.expectOwn("bob2")
	_, err = erase("bob2")
	equal(t, "code for an own id that is another job's key", api.CodeOf(err), api.ErrInvalid)
}

func erasureOfAnExpectationTakesTheJobsOfEarlierTries(t *testing.T, n *node) {
	first := n.expectOwn("order")
	n.accept(withTicket(webhook("first"), first))
	n.accept(withTicket(webhook("second"), n.again(first)))

	report := n.erase(api.Filter{Keys: []string{"second"}})
	are(t, "erased events and expectations", []int{report.Events, report.Expectations}, 2, 1)
	are(t, "columns with its label", n.columnsHolding("for order"))
}

func runThatDiesAgainWithItsExpectationRaisesAnAlertWithIt(t *testing.T, n *node) {
	n.accept(webhook("late", save))
	n.finish(diedForContext(n.claimOnly(save)))
	n.reportDeaths()
	n.expect(expectationFor("late"))
	n.finish(dead(n.claimOnly(save)))
	n.reportDeaths()
	equal(t, "alerts with its label", len(n.list(api.Filter{Type: store.StuckType, Labels: labels{"order": "for late"}})), 1)
}

func tryBegunWhileTheClockWasAheadGetsItsOwnTime(t *testing.T, n *node) {
	first := n.expectOwn("order")
	n.after(1000 * time.Hour).again(first)
	_, err := upkeep.FixFutureTimes(t.Context(), n.Store, term)
	n.check(err)
	n.after(2 * term).raiseAlert(first)
	equal(t, "state", n.stateOf("order"), expectations.Overdue)
}

func expectationStaysWhileAnyOfItsJobsHasABody(t *testing.T, n *node) {
	x := n.expectOwn("order")
	n.accept(withTicket(webhook("first"), x))
	n.accept(withTicket(webhook("second", save), x))
	prune := func() {
		_, err := upkeep.Prune(t.Context(), n.after(3*term).Store, upkeep.Retention{Bodies: term})
		n.check(err)
	}
	prune()
	equal(t, "state while a job has work", n.stateOf("order"), expectations.Met)
	n.finish(done(n.claimOnly(save)))
	prune()
	equal(t, "state after that", n.stateOf("order"), "")
}
