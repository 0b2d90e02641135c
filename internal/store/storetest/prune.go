package storetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

var pruneTests = []test{
	pruneTakesOnlyWhatIsLongFinished, pruneGetsPastWhatItMustKeep, outputsAndLateConflictsGoInTheirTime,
}

func (n *node) prune() int {
	n.t.Helper()
	pruned, err := upkeep.Prune(n.t.Context(), n.Store, upkeep.Retention{Bodies: term})
	n.check(err)
	return pruned
}

func pruneTakesOnlyWhatIsLongFinished(t *testing.T, n *node) {
	old := webhook("done", save)
	old.Labels = map[string]string{"order": "17"}
	n.accept(old, conflicting("done", "job.failed"), webhook("no flow"))
	n.finish(done(n.claimOnly(save)))
	n.accept(webhook("dead", save))
	n.finish(dead(n.claimOnly(save)))
	n.accept(webhook("half done", save, audit))
	n.finish(done(n.claimOnly(save)))
	n.accept(webhook("just done", tell))
	equal(t, "pruned at once", n.prune(), 0)

	later := n.after(2 * term)
	later.finish(done(later.claimOnly(tell)))
	equal(t, "pruned later", later.prune(), 2)
	for _, key := range []string{"dead", "half done", "just done"} {
		if d := n.show(key); !d.HasBody || len(d.Attempts) != 1 {
			t.Errorf("%s has lost something: %+v", key, d)
		}
	}

	if d := n.show("done"); d.HasBody || len(d.Attempts) > 0 || d.Type != "job.completed" || d.Runs[0].State != api.Done {
		t.Errorf("what is left is %+v", d)
	}
	are(t, "found by label", n.list(api.Filter{Labels: old.Labels}), "done")
	are(t, "outcomes afterwards", later.accept(old, conflicting("done", "job.canceled")), store.Duplicate, store.Conflict)
}

func pruneGetsPastWhatItMustKeep(t *testing.T, n *node) {
	var events []intake.NewEvent
	for i := range 900 {
		if events = append(events, webhook(fmt.Sprint(i))); i < 450 {
			events[i].Starts = []store.Queue{save}
		}
	}
	n.accept(events...)
	equal(t, "pruned", n.after(2*term).prune(), 450)
}

func outputsAndLateConflictsGoInTheirTime(t *testing.T, n *node) {
	finishWith := func(key string, outcome runs.AttemptOutcome) {
		n.accept(webhook(key, save))
		r := ended(n.claimOnly(save), outcome, "")
		r.Outputs = store.Outputs{"order": []byte(`"context of ` + key + `"`), "save": []byte(`"output of ` + key + `"`)}
		n.finish(r)
	}
	retention := upkeep.Retention{Bodies: term, Outputs: 5 * term, ContextSteps: []store.Queue{{Flow: save.Flow, Step: "order"}}}
	pruneAfter := func(d time.Duration) {
		_, err := upkeep.Prune(t.Context(), n.after(d).Store, retention)
		n.check(err)
	}
	pruneOutputsAfter := func(d time.Duration) { n.check(upkeep.PruneOutputs(t.Context(), n.after(d).Store, retention)) }

	finishWith("early", runs.AttemptDone)
	equal(t, "pruned by a version that kept contexts", n.after(2*term).prune(), 1)
	finishWith("done", runs.AttemptDone)
	finishWith("half", runs.AttemptDone)
	n.exec(`INSERT INTO runs (event_id, flow, step, state, since) SELECT id, 'other', 'save', 'dead', 1 FROM events WHERE key = 'half'`)
	n.exec(`INSERT INTO run_history (event_id, flow, change_id, at, verb, step, outputs)
		SELECT event_id, flow, 'change', since, 'replay', step, outputs FROM runs`)
	late := conflicting("early", "job.failed")
	late.Body = []byte("late conflict")
	n.after(2 * term).accept(late)

	pruneAfter(2 * term)
	are(t, "what holds a context after its body has gone", n.columnsHolding("context of done"))
	are(t, "what holds a young conflict", n.columnsHolding("late conflict"), "conflicts.body")
	pruneAfter(4 * term)
	pruneOutputsAfter(4 * term)
	are(t, "what holds an old conflict", n.columnsHolding("late conflict"))
	are(t, "what holds a context that was left earlier", n.columnsHolding("context of early"))
	are(t, "what holds a young output", n.columnsHolding("output of done"), "runs.outputs", "run_history.outputs")

	n.exec(`INSERT INTO settings (name, value) VALUES ('files_backfill', '1000')`)
	pruneOutputsAfter(6 * term)
	equal(t, "an output that may name files with no row is kept", len(n.columnsHolding("output of done")), 2)
	n.exec(`DELETE FROM settings WHERE name = 'files_backfill'`)
	pruneOutputsAfter(6 * term)
	are(t, "what holds an old output", n.columnsHolding("output of done"))
	are(t, "what holds the context of an event with dead work", n.columnsHolding("context of half"), "runs.outputs", "run_history.outputs")
	equal(t, "the run's state", n.show("done").Runs[0].State, api.Done)
}
