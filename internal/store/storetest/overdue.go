package storetest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/views"
)

func alertFor(x expectations.Expectation) intake.NewEvent {
	e := store.Event{Source: store.AlertSource, Key: x.AlertKey(), Type: expectations.OverdueType, Origin: store.Alert}
	e.Body = x.Context
	return intake.NewEvent{Event: e, Starts: []store.Queue{audit}}
}

func idsOf(jobs []expectations.Job) (ids []string) {
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

func (n *node) lateSources() []string {
	n.t.Helper()
	status, err := views.LoadQueueStatus(n.t.Context(), n.Store)
	n.check(err)
	return status.Late
}

func (n *node) leaseLate() []string {
	n.t.Helper()
	jobs, err := expectations.LeaseLate(n.t.Context(), n.Store, expectations.LateRequest{Source: "sume", Limit: 10, Term: term})
	n.check(err)
	return idsOf(jobs)
}

func (n *node) markOverdue(ids ...string) []string {
	n.t.Helper()
	var jobs []expectations.Job
	for _, id := range ids {
		jobs = append(jobs, jobOf(id))
	}
	marked, err := intake.MarkOverdue(n.t.Context(), n.Store, jobs, alertFor)
	n.check(err)
	return idsOf(marked)
}

func lateJobIsLeasedAndOverdueOnce(t *testing.T, n *node) {
	patient := expectationFor("patient")
	patient.Source = "a"
	patient.Within = 10 * term
	elsewhere := expectationFor("elsewhere")
	elsewhere.Source = "z"
	for _, x := range []expectations.New{patient, elsewhere, expectationFor("never"), expectationFor("came")} {
		n.expect(x)
	}
	are(t, "late sources at once", n.lateSources())
	are(t, "leased at once", n.leaseLate())
	are(t, "marked at once", n.markOverdue("never"))

	late := n.after(term)
	are(t, "late sources", late.lateSources(), "sume", "z")
	are(t, "leased", late.leaseLate(), "never", "came")
	are(t, "leased again", late.leaseLate())
	are(t, "late sources meanwhile", late.lateSources(), "z")
	n.accept(webhook("came"))

	later := n.after(2 * term)
	are(t, "leased when the lease has lapsed", later.leaseLate(), "never")
	are(t, "marked", later.markOverdue("never", "came", "unknown"), "never")
	are(t, "marked again", later.markOverdue("never"))
	are(t, "leased afterwards", n.after(5*term).leaseLate())
	are(t, "overdue", n.expected(api.Filter{State: api.State(api.Overdue), Search: "for never"}), "never")

	alert := later.claimOnly(audit)
	equal(t, "the alert's body", string(alert.Event.Body), string(expectationFor("never").Context))
	later.finish(dead(alert))
	died, err := store.Read(t.Context(), later.Store, func(v store.View) (views.Sample, error) {
		return views.Died(v, n.now(), store.AlertSource)
	})
	n.check(err)
	equal(t, "dead runs that raise an alert", died.Count, 1)

	n.accept(webhook("never"))
	x := n.show("never").Expectation
	equal(t, "after a late event", x.State, api.Met)
	equal(t, "it is known to have been overdue", x.OverdueAt.IsZero(), false)
}

// Two nodes try to mark each job while its event comes to a third.
func jobIsNotOverdueAfterItsEvent(t *testing.T, n *node) {
	markers := []*node{n.another().after(term), n.another().after(term)}
	for i := range 20 {
		id := fmt.Sprint("job ", i)
		n.expect(expectationFor(id))
		var all sync.WaitGroup
		var errs [3]error
		var marked [2][]expectations.Job
		all.Go(func() { _, errs[2] = intake.Accept(t.Context(), n.Store, webhook(id)) })
		for m, marker := range markers {
			all.Go(func() {
				marked[m], errs[m] = intake.MarkOverdue(t.Context(), marker.Store, []expectations.Job{jobOf(id)}, alertFor)
			})
		}
		all.Wait()
		n.check(errors.Join(errs[:]...))
		x := n.show(id).Expectation
		equal(t, "state of "+id, x.State, api.Met)
		if times := len(slices.Concat(marked[:]...)); times > 1 || x.OverdueAt.IsZero() != (times == 0) {
			t.Errorf("%s was marked %d times, and is overdue at %v", id, times, x.OverdueAt)
		}
	}
}
