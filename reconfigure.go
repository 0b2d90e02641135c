package hookonce

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
)

// SetFlows replaces the inbox's flows, whether or not it is running. Attempts that are
// under way finish as they began. On an error, which is as that of [New], nothing changes.
//
// Each [IdleConnectionCloser] among the old flows' actions is told to close its connections.
func (in *Inbox) SetFlows(flows []Flow) error {
	in.replacing.Lock()
	defer in.replacing.Unlock()
	check := newChecker()
	next := in.withFlows(in.current.Load().sources, flows, check)
	if err := check.err(); err != nil {
		return err
	}
	if err := in.declare(next); err != nil {
		return err
	}
	in.replace(next)
	return nil
}

// Reconfigure is like [Inbox.SetFlows], but replaces the sources too, in the same step.
//
// A delivery that has begun is finished. From then on a handler serves the new source
// of its name, and answers 503 while there is none. A source's reconciler is started,
// stopped or restarted if its settings have changed.
func (in *Inbox) Reconfigure(sources []Source, flows []Flow) error {
	in.replacing.Lock()
	defer in.replacing.Unlock()
	addSecrets(in.secrets, sources)
	next, err := in.compile(Config{Sources: sources, Flows: flows})
	if err != nil {
		return err
	}
	if err := in.declare(next); err != nil {
		return err
	}
	for name, s := range next.sources {
		in.memory.fit(s.maxBody)
		if old, ok := in.current.Load().sources[name]; ok {
			s.inherit(old)
		}
	}
	in.replace(next)
	return nil
}

// inherit gives a source that is not in use yet what it should keep of the one that it replaces.
func (s *source) inherit(old *source) {
	if old.logs != nil {
		s.logs = old.logs
	}
	reconcilesAlike := reflect.DeepEqual(s.reconcileWith, old.reconcileWith) &&
		reflect.DeepEqual(s.provider, old.provider) &&
		s.takesDeliveries() == old.takesDeliveries() // A source that takes none gives webhooks no grace.
	if s.jobs != nil && reconcilesAlike {
		s.jobs = old.jobs // It knows how long the provider has asked to be left alone.
	}
}

// replace makes next the current snapshot. The caller holds in.replacing.
func (in *Inbox) replace(next *snapshot) {
	old := in.current.Swap(next)
	for _, r := range in.runners {
		r.worker.SetWork(next.work())
		select {
		case r.changed <- struct{}{}:
		default: // It has yet to see an earlier change, and will then see this one too.
		}
	}
	old.replaced.Store(true)
	for _, pool := range old.pools {
		pool.CloseIdleConnections()
	}
}

// addPool notes the action of step q, in a snapshot that is being made. An attempt that
// ends after the snapshot has been replaced leaves no connection behind.
func (snap *snapshot) addPool(q store.Queue, pool IdleConnectionCloser) {
	snap.pools = append(snap.pools, pool)
	step := snap.steps[q]
	do := step.Do
	step.Do = func(ctx context.Context, t runs.Task) (json.RawMessage, error) {
		output, err := do(ctx, t)
		if snap.replaced.Load() {
			pool.CloseIdleConnections()
		}
		return output, err
	}
	snap.steps[q] = step
}

// A runner is a call of [Inbox.Run], as far as a change must reach it.
type runner struct {
	worker  *worker.Worker
	changed chan struct{}
}

func (in *Inbox) addRunner() *runner {
	in.replacing.Lock()
	defer in.replacing.Unlock()
	c := in.work
	c.Overdue = in.newOverdueChecker()
	c.Work = in.current.Load().work()
	r := &runner{worker: worker.New(in.store, c), changed: make(chan struct{}, 1)}
	in.runners = append(in.runners, r)
	return r
}

func (in *Inbox) removeRunner(r *runner) {
	in.replacing.Lock()
	defer in.replacing.Unlock()
	in.runners = slices.DeleteFunc(in.runners, func(other *runner) bool { return other == r })
}

// reconcileAll keeps a reconciler running for each source that wants one, until ctx ends.
func (in *Inbox) reconcileAll(ctx context.Context, changed <-chan struct{}) {
	type reconciler struct {
		jobs *reconcile.Client
		stop func()
	}
	running := map[string]reconciler{}
	for {
		sources := in.current.Load().sources
		for name, r := range running {
			if s, ok := sources[name]; !ok || s.jobs != r.jobs || ctx.Err() != nil {
				r.stop()
				delete(running, name)
			}
		}
		if ctx.Err() != nil && len(running) == 0 {
			return
		}
		for name, s := range sources {
			if _, ok := running[name]; !ok && s.jobs != nil && ctx.Err() == nil {
				running[name] = reconciler{jobs: s.jobs, stop: in.startReconciler(ctx, s)}
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// startReconciler reconciles s until stop is called, which waits for it to give up its lease.
func (in *Inbox) startReconciler(ctx context.Context, s *source) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		in.reconcile(ctx, s)
	}()
	return func() {
		cancel()
		<-ended
	}
}
