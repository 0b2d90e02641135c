package storetest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

var upkeepTests = []test{
	verifyNamesEachDamagedEventAndNoOther,
	timesFromBeforeTheClockWasPutBackAreMended,
	runThatKeepsBeingCutOffDiesAndSaysWhy,
	confirmedChangeOutlivesItsCallerAndIsMadeOnce,
	largeRetryLeavesTheFirstTurnToFreshWork,
}

func (n *node) exec(statement string, args ...any) {
	n.t.Helper()
	n.check(n.db().Write(n.t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	}))
}

// flaws returns what Verify finds, each as "kind key".
func (n *node) flaws() (flaws []string) {
	n.t.Helper()
	for page, err := range upkeep.Verify(n.t.Context(), n.Store) {
		n.check(err)
		for _, flaw := range page.Flaws {
			flaws = append(flaws, string(flaw.Kind)+" "+flaw.Key)
		}
	}
	return flaws
}

func verifyNamesEachDamagedEventAndNoOther(t *testing.T, n *node) {
	n.accept(webhook("sound", save), webhook("labels", save), imported("imported"), webhook("body", save), webhook("idle"))
	are(t, "flaws of a sound store", n.flaws())

	n.exec(`UPDATE events SET labels = '{' WHERE key = 'labels'`)
	n.exec(`DELETE FROM bodies WHERE event_id IN (SELECT id FROM events WHERE key IN ('body', 'idle'))`)
	are(t, "flaws", n.flaws(), "damaged labels", "damaged body") // Retention may take the body of an event with no work.

	n.check(upkeep.RebuildKeyIndex(t.Context(), n.Store))
	are(t, "a redelivery after the index is rebuilt", n.accept(webhook("sound", save)), store.Duplicate)
}

func timesFromBeforeTheClockWasPutBackAreMended(t *testing.T, n *node) {
	ahead := n.after(365 * 24 * time.Hour)
	ahead.accept(webhook("running", save))
	ahead.claimOnly(save)
	ahead.accept(webhook("backing off", save))
	ahead.finish(failed(ahead.claimOnly(save), term))
	ahead.accept(webhook("waiting", save))
	n.accept(webhook("rightly late", tell))
	n.finish(failed(n.claimOnly(tell), 24*time.Hour))

	mended, err := upkeep.FixFutureTimes(t.Context(), n.Store, term)
	n.check(err)
	equal(t, "mended", mended, 3)
	n.finish(done(n.claimOnly(save)))
	are(t, "due once its holder has failed to renew", keysOf(n.after(time.Minute).claim(save, 10)), "running")
	are(t, "due after the wait that it was given", keysOf(n.after(term+time.Second).claim(save, 10)), "backing off")
	are(t, "due early", keysOf(n.after(2*term).claim(tell, 10)))
}

func runThatKeepsBeingCutOffDiesAndSaysWhy(t *testing.T, n *node) {
	n.accept(webhook("a", save))
	var suspect []bool
	for crash := range 5 {
		task := n.after(time.Duration(crash) * 2 * term).claimOnly(save)
		suspect = append(suspect, task.IsSuspect())
	}
	are(t, "suspect at each attempt", suspect, false, false, true, true, true)
	are(t, "leased a sixth time", keysOf(n.after(10*term).claim(save, 10)))
	are(t, "runs", n.runs("a"), "deliver/save dead")
	are(t, "errors of the first attempts", n.errorsOf("a")[:4], runs.CutOff, runs.CutOff, runs.CutOff, runs.CutOff)
	equal(t, "the last error begins", n.errorsOf("a")[4][:24], "cut off 5 times in a row")
}

// acceptDead stores runs that have died, more than one commit of a change takes.
func (n *node) acceptDead(count int) {
	var events []intake.NewEvent
	for i := range count {
		events = append(events, webhook(fmt.Sprint(i), save))
	}
	n.accept(events...)
	n.exec(`UPDATE runs SET state = 'dead', due_at = NULL`)
}

func confirmedChangeOutlivesItsCallerAndIsMadeOnce(t *testing.T, n *node) {
	const runs = 600
	n.publishDeliver()
	n.acceptDead(runs)
	replay := api.Filter{Flow: "deliver"}
	counted, err := n.ops().CountChange(t.Context(), api.CountRequest{Verb: api.Replay, Filter: replay})
	n.check(err)
	n.check(changes.Confirm(t.Context(), n.Store, counted.ID, nil))

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first, err := changes.CarryOut(ctx, n.Store, counted.ID, func(changes.Change) { interrupt() })
	if err == nil || first.Changed == 0 || first.Left == 0 {
		t.Fatalf("the replay was not interrupted half way: %+v, %v", first, err)
	}
	begun := n.claim(save, runs)
	equal(t, "the first to be replayed", begun[0].Event.Key, "0")
	for _, task := range begun[:3] {
		n.finish(done(task))
	}

	second, err := n.another().ops().Replay(t.Context(), api.ChangeRequest{Filter: replay, Yes: true})
	n.check(err)
	equal(t, "resumed", second.Resumed, true)
	equal(t, "replayed in all", second.Runs, runs)
	equal(t, "runs that the second call started", len(n.claim(save, runs)), runs-len(begun))
}

func largeRetryLeavesTheFirstTurnToFreshWork(t *testing.T, n *node) {
	n.acceptDead(300)
	n.apply(api.Retry, api.Filter{})
	n.accept(webhook("fresh", save))
	fresh := n.claimWith(runs.LeaseRequest{Queue: save, Limit: 10, Term: term, From: runs.FreshFrom})
	are(t, "fresh runs", keysOf(fresh), "fresh")
	are(t, "the oldest of the rest", keysOf(n.claim(save, 2)), "0", "1")
}
