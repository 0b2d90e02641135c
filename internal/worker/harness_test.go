package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
	"github.com/hookonce/hookonce/store/sqlite"
)

const grace = 20 * time.Second

var (
	errRefused  = errors.New("connection refused")
	errDiskFull = errors.New("disk full")
)

// pass lets d of synctest time go by, and all that it sets off come to rest.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// inBubble runs test in synctest time, with a node on a new SQLite store.
func inBubble(t *testing.T, test func(t *testing.T, n *node)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, open(t, filepath.Join(t.TempDir(), "hookonce.db"))) })
}

// A node is one process's connection to the store.
type node struct {
	*store.Store
	t    *testing.T
	path string
	disk *disk
	// upkeep, if set, slows the poll and the heartbeat of workers that start later.
	upkeep time.Duration
	// observe, if set, hears of those workers' attempts.
	observe func(store.Queue, runs.Attempt)
}

func open(t *testing.T, path string) *node {
	h, err := sqlite.Open(t.Context(), path)
	check(t, err)
	d := &disk{DB: store.DriverOf(store.Unwrap(h))}
	n := &node{Store: store.New(d), t: t, path: path, disk: d}
	t.Cleanup(func() { check(t, errors.Join(n.Close(), h.Close())) })
	return n
}

func (n *node) another() *node { return open(n.t, n.path) }

// A disk is a database whose writes can be made to fail.
type disk struct {
	store.DB
	full      atomic.Bool // No write commits.
	noResults atomic.Bool // No write commits that records an attempt.
	uncertain atomic.Bool // Writes commit, and report that they have not.
}

func (d *disk) Write(ctx context.Context, fn func(store.Tx) error) error {
	if d.full.Load() {
		return errDiskFull
	}
	err := d.DB.Write(ctx, func(tx store.Tx) error {
		if !d.noResults.Load() {
			return fn(tx)
		}
		var before, after int
		_, err := store.Get(tx, `SELECT count(*) FROM attempts`, nil, &before)
		err = errors.Join(err, fn(tx))
		if _, e := store.Get(tx, `SELECT count(*) FROM attempts`, nil, &after); e != nil || after > before {
			return errDiskFull
		}
		return err
	})
	if d.uncertain.Load() {
		return errDiskFull
	}
	return err
}

func (*disk) Close() error { return nil }

// An action is the work of a step whose output is its own name.
type action func(context.Context, runs.Task) error

func succeed(context.Context, runs.Task) error { return nil }
func refuse(context.Context, runs.Task) error  { return errRefused }

// take succeeds after d, unless it is cancelled.
func take(d time.Duration) action {
	return func(ctx context.Context, _ runs.Task) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// atFirst does first on a run's first attempt, and succeeds after that.
func atFirst(first action) action {
	return func(ctx context.Context, t runs.Task) error {
		if t.Attempts == 1 {
			return first(ctx, t)
		}
		return nil
	}
}

// A step belongs to the flow "deliver", and notes each call of its action.
type step struct {
	plan.Step
	name string

	mu  sync.Mutex
	log []call
}

type call struct {
	runs.Task
	at time.Time
}

func newStep(name string, do action) *step {
	s := &step{name: name}
	s.Concurrency, s.Retry = 8, retry.Policy{First: 5 * time.Second, Max: time.Hour, For: 72 * time.Hour}
	s.Do = func(ctx context.Context, t runs.Task) (json.RawMessage, error) {
		s.mu.Lock()
		s.log = append(s.log, call{t, time.Now()})
		s.mu.Unlock()
		if err := do(ctx, t); err != nil {
			return nil, err
		}
		return plan.EncodeOutput(name)
	}
	return s
}

func (s *step) queue() store.Queue { return store.Queue{Flow: "deliver", Step: s.name} }

func (s *step) calls() []call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

// workOf returns the flow "deliver" with the given steps.
func workOf(steps ...*step) worker.Work {
	flow := routing.Flow{Name: "deliver"}
	work := worker.Work{Steps: map[store.Queue]plan.Step{}}
	for _, s := range steps {
		flow.Steps = append(flow.Steps, s.name)
		work.Steps[s.queue()] = s.Step
	}
	work.Flows = routing.Flows{flow}
	return work
}

// work starts a worker on a flow of steps. Stop returns when the worker has.
func (n *node) work(steps ...*step) (stop func()) {
	c := worker.Config{Work: workOf(steps...), Grace: grace, Log: slog.New(slog.DiscardHandler)}
	c.OnAttempt = n.observe
	w := worker.New(n.Store, c)
	if n.upkeep > 0 {
		w.SlowUpkeep(n.upkeep)
	}

	ctx, cancel := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	n.t.Cleanup(stop)
	synctest.Wait()
	return stop
}

// accept starts a run at s for each key, and lets workers do what takes no time.
func (n *node) accept(s *step, keys ...string) {
	n.t.Helper()
	var events []intake.NewEvent
	for _, key := range keys {
		events = append(events, intake.NewEvent{Event: store.Event{Source: "sume", Key: key, Origin: store.Webhook}, Starts: []store.Queue{s.queue()}})
	}
	_, err := intake.Accept(n.t.Context(), n.Store, events...)
	check(n.t, err)
	synctest.Wait()
}

func keys(prefix string, n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprint(prefix, i))
	}
	return keys
}

func (n *node) exec(statement string) {
	n.t.Helper()
	check(n.t, n.disk.Write(n.t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(statement)
		return err
	}))
}

func (n *node) pause() {
	n.exec(`INSERT INTO pauses (flow, step, since, reason) VALUES ('deliver', '', 0, '')`)
}
func (n *node) resume() { n.exec(`DELETE FROM pauses`) }

func (n *node) show(key string) *api.EventDetail {
	n.t.Helper()
	d, err := ops.New(n.Store).Event(n.t.Context(), api.EventRequest{Key: key})
	check(n.t, err)
	return d
}

func (n *node) status() api.Status {
	n.t.Helper()
	s, err := ops.New(n.Store).Status(n.t.Context())
	check(n.t, err)
	return s
}

func (n *node) wantState(key string, want store.State) {
	n.t.Helper()
	if r := n.show(key).Runs[0]; store.State(r.State) != want {
		n.t.Fatalf("%s is %s at %s (%q), want %s", key, r.State, r.Step, r.Error, want)
	}
}

// wantAttempts checks the errors of a run's recorded attempts, oldest first.
func (n *node) wantAttempts(key string, want ...string) {
	n.t.Helper()
	var got []string
	for _, a := range n.show(key).Attempts {
		got = append(got, a.Error)
	}
	if !slices.Equal(got, want) {
		n.t.Errorf("the attempts of %s ended in %q, want %q", key, got, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func between[T int | time.Duration](t *testing.T, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %v, want %v to %v", what, got, least, most)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
