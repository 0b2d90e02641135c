package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/timing"
)

// maxValue bounds a label or header. It is well within an index row of PostgreSQL.
const maxValue = 1024

// An Inbox is where the jobs that a reconciler finds are accepted.
type Inbox struct {
	// Flows returns the flows in force.
	Flows func() routing.Flows
	// Accept stores each event whose key is new, with a run for each flow that it matches.
	Accept func(context.Context, ...store.Event) ([]store.Outcome, error)
}

// AskWithin is how long [Reconciler.AcceptIfEnded] waits for the provider.
// It is less than the lease under which a node asks for an overdue job.
var AskWithin = timing.LeaseTerm * 3 / 4

// An Answer is what came of asking a provider for a job.
type Answer struct {
	Sentence string
	// IsFromProvider is false if the provider was silent, or could only give an error.
	IsFromProvider bool
}

// AcceptIfEnded asks the provider for one job.
// If the job has ended, its event is in the store when the call returns, whenever it ended
// and whatever the settings pass over. The error is for a failure of the store, or ctx's end.
//
// It needs no lease and moves no mark, so any node may call it at any time.
func (r *Reconciler) AcceptIfEnded(ctx context.Context, inbox Inbox, id string) (Answer, error) {
	asking, cancel := context.WithTimeout(ctx, AskWithin)
	defer cancel()
	job, err := r.fetch(asking, id, true)
	switch {
	case ctx.Err() != nil:
		return Answer{}, ctx.Err()
	case errors.Is(err, ErrNoJob):
		return r.says("%v", err), nil
	case err != nil:
		return r.answerAfter(err), nil
	case job.Type == "":
		return r.says("its status is %.32q", job.Status), nil
	}
	// As in a pass, a known key is left alone, even if the job now has another status.
	known, err := r.isKnown(ctx, job.Key)
	if err == nil && !known {
		r.log.Info("found that an expected job has ended, though its webhook has not come", "expectation", id)
		_, err = r.take(ctx, []Job{job}, inbox, Request{})
	}
	return r.says("it has ended; its event has the key %s", event.Key(job.Key)), err
}

func (r *Reconciler) says(format string, args ...any) Answer {
	return Answer{Sentence: r.ProviderName() + " says that " + fmt.Sprintf(format, args...) + ".", IsFromProvider: true}
}

// NoAnswer is the answer for a job whose provider has been silent for [AskWithin].
func (r *Reconciler) NoAnswer() Answer {
	return Answer{Sentence: fmt.Sprintf("%s did not answer within %v.", r.ProviderName(), AskWithin)}
}

// take offers ended jobs to the inbox in one commit, and returns those that were new.
func (r *Reconciler) take(ctx context.Context, jobs []Job, inbox Inbox, request Request) ([]Job, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	events := make([]store.Event, len(jobs))
	for i, job := range jobs {
		ticket, err := r.ticketOf(ctx, job)
		if err != nil {
			return nil, err
		}
		events[i] = r.event(job)
		events[i].Siblings = r.statuses.SiblingsOf(events[i].Key)
		if !job.MayBeRefusal {
			events[i].Ticket = ticket
		}
	}
	if request.DryRun {
		for i, job := range jobs {
			request.report(job, events[i], Missing, inbox.Flows())
		}
		return jobs, nil
	}

	outcomes, err := inbox.Accept(ctx, events...)
	if err != nil {
		return nil, err
	}
	var taken []Job
	for i, job := range jobs {
		if outcomes[i] != store.Accepted { // Its webhook won the race.
			request.report(job, events[i], Duplicate, nil)
			continue
		}
		request.report(job, events[i], Accepted, inbox.Flows())
		r.log.Debug("accepted", "key", events[i].Key, "type", events[i].Type, "origin", store.Reconcile)
		if job.LostOutput {
			r.log.Warn(r.ProviderName()+" had removed its output before it was found", "key", events[i].Key)
		}
		taken = append(taken, job)
	}
	return taken, nil
}

// event returns what the webhook of an ended job would have been stored as.
func (r *Reconciler) event(job Job) store.Event {
	return store.Event{
		Source:      r.source,
		Key:         event.Key(job.Key),
		Type:        event.Key(job.Type),
		Origin:      store.Reconcile,
		Labels:      storable(job.Labels),
		ContentType: "application/json",
		Headers:     storable(job.Headers),
		Body:        job.Body(),
	}
}

// storable returns a copy of values in which each is valid text of a bounded length.
func storable(values map[string]string) map[string]string {
	if len(values) == 0 {
		return nil
	}
	clean := make(map[string]string, len(values))
	for name, value := range values {
		clean[name] = safetext.Clip(safetext.Storable(value), maxValue)
	}
	return clean
}

// isKnown reports whether the source has an event with the provider's key.
func (r *Reconciler) isKnown(ctx context.Context, key string) (bool, error) {
	known, err := events.Known(ctx, r.store, r.source, event.Key(key))
	return len(known) > 0, err
}
