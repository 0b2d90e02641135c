package pull

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/timing"
)

// A contact says which worker of a step was last heard from, and when. "hookonce status" shows it.
type contact struct {
	worker   string
	at       time.Time
	recorded time.Time // The value of at that the store has.
}

// noteContact notes that a worker has made a request.
func (s *Step) noteContact(worker string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.contact.at) > timing.Heartbeat {
		s.dispatcher.onContact()
	}
	s.contact.worker = worker
	s.contact.at = time.Now()
}

// RecordContacts writes each step's latest contact to the store, at most once a heartbeat.
// A contact that cannot be written is left for the next call.
func (d *Dispatcher) RecordContacts(ctx context.Context) {
	for _, s := range d.pulledSteps() {
		c := s.latestContact()
		if !c.at.After(c.recorded) || time.Since(c.recorded) < timing.Heartbeat {
			continue
		}
		if err := runs.RecordContact(ctx, d.node.Store, s.lane.Queue, c.worker, time.Since(c.at)); err == nil {
			s.mu.Lock()
			s.contact.recorded = c.at
			s.mu.Unlock()
		}
	}
}

// latestContact counts a claim that is still waiting as a contact made now.
func (s *Step) latestContact() contact {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.claims) > 0 {
		s.contact.worker = s.claims[len(s.claims)-1].Worker
		s.contact.at = time.Now()
	}
	return s.contact
}
