package fault

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/fault/history"
	"github.com/hookonce/hookonce/test/rig"
)

// The timeout outlasts a lease, so that only a fault cuts a step off.
const config = `
sources:
  sume: {provider: sume, path: /, secrets: ["${SUME_COM_WEBHOOK_SIGNING_SECRET}"]}
flows:
  work:
    source: sume
    events: ["*"]
    steps:
      - {name: first, forward: {url: "%[1]s/first", input: envelope}, timeout: 5m}
      - {name: second, forward: {url: "%[1]s/second", input: envelope}, timeout: 5m}
`

// A trial is one store with its senders and the target of its steps.
type trial struct {
	t      *testing.T
	rand   *rand.Rand
	db     database
	site   *rig.Site
	load   *load
	target *target

	// What its nodes run, and the steps that post to the target.
	program     string
	args, steps []string

	sequences []history.Sequence // What was sent in order, if the flow is serial.
	waits     []history.Wait
	rollback  history.Rollback

	faults             []history.Fault // Those that must have left their bystanders alone.
	skipIntegrityCheck bool
}

func newTrial(t *testing.T, db database) *trial {
	t.Logf("-seed %d", *seed)
	r := &trial{
		t: t, rand: rand.New(rand.NewPCG(*seed, 0)), db: db, target: newTarget(t), site: rig.NewSite(t), load: newLoad(t),
		program: rig.Binary, args: []string{"serve"}, steps: []string{"first", "second"},
	}
	r.site.Env["HOOKONCE_DB"] = string(db)
	r.site.Write("hookonce.yaml", fmt.Sprintf(config, r.target.url))
	return r
}

// onBothStores runs a trial on each store, side by side.
func onBothStores(t *testing.T, run func(*testing.T, *trial)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) database{"sqlite": newSQLite, "postgres": newPostgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newTrial(t, open(t)))
		})
	}
}

// hurry shortens the leases and heartbeats of the processes that start from now on.
// The long suite keeps the real ones.
func (r *trial) hurry() {
	if !*long {
		r.site.Hurry()
	}
}

// command prepares a node.
func (r *trial) command() *exec.Cmd {
	cmd := r.site.Command(r.args...)
	cmd.Path = r.program
	return cmd
}

// start adds a node to those that senders reach.
func (r *trial) start() *rig.Server {
	r.t.Helper()
	node := r.site.Start(r.command())
	r.load.reach(node)
	return node
}

// kill is kill -9. Senders forget the node first, as its port may pass to a stranger.
func (r *trial) kill(node *rig.Server) {
	r.t.Helper()
	if node.Exited() {
		r.t.Fatalf("a node ended by itself, with %v", node.Cmd.ProcessState)
	}
	r.load.avoid(node)
	node.Kill()
}

// awaitAcknowledged waits until n more deliveries have been acknowledged.
func (r *trial) awaitAcknowledged(n int) {
	r.t.Helper()
	goal := r.load.acknowledged.Load() + int64(n)
	rig.Eventually(r.t, "deliveries to be acknowledged", func() bool { return r.load.acknowledged.Load() >= goal })
}

// awaitProgress waits until deliveries are being acknowledged and steps run, and
// then for a random moment.
func (r *trial) awaitProgress() {
	r.t.Helper()
	before := len(r.target.seen())
	r.awaitAcknowledged(20)
	rig.Eventually(r.t, "steps to run", func() bool { return len(r.target.seen()) >= before+10 })
	r.dawdle(50 * time.Millisecond)
}

func (r *trial) dawdle(atMost time.Duration) {
	time.Sleep(time.Duration(r.rand.Int64N(int64(atMost))))
}

// history ends the load, waits for the work to end, and returns all that was seen.
func (r *trial) history() (history.History, *sql.DB) {
	r.t.Helper()
	h := history.History{
		Steps: r.steps, Deliveries: r.load.finish(),
		Sequences: r.sequences, Faults: r.faults, Waits: r.waits, Rollback: r.rollback,
	}
	db := r.db.open(r.t)
	rig.Eventually(r.t, "every run to end", func() bool {
		return scalar[int](r.t, db, `SELECT count(*) FROM runs
			WHERE state IN ('waiting', 'running') AND flow <> 'troubled'`) == 0
	})
	h.Events, h.Effects = readEvents(r.t, db), r.target.seen()
	return h, db
}

// verify checks the trial's history.
func (r *trial) verify(faults int) history.Counts {
	r.t.Helper()
	h, db := r.history()
	if !r.db.isPostgres() && !r.skipIntegrityCheck {
		if verdict := scalar[string](r.t, db, `PRAGMA integrity_check`); verdict != "ok" {
			r.t.Errorf("the store is damaged: %s", verdict)
		}
	}

	violations := append(h.Check(), h.CheckBystanders()...)
	r.report(violations)
	cutOff := scalar[int](r.t, db, `SELECT count(*) FROM attempts WHERE error LIKE 'cut off%'`)
	r.t.Logf("rounds: %d; %v, %d attempts cut off, %d violations", faults, h.Count(), cutOff, len(violations))
	return h.Count()
}

// report fails the test with the first few violations of each kind.
func (r *trial) report(violations []history.Violation) {
	r.t.Helper()
	counts := map[history.Kind]int{}
	for _, v := range violations {
		counts[v.Kind]++
		if counts[v.Kind] <= 5 {
			r.t.Error(v)
		}
	}
	for kind, n := range counts {
		r.t.Logf("%d times: %s", n, kind)
	}
}

// verifyNoRepeat is verify for trouble with the store alone. A node that lives
// through it keeps its results until they commit, so no step may run twice.
func (r *trial) verifyNoRepeat(faults int) {
	r.t.Helper()
	if n := r.verify(faults).Repeated; n > 0 {
		r.t.Errorf("%d steps were repeated, though no node stopped", n)
	}
}
