package fault

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/fault/history"
	"github.com/hookonce/hookonce/test/rig"
)

// These are faults of single jobs, and of a step's target.

func TestRefusedJobsHoldUpNoOthers(t *testing.T) {
	onBothStores(t, func(_ *testing.T, r *trial) {
		// The good jobs stand where neither end of the queue shows them.
		front := r.load.newKeys(300)
		good := r.load.newKeys(rounds(100, 1000))
		back := r.load.newKeys(300)
		r.target.reactWith(func(_ context.Context, e history.Effect) int {
			if slices.Contains(good, e.Key) {
				return http.StatusOK
			}
			return http.StatusBadRequest
		})
		r.whilePaused(func(node *rig.Server) {
			r.load.acceptAll(node, front)
			r.load.acceptAll(node, good)
			r.load.acceptAll(node, back)
		})

		f := r.beginFault("jobs that their target refuses", good...)
		r.start()
		f.outlast()

		r.target.reactWith(nil)
		r.site.Run("retry", "--yes")
		r.verify(1)
	})
}

func TestJobThatKillsItsNodeDiesAlone(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *trial) {
		culprit := r.load.newKey()
		others := r.load.newKeys(5)
		r.whilePaused(func(node *rig.Server) { r.load.acceptAll(node, append([]string{culprit}, others...)) })

		var culpritRuns atomic.Bool
		r.target.reactWith(func(ctx context.Context, e history.Effect) int {
			if e.Key == culprit {
				culpritRuns.Store(true)
			} else if e.Step == "first" {
				time.Sleep(500 * time.Millisecond)
			}
			// Whatever runs beside the culprit takes longer than the node has left.
			if culpritRuns.Load() {
				<-ctx.Done()
			}
			return http.StatusOK
		})

		db := r.db.open(t)
		ended := func() bool { return scalar[int](t, db, `SELECT count(due_at) FROM runs`) == 0 }
		crashes := 0
		for {
			node := r.start()
			rig.Eventually(t, "the culprit to run, or all runs to end", func() bool { return culpritRuns.Load() || ended() })
			if !culpritRuns.Load() {
				break
			}
			time.Sleep(200 * time.Millisecond) // Others get the chance to start beside it.
			r.kill(node)
			culpritRuns.Store(false)
			crashes++
			if crashes > 5 {
				done := scalar[int](t, db, `SELECT count(*) FROM runs WHERE state = 'done'`)
				t.Fatalf("the culprit has killed %d nodes, and %d of the 5 others are done", crashes, done)
			}
			// This stands for the 20 s that the dead node's leases have left.
			execute(t, db, `UPDATE runs SET due_at = $1 WHERE state = 'running'`, time.Now().UnixMicro())
		}

		var dead []string
		var key string
		each(t, db, `SELECT key FROM runs JOIN events ON id = event_id WHERE state = 'dead'`, []any{&key}, func() {
			dead = append(dead, key)
		})
		if !slices.Equal(dead, []string{culprit}) {
			t.Fatalf("the dead runs are %v, want %s alone", dead, culprit)
		}
		rig.Contains(t, lastError(t, db, culprit), "cut off")

		r.target.reactWith(nil)
		r.site.Run("retry", culprit)
		r.verify(crashes)
	})
}

func TestGatewayThatTimesOutGetsOneProbeAtATime(t *testing.T) {
	t.Parallel()
	r := newTrial(t, newSQLite(t))
	const jobs = 8
	var arrived, inFlight, judged, mostAtOnce atomic.Int64
	backend := newBackend(t, func(w http.ResponseWriter, req *http.Request) {
		discard(w, req)
		inFlight.Add(1)
		defer inFlight.Add(-1)
		// The first attempts start together, and their answers show that the target is down.
		isProbe := arrived.Add(1) > jobs
		time.Sleep(2 * time.Second)
		if isProbe {
			if n := inFlight.Load(); n > 1 {
				mostAtOnce.Store(n)
			}
			judged.Add(1)
		}
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	r.addTroubledFlow(fmt.Sprintf("{forward: %q, concurrency: %d, retry: {first: 2s}}", backend, jobs))
	r.whilePaused(func(node *rig.Server) {
		for i := range jobs {
			r.deliverTroubled(node, i, "")
		}
	})

	node := r.start()
	f := r.beginFault("a gateway that times out")
	f.sendUntil(node, "three probes", func() bool { return judged.Load() >= 3 })
	f.outlast()
	if n := mostAtOnce.Load(); n > 1 {
		t.Errorf("%d probes were in flight at once", n)
	}
	r.verifyNoRepeat(1)
}

func discard(_ http.ResponseWriter, req *http.Request) { _, _ = io.Copy(io.Discard, req.Body) }

// lastError returns the error of a key's latest attempt.
func lastError(t *testing.T, db *sql.DB, key string) string {
	t.Helper()
	return scalar[string](t, db, `SELECT error FROM attempts JOIN events ON id = event_id
		WHERE key = $1 ORDER BY token DESC LIMIT 1`, key)
}
