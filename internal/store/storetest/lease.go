package storetest

import (
	"testing"

	"github.com/hookonce/hookonce/internal/store/runs"
)

var leaseTests = []test{
	lapsedLeaseIsTakenOverAndRecordedAsCutOff,
	holderPassesOverItsOwnLapsedLease,
	renewalKeepsARunFromOthers,
	renewalReportsLostLeasesAndLeavesTheirRuns,
	lateResultAfterLostLeaseIsIgnored,
	finishingTwiceIsHarmless,
	endedRunsAreNeverClaimed,
}

func lapsedLeaseIsTakenOverAndRecordedAsCutOff(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	first := n.claimOnly(save)
	are(t, "claimed within the lease", keysOf(n.after(term/2).claim(save, 1)))

	second := n.another().after(term).claimOnly(save)
	if second.ID != first.ID || second.Token <= first.Token {
		t.Errorf("lease %v follows %v, want the same run with a higher token", second.Lease, first.Lease)
	}
	equal(t, "progress", second.Progress, runs.Progress{Attempts: 2})
	are(t, "attempts", n.errorsOf("job"), runs.CutOff)
	for _, a := range n.show("job").Attempts {
		equal(t, "number", a.Number, 1)
		between(t, "start", a.StartedAt, first.StartedAt, first.StartedAt)
	}
}

func holderPassesOverItsOwnLapsedLease(t *testing.T, n *node) {
	n.accept(webhook("mine", save), webhook("theirs", save))
	mine := n.claim(save, 2)[0]
	later := n.after(term)
	got := later.claimWith(runs.LeaseRequest{Queue: save, Limit: 2, Term: term, Holds: func(l runs.Lease) bool { return l == mine.Lease }})
	if len(got) != 1 || got[0].ID == mine.ID {
		t.Errorf("claimed %q while holding %q, want only the other", keysOf(got), mine.Event.Key)
	}
	equal(t, "lapsed lease that nobody took still held", later.finish(done(mine)), true)
	are(t, "attempts", n.errorsOf(mine.Event.Key), "")
}

func renewalKeepsARunFromOthers(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	missed, err := runs.Renew(t.Context(), n.Store, []runs.Lease{n.claimOnly(save).Lease}, 3*term)
	n.check(err)
	are(t, "lost", missed.Lost)
	are(t, "claimed within the renewal", keysOf(n.after(2*term).claim(save, 1)))
	are(t, "claimed after it", keysOf(n.after(3*term).claim(save, 1)), "job")
}

func renewalReportsLostLeasesAndLeavesTheirRuns(t *testing.T, n *node) {
	n.accept(webhook("taken", save), webhook("kept", audit), webhook("given back", tell))
	taken, kept, givenBack := n.claimOnly(save), n.claimOnly(audit), n.claimOnly(tell)
	n.after(term).claimOnly(save)
	n.finish(failed(givenBack, 0))

	missed, err := runs.Renew(t.Context(), n.Store, []runs.Lease{taken.Lease, kept.Lease, givenBack.Lease}, 9*term)
	n.check(err)
	are(t, "lost", missed.Lost, taken.Lease, givenBack.Lease)
	are(t, "still due", keysOf(n.claim(tell, 1)), "given back")
	are(t, "due when its new holder's lease ends", keysOf(n.after(2*term).claim(save, 1)), "taken")
}

func lateResultAfterLostLeaseIsIgnored(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	late := n.claimOnly(save)
	current := n.after(term).claimOnly(save)

	equal(t, "late result held", n.finish(dead(late)), false)
	are(t, "runs", n.runs("job"), "deliver/save running")
	equal(t, "current result held", n.finish(done(current)), true)
	equal(t, "later result held", n.finish(failed(late, 0)), false)
	are(t, "runs", n.runs("job"), "deliver/save done")
	are(t, "attempts", n.errorsOf("job"), runs.CutOff, "")
}

func finishingTwiceIsHarmless(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	r := advanced(n.claimOnly(save), `1`, tell.Step)
	are(t, "held", []bool{n.finish(r), n.finish(r)}, true, false)
	n.claimOnly(tell)
	equal(t, "held once the next step runs", n.finish(r), false)
	are(t, "runs", n.runs("job"), "deliver/tell running")
	are(t, "attempts", n.errorsOf("job"), "")
}

func endedRunsAreNeverClaimed(t *testing.T, n *node) {
	n.accept(webhook("job", save, audit))
	n.finish(done(n.claimOnly(save)))
	n.finish(dead(n.claimOnly(audit)))
	later := n.after(1000 * term)
	are(t, "claimed", keysOf(append(later.claim(save, 1), later.claim(audit, 1)...)))
	are(t, "runs", n.runs("job"), "audit/log dead", "deliver/save done")
	equal(t, "dead run's error", n.show("job").Runs[0].Error, "gone")
}
