package fault

import (
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// A node is frozen with a step in hand until another has taken the step over. It
// wakes to find the step's answer, and reports a result while the new holder is
// still at work: only the fencing token tells the two apart.
func TestNodeThatWakesAfterItsLeaseDoesNoHarm(t *testing.T) {
	onBothStores(t, func(_ *testing.T, r *trial) {
		r.hurry()
		n := rounds(1, 5)
		sleeper := r.start()
		for range n {
			key := r.load.newKey()
			answerSleeper, answerHeir := r.target.hold(try{key, 1}), r.target.hold(try{key, 2})
			r.load.mustAccept(sleeper, key)
			r.target.await(try{key, 1})

			heir := r.start()
			r.load.begin()
			r.awaitProgress()
			r.freeze(sleeper)
			r.load.stop()
			answerSleeper()
			r.load.mustAccept(heir, r.load.newKey())
			r.target.await(try{key, 2})

			sleeper.Signal(syscall.SIGCONT)
			r.load.mustAccept(sleeper, key)
			r.load.finish()
			r.load.avoid(sleeper)
			sleeper.Stop() // It records its results first.
			answerHeir()
			sleeper = heir
		}
		r.verify(n)
	})
}

// freeze is SIGSTOP. PostgreSQL ends a transaction that it cuts into. Nothing can
// take SQLite's write lock from a living process, so there it comes between two.
func (r *trial) freeze(node *rig.Server) {
	r.t.Helper()
	if !r.db.isPostgres() {
		defer r.db.lock(r.t)()
	}
	node.Signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(node.Cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil {
		r.t.Fatalf("waiting for the node to freeze: %v", err)
	}
}
