package hookonce

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/worker"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// A snapshot is an inbox's sources and flows, checked and with their defaults
// filled in. It never changes: a change to the inbox replaces it whole.
type snapshot struct {
	sources map[string]*source
	flows   routing.Flows
	steps   map[store.Queue]plan.Step
	names   rename.Config // As they are declared to the store.

	// savers holds all that save files, and fileSavers those of the steps that make their own.
	savers       []saved.Saver
	fileSavers   map[store.Queue]FileSaver
	contextSteps []store.Queue // Those whose action is [Context].

	// pools holds the actions that keep connections, and replaced says that they are no longer in use.
	pools    []IdleConnectionCloser
	replaced *atomic.Bool
}

// compile makes a snapshot of c. It does not touch the store.
func (in *Inbox) compile(c Config) (*snapshot, error) {
	check := newChecker()
	if c.Grace < 0 {
		check.addf("grace", "the grace period is negative")
	}
	check.add("retention", setting.CheckRetention(c.Retention, c.OutputRetention))

	sources := map[string]*source{}
	for _, s := range c.Sources {
		if sources[s.Name] != nil {
			repeated := check
			repeated.place.Source = s.Name
			repeated.addf("name", "two sources are named %q", s.Name)
		}
		sources[s.Name] = s.compile(check.inSource(s.Name))
		sources[s.Name].declared = s.declared(check.inSource(s.Name))
	}
	if sources[alertSource] == nil {
		sources[alertSource] = newAlertSource()
	}
	snap := in.withFlows(sources, c.Flows, check)
	return snap, check.err()
}

// withFlows makes a snapshot of sources that have been checked, and flows that have not.
func (in *Inbox) withFlows(sources map[string]*source, flows []Flow, check checker) *snapshot {
	snap := &snapshot{sources: sources, steps: map[store.Queue]plan.Step{}, replaced: new(atomic.Bool)}
	snap.fileSavers = map[store.Queue]FileSaver{}
	for _, f := range flows {
		in.compileFlow(snap, f, check.inFlow(f.Name))
		for _, step := range f.Steps {
			snap.addSaver(store.Queue{Flow: f.Name, Step: step.Name}, step.Action)
			if isContext(step.Action) {
				snap.contextSteps = append(snap.contextSteps, store.Queue{Flow: f.Name, Step: step.Name})
			}
			if pool, ok := step.Action.(IdleConnectionCloser); ok {
				snap.addPool(store.Queue{Flow: f.Name, Step: step.Name}, pool)
			}
		}
	}
	snap.names = declaredNames(sources, flows, check)
	return snap
}

func (snap *snapshot) work() worker.Work {
	return worker.Work{Sources: snap.sourcesInUse(), Flows: snap.flows, Steps: snap.steps, Expectable: snap.expectable()}
}

// withSource returns a copy of snap in which s replaces the source of its name.
func (snap *snapshot) withSource(s *source) *snapshot {
	next := *snap
	next.sources = maps.Clone(snap.sources)
	next.sources[s.name] = s
	return &next
}

// source returns the named source, or an error that lists the program's sources.
func (snap *snapshot) source(name string) (*source, error) {
	if s, ok := snap.sources[name]; ok {
		return s, nil
	}
	names := snap.sourceNames(func(s *source) bool { return !s.builtIn })
	return nil, fmt.Errorf("there is no source %q; the sources are %q", name, names)
}

// webhookSource returns the named source, which must be one that takes deliveries.
func (snap *snapshot) webhookSource(name string) (*source, error) {
	s, err := snap.source(name)
	if err == nil && !s.takesDeliveries() {
		return nil, fmt.Errorf("source %q takes no deliveries", name)
	}
	return s, err
}

// sourcesInUse names the program's sources, and the built-in one if a flow listens to it.
func (snap *snapshot) sourcesInUse() []string {
	return snap.sourceNames(func(s *source) bool {
		return !s.builtIn || slices.ContainsFunc(snap.flows, func(f routing.Flow) bool { return f.HasSource(s.name) })
	})
}

// sourceNames returns, in order, the names of the sources for which keep is true.
func (snap *snapshot) sourceNames(keep func(*source) bool) []string {
	var names []string
	for name, s := range snap.sources {
		if keep(s) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
