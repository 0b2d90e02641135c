package fault

import (
	"context"
	"database/sql"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/fault/history"
	"github.com/hookonce/hookonce/test/rig"
)

var replayAll = []string{"replay", "--flow", "work", "--yes"}

// A replay is a trial whose store has many events that are done, and no node running.
type replay struct {
	*trial
	sql    *sql.DB
	events int
}

func newReplay(t *testing.T) replay {
	t.Parallel()
	r := replay{trial: newTrial(t, newPostgres(t)), events: rounds(2500, 12_000)}
	r.site.Serve().Stop() // It makes the store, and publishes the flow.
	r.sql = r.db.open(t)
	execute(t, r.sql, `INSERT INTO events (source, key, type, origin, labels, deliveries, received_at, last_delivery_at)
		SELECT 'sume', 'old_' || to_char(n, 'FM00000'), 'job.completed', 'webhook', '{}', 1, $2::bigint + n, $2 + n
		FROM generate_series(1, $1::int) n ORDER BY n`, r.events, time.Now().Add(-time.Hour).UnixMicro())
	execute(t, r.sql, `INSERT INTO bodies (event_id, stored_at, content_type, headers, body)
		SELECT id, received_at, 'application/json', '{}', '{}' FROM events`)
	execute(t, r.sql, `INSERT INTO runs (event_id, flow, step, state, since)
		SELECT id, 'work', 'second', 'done', received_at FROM events`)
	return r
}

// replayed counts the runs that have been replayed, which is what gives a run a nonce.
func (r replay) replayed() int {
	return scalar[int](r.t, r.sql, `SELECT count(*) FROM runs WHERE nonce <> ''`)
}

// interrupt starts the replay, and stops it when it has done a part.
func (r replay) interrupt() {
	r.t.Helper()
	// Over a slow link, there is time between one page and the next.
	distant := r.db.behind(r.t, testbed.Link{RoundTrip: 60 * time.Millisecond})
	command := r.site.Launch(r.site.Command(append(slices.Clone(replayAll), "--db", distant)...))
	if !endure(func() bool { return r.replayed() > 0 }) {
		r.t.Fatal("the replay does not begin")
	}
	command.Signal(syscall.SIGTERM)
	rig.Eventually(r.t, "the command to end", command.Exited)
	if r.replayed() == r.events {
		r.t.Fatal("the replay was over before it could be interrupted")
	}
}

func TestInterruptedReplayResumesWhenItIsRunAgain(t *testing.T) {
	r := newReplay(t)
	r.interrupt()
	if scalar[bool](t, r.sql, `SELECT max(event_id) > count(*) FROM runs WHERE nonce <> ''`) {
		t.Error("the replay did not begin with the oldest events")
	}
	// This stands for a node that works the first part. A real one would carry the replay on.
	execute(t, r.sql, `CREATE TABLE first_part AS SELECT event_id, nonce FROM runs WHERE nonce <> ''`)
	execute(t, r.sql, `UPDATE runs SET state = 'done', due_at = NULL, since = $1
		WHERE event_id IN (SELECT event_id FROM first_part)`, time.Now().UnixMicro())

	r.site.Run(replayAll...)
	if n := r.replayed(); n != r.events {
		t.Errorf("%d of %d runs were replayed", n, r.events)
	}
	twice := scalar[int](t, r.sql, `SELECT count(*) FROM runs JOIN first_part USING (event_id)
		WHERE runs.nonce <> first_part.nonce OR state <> 'done'`)
	if twice > 0 {
		t.Errorf("%d runs were replayed twice", twice)
	}
}

func TestInterruptedReplayIsCarriedOnByANode(t *testing.T) {
	skipUnlessLong(t, "it works thousands of runs")
	r := newReplay(t)
	r.interrupt()
	r.start()
	want := r.events * len(r.steps)
	// The test waits for as long as the work goes on.
	for seen := 0; seen < want; seen = len(r.target.seen()) {
		if !endure(func() bool { return len(r.target.seen()) > seen }) {
			t.Fatalf("the work stopped with %d of %d runs replayed", r.replayed(), r.events)
		}
	}
	rig.Eventually(t, "every run to end", func() bool {
		return scalar[int](t, r.sql, `SELECT count(due_at) FROM runs`) == 0
	})
	effects := r.target.seen()
	if n := (history.History{Effects: effects}).Count().Repeated; n > 0 || len(effects) != want {
		t.Errorf("the target saw %d steps, %d of them again; want %d", len(effects), n, want)
	}
}

func TestReplayGoesOldestFirstAndLetsFreshEventsPass(t *testing.T) {
	r := newReplay(t)
	r.site.Run(replayAll...)
	// The target answers nothing until the fresh events are in the queue behind the replay.
	queued := make(chan struct{})
	r.target.reactWith(func(ctx context.Context, _ history.Effect) int {
		select {
		case <-queued:
		case <-ctx.Done():
		}
		return http.StatusOK
	})
	node := r.start()
	f := r.beginFault("a long replay")
	f.send(node, 4)
	close(queued)

	// The fault counts as over when a quarter of the replay's steps have run.
	quarter := r.events * len(r.steps) / 4
	rig.Eventually(t, "a quarter of the replay", func() bool { return len(r.target.seen()) >= quarter })
	middle := scalar[string](t, r.sql, `SELECT key FROM events WHERE id = $1`, r.events/2)
	for _, e := range r.target.seen()[:quarter/2] {
		if e.Key > middle {
			t.Errorf("%s of the newer half is among the first to be worked", e.Key)
			break
		}
	}
	f.judge(history.Moment{Deliveries: r.now().Deliveries, Effects: quarter})
}
