package upgrade

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestServeWaitsForAnOlderNodeAndThenGoesOnWithItsWork(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store) {
		x := newTarget(t)
		oldSite := newSite(s, x, "old")
		old := startOld(t, s, oldSite)
		site := newSite(s, x, "new")
		successor := site.Launch(site.Command("serve"))
		successor.AwaitLog(olderNode)

		// Meanwhile the old node is not disturbed. It finishes one job, and leaves another halfway.
		old.Deliver("/", rig.Completed("done"))
		s.awaitWorkDone()
		runOld(t, oldSite, "pause", "deliver/tell")
		old.Deliver("/", rig.Completed("halfway"))
		rig.Eventually(t, "a run to reach the paused step", func() bool {
			return s.number(`SELECT count(*) FROM runs WHERE step = 'tell' AND state = 'waiting'`) == 1
		})
		const context = `{"order":17}`
		runOld(t, oldSite, "expect", "expected", "--context", context)
		s.wantFormat(releaseFormat)
		if log := successor.Log(); successor.Exited() || strings.Contains(log, "listening on") {
			t.Fatalf("serve did not wait for the old node:\n%s", log)
		}

		old.Stop()
		successor.AwaitListening()
		s.wantMigrated()
		if pauses := site.Status().Pauses; len(pauses) != 1 || pauses[0].Step != "tell" {
			t.Errorf("the pauses are %+v, want the one of tell", pauses)
		}
		site.Run("resume", "deliver/tell")
		for _, key := range []string{"done", "halfway", "expected"} {
			successor.Deliver("/", rig.Completed(key))
		}
		s.awaitWorkDone()

		want := []string{"expected files", "expected tell", "halfway tell"}
		if got := x.stepsOf("new"); !slices.Equal(got, want) {
			t.Errorf("the new node ran %q, want %q", got, want)
		}
		rig.Contains(t, site.Run("events", "show", "expected", "--json"), `"state":"met"`, `"context":`+context)
	})
}

func TestServeGoesOnOnceAKilledOlderNodeCountsAsGone(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store) {
		x := newTarget(t)
		startOld(t, s, newSite(s, x, "old")).Kill()
		site := newSite(s, x, "new")
		site.Hurry()
		site.Serve().Deliver("/", rig.Completed("job_1"))
		s.wantMigrated()
	})
}

func TestServeThatWaitsForAnOlderNodeCanBeStopped(t *testing.T) {
	t.Parallel()
	s := newSQLite(t)
	x := newTarget(t)
	startOld(t, s, newSite(s, x, "old"))
	site := newSite(s, x, "new")
	waiting := site.Launch(site.Command("serve"))
	waiting.AwaitLog(olderNode)
	waiting.Signal(syscall.SIGTERM)
	rig.Eventually(t, "serve to exit", waiting.Exited)
	s.wantFormat(releaseFormat)
}
