package fault

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// putClockBack leaves every stored time a year ahead, as when a clock that was
// wrong is corrected. No node may be running.
func (r *trial) putClockBack() {
	r.t.Helper()
	db := r.db.open(r.t)
	year := (365 * 24 * time.Hour).Microseconds()
	for table, columns := range map[string][]string{
		"events":   {"received_at", "last_delivery_at"},
		"bodies":   {"stored_at"},
		"runs":     {"due_at", "since", "tried_at"},
		"attempts": {"started_at"},
		"nodes":    {"started_at", "seen_at"},
		"polls":    {"held_until"},
	} {
		for _, column := range columns {
			execute(r.t, db, fmt.Sprintf("UPDATE %s SET %[2]s = %[2]s + %d", table, column, year))
		}
	}
}

func TestTimesAheadHoldUpNoRun(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *trial) {
		r.hurry()
		node := r.start()
		stranded := r.strand(node)
		r.site.Run("pause", "--all")
		r.kill(node)
		var waiting []string
		r.whilePaused(func(node *rig.Server) {
			waiting = r.load.newKeys(5)
			r.load.acceptAll(node, waiting)
		})
		r.putClockBack()

		f := r.beginFault("times a year ahead", waiting...)
		f.send(r.start(), 4)
		f.outlast()
		r.target.await(try{stranded, 2})
		type status struct {
			Nodes int `json:"nodes"`
		}
		rig.Eventually(t, "the dead node to count as gone", func() bool {
			time.Sleep(time.Second)
			return rig.JSON[status](r.site, "status")[0].Nodes == 1
		})
		r.verify(1)
	})
}

func TestTimesAheadDoNotStopRetention(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *trial) {
		r.site.Write("hookonce.yaml", "# No flow, so an event is finished at once.\n")
		node := r.start()
		r.load.acceptAll(node, r.load.newKeys(250)) // More than retention looks at in one go.
		node.Stop()
		r.putClockBack()

		r.site.Write("hookonce.yaml", "retention: 1s\n")
		later := r.load.newKey()
		r.load.mustAccept(r.start(), later)
		db := r.db.open(t)
		pruned := endure(func() bool {
			return scalar[int](t, db, `SELECT count(*) FROM bodies JOIN events ON id = event_id WHERE key = $1`, later) == 0
		})
		if !pruned {
			t.Error("the body of a later event is kept")
		}
	})
}

func TestTimesAheadDoNotStopTheReconciler(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *trial) {
		r.hurry()
		fake, err := sumetest.NewServer(sumetest.Config{Secret: rig.Secret})
		check(t, err)
		defer fake.Close()
		reconcile := fmt.Sprintf("reconcile: {api_key: %q, base_url: %q, every: 1s, jobs: all}, ", fake.APIKey, fake.URL)
		r.site.Write("hookonce.yaml", strings.Replace(r.site.Read("hookonce.yaml"), "path: /, ", "path: /, "+reconcile, 1))

		node := r.start()
		db := r.db.open(t)
		rig.Eventually(t, "a complete pass", func() bool {
			return scalar[int](t, db, `SELECT count(*) FROM polls WHERE report LIKE '%complete_at%'`) == 1
		})
		r.kill(node)
		r.putClockBack()

		missed, err := fake.Submit(sumetest.Job{ID: "job_missed"})
		check(t, err)
		check(t, fake.End(missed, sumetest.Ending{}))
		f := r.beginFault("a dead node's hold on polling, for a year", missed)
		r.start()
		f.outlast()
	})
}
