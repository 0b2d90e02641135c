package health

import (
	"maps"
	"slices"
	"sync"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
)

const (
	maxProblems    = 10
	maxProblemSize = 500
)

// Problems lists what a node cannot do at present, and why. The node's heartbeat
// carries the list to the store, for "hookonce status". It is safe for concurrent use.
type Problems struct {
	mu        sync.Mutex
	onChange  func()
	bySubject map[string]string
}

// ProcessProblems returns the list for what a server finds wrong outside its worker, such as a
// mistake in its configuration. A node on s reports those problems with its own.
func ProcessProblems(s *store.Store) *Problems { return store.Local[Problems](s) }

// OnChange sets the function that is called when a problem begins or ends. It must not block.
func (p *Problems) OnChange(changed func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onChange = changed
}

func (p *Problems) changed() {
	if p.onChange != nil {
		p.onChange()
	}
}

// Set records the problem of a subject, such as a step, and reports whether it had none before.
func (p *Problems) Set(subject, text string) (isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bySubject == nil {
		p.bySubject = map[string]string{}
	}
	_, known := p.bySubject[subject]
	p.bySubject[subject] = safetext.Clip(safetext.Storable(text), maxProblemSize)
	if !known {
		p.changed()
	}
	return !known
}

// Clear removes the problem of a subject, if it has one.
func (p *Problems) Clear(subject string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, known := p.bySubject[subject]; known {
		delete(p.bySubject, subject)
		p.changed()
	}
}

// List returns the first few problems, sorted.
func (p *Problems) List() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	texts := slices.Sorted(maps.Values(p.bySubject))
	return texts[:min(len(texts), maxProblems)]
}
