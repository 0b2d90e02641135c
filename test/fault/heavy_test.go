package fault

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestLargeBodiesOnASlowLinkStopNoOtherStep(t *testing.T) {
	skipUnlessLong(t, "it moves 280 MB through PostgreSQL")
	t.Parallel()
	r := newTrial(t, newPostgres(t))
	const bodies = 70
	r.queueLargeBodies(bodies, 64)
	r.site.Env["HOOKONCE_DB"] = r.db.behind(t, testbed.Link{BytesPerSecond: 20e6})
	node, ready := r.startWithProbe()
	db := r.db.open(t)

	f := r.beginFault("large bodies on a slow link")
	f.sendUntil(node, "the large bodies to be worked", func() bool { return troubledRuns(t, db, "done") == bodies })
	f.outlast()
	if status := ready(); status != http.StatusOK {
		t.Errorf("/readyz says %d", status)
	}
	expectNoFailedAttempt(t, db)
	r.verifyNoRepeat(1)
}

func TestLargeBodiesAreWorkedWithinALimitOnMemory(t *testing.T) {
	skipUnlessLong(t, "it stores 400 MB")
	t.Parallel()
	if rig.Race {
		t.Skip("the race detector needs more memory than the limit")
	}
	r := newTrial(t, newSQLite(t))
	bodies := rounds(100, 300)
	r.queueLargeBodies(bodies, 100)
	node := r.startUnder("-d 409600")
	db := r.db.open(t)

	f := r.beginFault("more large bodies than fit in memory")
	f.sendUntil(node, "the large bodies to be worked", func() bool { return troubledRuns(t, db, "done") == bodies })
	f.outlast()
	expectNoFailedAttempt(t, db)
	r.skipIntegrityCheck = true // It would read all those bodies again.
	r.verifyNoRepeat(1)
}

// queueLargeBodies leaves n runs with bodies of 4 MB waiting, and no node running.
func (r *trial) queueLargeBodies(n, concurrency int) {
	r.t.Helper()
	backend := newBackend(r.t, func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		time.Sleep(100 * time.Millisecond)
	})
	r.addTroubledFlow(fmt.Sprintf("{forward: %q, concurrency: %d, timeout: 5m}", backend, concurrency))
	filler := strings.Repeat("x", 4e6)
	r.whilePaused(func(node *rig.Server) {
		for i := range n {
			r.deliverTroubled(node, i, filler)
		}
	})
}

// whilePaused lends fill a node that works nothing, and leaves the store unpaused with no node.
func (r *trial) whilePaused(fill func(*rig.Server)) {
	r.t.Helper()
	node := r.site.Serve("--paused")
	fill(node)
	node.Stop()
	r.site.Run("resume", "--all")
}

func expectNoFailedAttempt(t *testing.T, db *sql.DB) {
	t.Helper()
	if failure := scalar[string](t, db, `SELECT max(error) FROM attempts`); failure != "" {
		t.Errorf("an attempt failed: %s", failure)
	}
}
