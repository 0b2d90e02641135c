package fault

import (
	"syscall"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// The concurrency leaves room beside the tasks that killed workers still hold.
const pulledConfig = `
sources:
  sume: {provider: sume, path: /, secrets: ["${SUME_COM_WEBHOOK_SIGNING_SECRET}"]}
flows:
  work:
    source: sume
    events: ["*"]
    steps:
      - {name: first, pull: "${HOOKONCE_TOKEN}", concurrency: 1000}
      - {name: second, pull: "${HOOKONCE_TOKEN}", concurrency: 1000}
`

// A pullTrial is a trial whose steps are both done by hookonce work.
type pullTrial struct {
	*trial
	node *rig.Server
}

// withWorkers runs a trial on each store. A node and a worker for the first step are running.
func withWorkers(t *testing.T, run func(*pullTrial)) {
	onBothStores(t, func(t *testing.T, r *trial) {
		r.hurry()
		r.site.Env["HOOKONCE_TOKEN"] = "the-token-of-the-workers"
		r.site.Env["HOOKONCE_ADMIN"] = "127.0.0.1:" + testbed.FreePorts(t, 1)[0] // A restarted node has it again.
		r.site.Write("hookonce.yaml", pulledConfig)
		p := &pullTrial{trial: r, node: r.start()}
		p.startWorker("first")
		run(p)
	})
}

func (r *pullTrial) startWorker(step string) *rig.Server {
	r.t.Helper()
	worker := r.site.Launch(r.site.Command("work", "http://"+r.site.Env["HOOKONCE_ADMIN"], "work/"+step,
		"--forward", r.target.url+"/"+step, "--input", "envelope", "--concurrency", "4"))
	worker.AwaitLog("working on")
	return worker
}

func TestKilledWorkersTaskMovesToAnother(t *testing.T) {
	withWorkers(t, func(r *pullTrial) {
		worker := r.startWorker("second")
		key := r.strand(r.node)
		r.startWorker("second")
		worker.Kill()
		r.awaitResumed(key, time.Now())
	})
}

func TestKillsOfWorkersLoseNothing(t *testing.T) {
	withWorkers(t, func(r *pullTrial) {
		n := rounds(3, 100)
		for range n {
			worker := r.startWorker("second")
			r.strand(r.node) // So that each kill finds a task in hand.
			r.load.begin()
			r.awaitProgress()
			worker.Kill()
			r.load.stop() // A backlog that grew from round to round would bury the next stranded task.
		}
		r.startWorker("second")
		if r.verify(n).Repeated == 0 {
			r.t.Error("no step was repeated, so no kill found a task in hand")
		}
	})
}

// A worker is frozen with a task in hand, and a claim open that is then given a second. It
// wakes while another is at work on the first. Its result must not count, and it must not
// begin the second.
func TestWorkerThatWakesAfterItsLeaseDoesNoHarm(t *testing.T) {
	withWorkers(t, func(r *pullTrial) {
		sleeper := r.startWorker("second")
		key := r.load.newKey()
		answerSleeper := r.target.hold(try{key, 1})
		answerHeir := r.target.hold(try{key, 2})
		r.load.mustAccept(r.node, key)
		r.target.await(try{key, 1})

		r.freeze(sleeper)
		answerSleeper()
		r.load.mustAccept(r.node, r.load.newKey())
		r.startWorker("second")
		r.target.await(try{key, 2})
		rig.Eventually(r.t, "the second task to be done", func() bool { return r.site.Status().Runs[rig.Done] == 1 })

		sleeper.Signal(syscall.SIGCONT)
		sleeper.AwaitLog("the lease is lost")
		sleeper.Stop()
		answerHeir()
		if n := r.verify(1).Repeated; n != 1 {
			r.t.Errorf("%d steps were repeated, want only the one that was in hand", n)
		}
	})
}

func TestWorkersRideOutKillsOfTheirNodeAndRepeatNothing(t *testing.T) {
	withWorkers(t, func(r *pullTrial) {
		n := rounds(2, 50)
		r.startWorker("second")
		r.load.begin()
		for range n {
			r.awaitProgress()
			r.kill(r.node)
			r.node = r.start()
		}
		if repeated := r.verify(n).Repeated; repeated > 0 {
			r.t.Errorf("%d steps were repeated, though no worker stopped", repeated)
		}
	})
}
