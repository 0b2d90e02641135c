package fault

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/fault/history"
	"github.com/hookonce/hookonce/test/rig"
)

// In this flow a node does the first step, and a worker the second. Every job can be in a step at once.
const failoverConfig = `
admin: /hookonce
app_tokens: [%q]
sources:
  sume: {provider: sume, path: /, secrets: ["${SUME_COM_WEBHOOK_SIGNING_SECRET}"]}
flows:
  work:
    source: sume
    events: ["*"]
    steps:
      - {name: first, forward: {url: "%s/first", input: envelope}, timeout: 5m, concurrency: 200}
      - {name: second, pull: "${HOOKONCE_TOKEN}", concurrency: 200}
`

// The replica lacks the last jobs, so new jobs get their row ids. The lost jobs still have steps
// running, tasks out with a worker and pages waiting, and none of these may reach a new job.
func TestFailoverToALaggingReplicaGivesNoJobAnothersResult(t *testing.T) {
	t.Parallel()
	const lostJobs = 80 // A replica's sequences are up to 32 ahead, so fewer might share no id.
	primary := testbed.Postgres(t)
	r := newTrial(t, database(primary.Database(t)))
	replica := primary.Replica(t)
	delete(r.site.Env, "HOOKONCE_ADMIN")
	r.site.Env["HOOKONCE_TOKEN"] = "the-token-of-the-workers"
	r.site.Write("hookonce.yaml", fmt.Sprintf(failoverConfig, appToken, r.target.url))
	quick, quickProxy := r.startBehindProxy()
	slow, slowProxy := r.startBehindProxy() // It finds the new primary only after the new jobs have begun.
	slowWorker := r.startWorkerOn(slow)

	// These jobs reach the replica, and must survive.
	r.load.acceptAll(quick, r.load.newKeys(5))
	r.site.AwaitRuns(5, rig.Done)
	replica.FallBehind()

	r.rollback.Start = r.now()
	lost := r.load.newKeys(lostJobs)
	answerLost := r.acceptAndHold(slow, lost, 1)
	pages := r.openPages(quick, lost)
	lastLostID := scalar[int](t, r.db.open(t), `SELECT max(id) FROM events`)

	primary.Crash()
	slowProxy.cut()
	r.rollback.End = r.now()
	answerLost() // The nodes and the worker keep these results until they can report them.
	replica.Promote()
	quickProxy.leadTo(replica.Addr)
	r.db = database(strings.Replace(string(r.db), primary.Addr, replica.Addr, 1))

	r.startWorkerOn(quick)
	fresh := r.load.newKeys(lostJobs)
	answerFresh := r.acceptAndHold(quick, fresh, 2)
	pages = append(pages, r.openPages(quick, fresh)...)
	db := r.db.open(t)
	if reused := scalar[int](t, db, `SELECT count(*) FROM events WHERE id <= $1 AND key >= $2`, lastLostID, fresh[0]); reused < lostJobs/2 {
		t.Fatalf("only %d new jobs have the row id of a lost one, so the trial shows little", reused)
	}

	// Each reports the results that it has before it stops.
	slowProxy.leadTo(replica.Addr)
	slowWorker.Stop()
	slow.Stop()
	answerFresh()
	rig.Eventually(t, "the new jobs to end", func() bool { return scalar[int](t, db, `SELECT count(due_at) FROM runs`) == 0 })

	// The provider sends the lost jobs again. Their pages have waited all along.
	r.load.acceptAll(quick, lost)
	for _, page := range pages {
		r.waits = append(r.waits, page.await())
	}
	r.verifyNoRepeat(1)
}

// startBehindProxy starts a node that has a proxy of its own before PostgreSQL.
func (r *trial) startBehindProxy(flags ...string) (*rig.Server, *proxy) {
	r.t.Helper()
	p := newProxy(r.t, r.db)
	node := r.site.Serve(append(flags, "--db", p.url)...)
	r.load.reach(node)
	return node, p
}

// startWorkerOn starts a worker that takes every task of the second step from one node.
func (r *trial) startWorkerOn(node *rig.Server) *rig.Server {
	r.t.Helper()
	worker := r.site.Launch(r.site.Command("work", node.URL+"/hookonce", "work/second",
		"--forward", r.target.url+"/second", "--input", "envelope", "--concurrency", "100"))
	worker.AwaitLog("working on")
	return worker
}

// acceptAndHold delivers keys in order, and returns once each is in a step that the target does not
// answer until release. The step changes after every stride keys. So of two calls with strides
// 1 and 2, half of the keys that share a row id also share their step, wherever the ids begin.
func (r *trial) acceptAndHold(node *rig.Server, keys []string, stride int) (release func()) {
	r.t.Helper()
	heldIn := map[string]string{}
	for i, key := range keys {
		heldIn[key] = r.steps[i/stride%len(r.steps)]
	}
	released, release := context.WithCancel(r.t.Context())
	var held atomic.Int64
	r.target.reactWith(func(_ context.Context, e history.Effect) int {
		if heldIn[e.Key] == e.Step {
			held.Add(1)
			<-released.Done()
		}
		return http.StatusOK
	})
	for _, key := range keys {
		r.load.mustAccept(node, key)
	}
	rig.Eventually(r.t, "every job to be in its step", func() bool { return held.Load() >= int64(len(keys)) })
	return release
}
