package storetest

import (
	"fmt"
	"testing"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

var pruneTests = []test{pruneTakesOnlyWhatIsLongFinished, pruneGetsPastWhatItMustKeep}

func (n *node) prune() int {
	n.t.Helper()
	pruned, err := upkeep.Prune(n.t.Context(), n.Store, term)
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
