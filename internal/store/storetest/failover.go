package storetest

import (
	"errors"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	auditroom "github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// These are about a store that loses its latest commits, and gives their row ids to other events.
var failoverTests = []test{
	leaseOfALostEventMatchesNoOther,
	waitForALostEventGetsNoOther,
	listOfLostEventsChangesNoOther,
	expectationsRecoverFromAClockThatWasAhead,
	deadlinesWaitWhileEverythingIsPaused,
}

// giveRowTo leaves the store as if the only event had been lost, and a job with another key had taken its row.
func (n *node) giveRowTo(key string) {
	n.t.Helper()
	n.check(n.db().Write(n.t.Context(), func(tx store.Tx) error {
		if _, err := tx.Exec(`UPDATE events SET key = ?`, key); err != nil {
			return err
		}
		_, err := tx.Exec(`UPDATE runs SET state = 'waiting', token = 0, attempts = 0, due_at = since`)
		return err
	}))
}

func leaseOfALostEventMatchesNoOther(t *testing.T, n *node) {
	n.accept(webhook("lost", save))
	lost := n.claimOnly(save)
	n.giveRowTo("other")
	other := n.claimOnly(save)

	missed, err := runs.Renew(t.Context(), n.Store, []runs.Lease{lost.Lease}, term)
	n.check(err)
	are(t, "lost leases", missed.Lost, lost.Lease)
	equal(t, "loading its task", runs.Load(t.Context(), n.Store, &lost), store.ErrLeaseLost)
	equal(t, "its failure held", n.finish(dead(lost)), false)
	equal(t, "its output held", n.finish(advanced(lost, `"lost"`, "tell")), false)
	equal(t, "the other's result held", n.finish(done(other)), true)
	are(t, "errors of the other's attempts", n.errorsOf("other"), "")
}

func waitForALostEventGetsNoOther(t *testing.T, n *node) {
	n.accept(webhook("lost", save))
	answer, _ := n.waiting("lost")
	// Waits are looked for in turn, so when this one has found its event, so has the first.
	barrier, _ := n.waiting("lost", "a flow with no run")
	barrier()
	n.giveRowTo("other")
	n.finish(done(n.claimOnly(save)))

	n.another().accept(webhook("lost"))
	equal(t, "key of the event", answer().Event.Key, "lost")
}

func listOfLostEventsChangesNoOther(t *testing.T, n *node) {
	n.accept(webhook("lost", save))
	refs, err := store.Read(t.Context(), n.Store, func(v store.View) ([]store.Ref, error) { return v.Find("lost") })
	n.check(err)
	change, err := changes.Open(t.Context(), n.Store, changes.Skip, "{}", routing.Flow{})
	n.check(err)
	n.giveRowTo("other")

	run := changes.CountedRun{Of: refs[0].Name, State: store.Waiting}
	run.ID = runs.ID{Event: refs[0].ID, Flow: save.Flow}
	err = changes.AddRuns(t.Context(), n.Store, change, []changes.CountedRun{run}, nil)
	equal(t, "counting is refused", errors.Is(err, events.ErrLost), true)
	_, err = upkeep.Erase(t.Context(), n.Store, refs, nil, auditroom.Entry{})
	equal(t, "erasing is refused", errors.Is(err, events.ErrLost), true)
	are(t, "runs of the other", n.runs("other"), "deliver/save waiting")
}

func expectationsRecoverFromAClockThatWasAhead(t *testing.T, n *node) {
	ahead := n.after(24 * time.Hour)
	n.expect(expectationFor("looked into"))
	are(t, "late while the clock is ahead", ahead.leaseLate(), "looked into")
	ahead.expect(expectationFor("made"))

	mended, err := upkeep.FixFutureTimes(t.Context(), n.Store, term)
	n.check(err)
	equal(t, "mended", mended, 2)
	are(t, "late at once", n.leaseLate())
	are(t, "late when their time is up", n.after(term).leaseLate(), "looked into", "made")
}

func deadlinesWaitWhileEverythingIsPaused(t *testing.T, n *node) {
	n.expect(expectationFor("job"))
	later := n.after(term)
	n.pause(save)
	are(t, "late while one step is paused", later.lateSources(), "sume")
	n.pause(store.Queue{})
	are(t, "late while everything is", later.lateSources())
	n.resumeAll()
	are(t, "late after resume", later.lateSources(), "sume")
}
