package fault

import (
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/rig"
)

func TestKillsLoseNothingAndAcceptNothingTwice(t *testing.T) {
	onBothStores(t, func(_ *testing.T, r *trial) {
		r.hurry()
		n := rounds(10, 200)
		r.killUnderLoad(n)
		r.verify(n)
	})
}

// killUnderLoad kills a node at a random moment and replaces it, n times. On
// PostgreSQL it is one of two. On SQLite it is alone, so each start is a recovery.
func (r *trial) killUnderLoad(n int) {
	r.t.Helper()
	r.killWhileStarting()
	nodes := []*rig.Server{r.start()}
	if r.db.isPostgres() {
		nodes = append(nodes, r.start())
	}
	r.load.begin()
	for range n {
		r.awaitAcknowledged(1 + r.rand.IntN(60))
		r.dawdle(20 * time.Millisecond)
		victim := r.rand.IntN(len(nodes))
		r.kill(nodes[victim])
		if r.rand.IntN(4) == 0 {
			r.killWhileStarting()
		}
		nodes[victim] = r.start()
	}
}

// killWhileStarting aims at a migration, a recovery or the first claims.
func (r *trial) killWhileStarting() {
	r.t.Helper()
	cmd := r.command()
	check(r.t, cmd.Start())
	r.dawdle(60 * time.Millisecond)
	check(r.t, cmd.Process.Kill())
	_ = cmd.Wait() // It reports the kill.
}

func TestCutOffWorkResumesAfterARestart(t *testing.T) {
	t.Parallel()
	r := newTrial(t, newSQLite(t))
	r.hurry()
	node := r.start()
	key := r.strand(node)
	r.kill(node)
	killed := time.Now()
	r.start()
	r.awaitResumed(key, killed)
}

func TestDeadNodesWorkMovesToAnother(t *testing.T) {
	onBothStores(t, func(_ *testing.T, r *trial) {
		r.hurry()
		node := r.start()
		key := r.strand(node)
		r.start()
		r.kill(node)
		r.awaitResumed(key, time.Now())
	})
}

// strand returns the key of a run whose last step the only node is busy with, for ever.
func (r *trial) strand(node *rig.Server) (key string) {
	r.t.Helper()
	key = r.load.newKey()
	r.target.hold(try{key, 1})
	r.load.mustAccept(node, key)
	r.target.await(try{key, 1})
	return key
}

func (r *trial) awaitResumed(key string, killed time.Time) {
	r.t.Helper()
	promised := r.site.Scaled(30 * time.Second)
	r.target.await(try{key, 2})
	took := time.Since(killed).Round(100 * time.Millisecond)
	r.t.Logf("the step ran again %v after the kill", took)
	if took > promised {
		r.t.Errorf("that is over the %v promised", promised)
	}
	if n := r.verify(1).Repeated; n != 1 {
		r.t.Errorf("%d steps were repeated, want only the one that was cut off", n)
	}
}
