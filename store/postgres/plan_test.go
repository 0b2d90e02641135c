package postgres_test

import (
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/testbed"
)

// Statistics that were taken during a pause say that no run is running, which
// makes the index of states look like the quickest way to those that are.
func resultsFindTheirRunsByKey(t *testing.T, url string) {
	s := database(t, url)()
	pool := connect(t, url)
	must(pool.Exec(t.Context(), `SET LOCAL search_path = hookonce;
		INSERT INTO events (source, key, type, origin, labels, deliveries, received_at, last_delivery_at)
			SELECT 'sume', 'job_' || n, 'job.completed', 'webhook', '{}', 1, 1, 1 FROM generate_series(1, 20000) n;
		INSERT INTO runs (event_id, flow, step, due_at, since) SELECT id, 'pay', 'credit', 1, 1 FROM events;
		ANALYZE runs`))

	const count = 50
	queue := store.Queue{Flow: "pay", Step: "credit"}
	for _, task := range must(runs.Acquire(s, runs.LeaseRequest{Queue: queue, Limit: count, Term: time.Minute})) {
		if !must(runs.Finish(t.Context(), s, task.Result(runs.AttemptDone))) {
			t.Errorf("the lease of %s did not hold", task.Event.Key)
		}
	}
	if err := s.Close(); err != nil { // A session reports its counts when it ends.
		t.Fatal(err)
	}
	testbed.Eventually(t, "the sessions to report", func() bool {
		return query[int](t, pool, `SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 'attempts'`) == count
	})
	read := query[int](t, pool, `SELECT idx_tup_read FROM pg_stat_user_indexes WHERE indexrelname = 'runs_state'`)
	if read > count {
		t.Errorf("%d results read %d entries of the index of states", count, read)
	}
}
