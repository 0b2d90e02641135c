// Package pull hands the runs of pulled steps to workers outside the node, over HTTP.
//
// A worker's claim waits in the [Dispatcher] until the step's lane has leased runs for it.
// Once the answer has been sent the node forgets those tasks. The worker renews each lease
// and reports its result through any node, since all that takes is in the store.
package pull

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// Errors that a worker's request can end in.
var (
	ErrLeaseLost     = store.ErrLeaseLost
	ErrNotPulled     = errors.New("this node does not leave the step to workers")
	ErrTooManyClaims = errors.New("too many claims are waiting for this step")
)

// A Dispatcher serves the workers of one node's pulled steps. It is safe for concurrent use.
type Dispatcher struct {
	node    *lane.Node
	stopped chan struct{}
	// onContact is called when a worker is heard from after a silence.
	onContact func()

	mu    sync.Mutex
	steps map[store.Queue]*Step
}

// NewDispatcher returns a dispatcher with no steps. It calls onContact, which must not
// block, when [Dispatcher.RecordContacts] has something new to record.
func NewDispatcher(node *lane.Node, onContact func()) *Dispatcher {
	return &Dispatcher{node: node, onContact: onContact, stopped: make(chan struct{}), steps: map[store.Queue]*Step{}}
}

// Add registers a lane. Workers are served from it whenever its plan is that of a pulled step.
func (d *Dispatcher) Add(l *lane.Lane) *Step {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := &Step{dispatcher: d, lane: l}
	d.steps[l.Queue] = s
	return s
}

// Stop answers all claims with no tasks, now and from now on.
func (d *Dispatcher) Stop() { close(d.stopped) }

// find returns a pulled step and its plan, or [ErrNotPulled].
func (d *Dispatcher) find(q store.Queue) (*Step, *plan.Plan, error) {
	d.mu.Lock()
	s := d.steps[q]
	d.mu.Unlock()
	if s == nil {
		return nil, nil, ErrNotPulled
	}
	p := s.pulledPlan()
	if p == nil {
		return nil, nil, ErrNotPulled
	}
	return s, p, nil
}

// pulledSteps returns the steps that are pulled at present.
func (d *Dispatcher) pulledSteps() []*Step {
	d.mu.Lock()
	all := slices.Collect(maps.Values(d.steps))
	d.mu.Unlock()
	return slices.DeleteFunc(all, func(s *Step) bool { return s.pulledPlan() == nil })
}

// HasSteps reports whether any step is pulled at present.
func (d *Dispatcher) HasSteps() bool { return len(d.pulledSteps()) > 0 }
