package ops

import (
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

// addWorkers fills in what is known of the workers of pulled steps, with a note for each step that lacks one.
func (b *Backlog) addWorkers(v store.View, published store.Published) (err error) {
	for i := range b.Steps {
		s := &b.Steps[i]
		s.Pulled = published.IsPulled(s.Queue)
		if !s.Pulled {
			continue
		}
		if s.Contact, err = v.Contact(s.Queue); err != nil {
			return err
		}
		s.NoWorker = s.Backlog() > 0 && !s.IsRecent(v.Now())
		if s.NoWorker {
			b.Notes = append(b.Notes, fmt.Sprintf("step %s has %s waiting and no worker; start one, as with hookonce work",
				s.Queue, units.Count(s.Backlog(), "run")))
		}
	}
	return nil
}

// WorkerNote says in words when a worker last asked for a pulled step's work.
func (s Step) WorkerNote() string {
	if s.AskedAt.IsZero() {
		return "no worker has asked yet"
	}
	asked := fmt.Sprintf("%s last asked %s ago", s.Worker, units.Brief(time.Since(s.AskedAt)))
	if s.NoWorker {
		return "no worker: " + asked
	}
	return "worker " + asked
}
