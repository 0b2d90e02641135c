package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

const (
	slowJobTakes   = 25 * time.Second
	simConcurrency = 4
)

// A targetState is how the service behind a step is doing.
type targetState string

const (
	up          targetState = "up"
	unreachable targetState = "unreachable"
	hanging     targetState = "hanging"
)

// A world is what a simulation plays in: one store, the machines that work on it
// and the targets of their steps. Its flow is save, resize and tell, where only
// some machines have resize.
type world struct {
	*node
	machines []*machine
	stopped  sync.WaitGroup

	mu       sync.Mutex
	targets  map[string]targetState
	paused   map[string]bool
	inFlight map[string]context.Context // By key.
	doneBy   map[keyStep]*machine       // Who last did the step.
	// resizers counts the running machines that have resize, and mustResize holds
	// the keys that have had such a machine ever since they were accepted.
	resizers   int
	mustResize map[string]bool
}

type keyStep struct{ key, step string }

// A machine is one process, from its start to its end.
type machine struct {
	store   *store.Store
	disk    *disk
	worker  *worker.Worker
	resizes bool
	stop    context.CancelFunc
	alive   context.Context // It ends with a crash.
	die     context.CancelFunc
	calls   map[string]int // In flight, by step. The world's lock guards it.
}

func newWorld(n *node) *world {
	w := &world{
		node:       n,
		targets:    map[string]targetState{},
		paused:     map[string]bool{},
		inFlight:   map[string]context.Context{},
		doneBy:     map[keyStep]*machine{},
		mustResize: map[string]bool{},
	}
	n.t.Cleanup(w.stopped.Wait)
	return w
}

func (w *world) boot(resizes bool) *machine {
	m := &machine{disk: &disk{DB: w.disk.DB}, resizes: resizes, calls: map[string]int{}}
	m.store = store.New(m.disk)
	m.alive, m.die = context.WithCancel(context.Background())
	m.worker = worker.New(m.store, worker.Config{Work: w.workOf(m), Grace: grace, Log: slog.New(slog.DiscardHandler)})
	m.worker.SlowUpkeep(5 * time.Second)
	var ctx context.Context
	ctx, m.stop = context.WithCancel(w.t.Context())
	w.stopped.Go(func() {
		m.worker.Run(ctx)
		m.die()
		_ = m.store.Close()
	})
	synctest.Wait()
	w.countResizer(m, 1)
	return m
}

func (w *world) reload(m *machine, resizes bool) {
	w.countResizer(m, -1)
	m.resizes = resizes
	m.worker.SetWork(w.workOf(m))
	synctest.Wait()
	w.countResizer(m, 1)
}

// shutDown lets m drain while its successor starts.
func (w *world) shutDown(m *machine) {
	w.countResizer(m, -1)
	m.stop()
}

// kill ends m's steps at once, and lets it write nothing more.
func (w *world) kill(m *machine) {
	m.disk.full.Store(true)
	m.die()
	w.shutDown(m)
}

func (w *world) countResizer(m *machine, change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.resizes {
		w.resizers += change
	}
	if w.resizers == 0 {
		clear(w.mustResize)
	}
}

func (w *world) workOf(m *machine) worker.Work {
	flow := routing.Flow{Name: "deliver", Source: "sume", Steps: []string{"save", "tell"}}
	if m.resizes {
		flow.Steps = []string{"save", "resize", "tell"}
	}
	work := worker.Work{Flows: routing.Flows{flow}, Steps: map[store.Queue]plan.Step{}}
	for _, name := range flow.Steps {
		work.Steps[store.Queue{Flow: flow.Name, Step: name}] = plan.Step{
			Do:          func(ctx context.Context, t runs.Task) (json.RawMessage, error) { return w.do(ctx, m, t) },
			Timeout:     30 * time.Second,
			Retry:       retry.Policy{First: 2 * time.Second, Max: 20 * time.Second, For: 72 * time.Hour},
			Concurrency: simConcurrency,
		}
	}
	return work
}

