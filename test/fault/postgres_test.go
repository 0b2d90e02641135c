package fault

import (
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// An immediate stop loses the log that PostgreSQL has not written yet. With
// synchronous_commit=off that holds commits, unless Hookonce overrides it.
func TestPostgresCrashGives503AndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"synchronous_commit=on", "synchronous_commit=off"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			pg := testbed.Postgres(t)
			r := newTrial(t, database(pg.Database(t)))
			db := r.db.open(t)
			execute(t, db, "ALTER DATABASE "+scalar[string](t, db, "SELECT current_database()")+" SET "+setting)
			node := r.start()
			r.load.begin()
			n := rounds(2, 20)
			for range n {
				r.awaitProgress()
				pg.Crash()
				r.load.mustRefuse(node, r.load.newKey())
				r.load.mustRefuse(node, keyOf(1))
				pg.Start()
			}
			r.awaitProgress()
			r.verifyNoRepeat(n)
		})
	}
}

// The lost replies are those of whatever is committing: deliveries, claims, results.
func TestLostRepliesToCommitLoseNothing(t *testing.T) {
	t.Parallel()
	r, p := newTrialBehindProxy(t)
	r.hurry()
	r.start()
	r.load.begin()
	n := rounds(2, 30)
	for range n {
		r.awaitProgress()
		goal := p.lost.Load() + 1 + r.rand.Int64N(8)
		p.set(hangUp)
		rig.Eventually(t, "replies to be lost", func() bool { return p.lost.Load() >= goal })
		p.set(relay)
	}
	r.awaitProgress()
	t.Logf("%d replies lost", p.lost.Load())
	r.verifyNoRepeat(n)
}

func TestUncertainCommitIsA503AndItsRepeatADuplicate(t *testing.T) {
	t.Parallel()
	r, p := newTrialBehindProxy(t)
	node := r.start()
	db := r.db.open(t)
	r.site.Run("pause", "--all") // A claim whose reply is lost would cost the wait for its lease.
	for _, fault := range []treatment{hangUp, fallSilent} {
		key := r.load.newKey()
		r.load.mustAccept(node, r.load.newKey())
		p.set(fault)
		rig.Eventually(t, "a refused delivery to be stored", func() bool {
			t.Logf("%s: 503 after %v", fault, r.load.mustRefuse(node, key))
			return scalar[int](t, db, `SELECT count(*) FROM events WHERE key = $1`, key) > 0
		})
		p.set(relay)
		r.load.mustAccept(node, key)
	}
	r.site.Run("resume", "--all")
	r.verifyNoRepeat(2)
}

// newTrialBehindProxy returns a trial whose nodes reach PostgreSQL through a proxy.
func newTrialBehindProxy(t *testing.T) (*trial, *proxy) {
	r := newTrial(t, newPostgres(t))
	p := newProxy(t, r.db)
	r.site.Env["HOOKONCE_DB"] = p.url
	return r, p
}