func (w *world) offer(m *machine, keys []string) []store.Outcome {
	var events []intake.NewEvent
	w.mu.Lock()
	for _, key := range keys {
		event := store.Event{Source: "sume", Key: key, Origin: store.Webhook}
		events = append(events, intake.NewEvent{Event: event, Starts: []store.Queue{{Flow: "deliver", Step: "save"}}})
		if w.doneBy[keyStep{key, "save"}] == nil && w.resizers > 0 {
			w.mustResize[key] = true
		}
	}
	w.mu.Unlock()
	outcomes, err := intake.Accept(w.t.Context(), m.store, events...)
	check(w.t, err)
	return outcomes
}

func (w *world) setTarget(step string, state targetState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.targets[step] = state
}

func (w *world) setPaused(step string, paused bool) {
	q := store.Queue{Flow: "deliver", Step: step}
	if paused {
		check(w.t, runs.AddPause(w.t.Context(), w.Store, q, ""))
		synctest.Wait() // What was leased before the pause has begun.
	}
	w.mu.Lock()
	w.paused[step] = paused
	w.mu.Unlock()
	if !paused {
		_, err := runs.Resume(w.t.Context(), w.Store, q)
		check(w.t, err)
	}
}

// notYet returns those of keys for which nobody has done the step.
func (w *world) notYet(step string, keys []string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return w.doneBy[keyStep{key, step}] != nil })
}

// do is the action of every step.
func (w *world) do(ctx context.Context, m *machine, t runs.Task) (json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.alive, cancel)()

	target := w.begin(ctx, m, t)
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		m.calls[t.Step]--
	}()
	if err := behave(ctx, t, target); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.doneBy[keyStep{t.Event.Key, t.Step}] = m
	return plan.EncodeOutput(t.Step)
}

// begin checks the promises that the start of a call could break.
func (w *world) begin(ctx context.Context, m *machine, t runs.Task) targetState {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := t.Event.Key
	broken := func(promise string) { w.t.Errorf("%s of %s began %s", t.Step, key, promise) }
	if other := w.inFlight[key]; other != nil && other.Err() == nil {
		broken("while another step of its run was under way")
	}
	if earlier := w.doneBy[keyStep{key, t.Step}]; earlier != nil && !earlier.disk.full.Load() {
		broken("again, though the node that did it never crashed")
	}
	if w.paused[t.Step] {
		broken("during a pause")
	}
	if t.Step != "save" && (w.doneBy[keyStep{key, "save"}] == nil || string(t.Outputs["save"]) != `"save"`) {
		broken("without the result of save")
	}
	if t.Step == "tell" && w.mustResize[key] && w.doneBy[keyStep{key, "resize"}] == nil {
		broken("without resize, which a running node has")
	}
	if m.calls[t.Step]++; m.calls[t.Step] > simConcurrency {
		broken("beyond its step's concurrency")
	}
	w.inFlight[key] = ctx
	return w.targets[t.Step]
}

func behave(ctx context.Context, t runs.Task, target targetState) error {
	switch kind := kindOf(t.Event.Key); {
	case target == unreachable:
		return retry.Unavailable(errRefused)
	case target == hanging, kind == stuck:
		return take(time.Hour)(ctx, t)
	case kind == refused:
		return retry.Refused(errors.New("400 Bad Request"))
	case kind == failing, kind == flaky && t.Attempts == 1:
		return errors.New("500 Internal Server Error")
	case kind == snoozing && t.Attempts == 1:
		return &retry.Snooze{For: 3 * time.Second}
	case kind == unavailable:
		return errUnavailable
	case kind == throttled:
		return &retry.Failure{Err: errUnavailable, After: time.Minute}
	case kind == panicking:
		panic("nil map")
	case kind == doomed:
		return &retry.Failure{Err: errors.New("410 Gone"), Permanent: true}
	case kind == slow && t.Step == "save":
		return take(slowJobTakes)(ctx, t)
	default:
		return take(100*time.Millisecond)(ctx, t)
	}
}
