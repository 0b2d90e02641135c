package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// ErrNoMark is returned by [Reconciler.Since] when nothing says how far back to go.
var ErrNoMark = errors.New("no server has reconciled this source yet")

// A Request is how an operator wants jobs taken. A request needs no lease, moves
// no mark, and gives a webhook no grace.
type Request struct {
	// DryRun changes nothing.
	DryRun bool
	// NoFlows accepts keys and starts no run.
	NoFlows bool
	// Each, if set, is called for every job that is offered to the store, or would be.
	Each func(Found)
	// Progress, if set, is called with the tally so far.
	Progress func(Tally)
}

// Found is a job and what became of it.
type Found struct {
	Source         string
	Key            string
	Type           string
	EndedAt        time.Time
	IdempotencyKey string
	Outcome        Outcome
	Flows          []string // Those that it starts.
	DryRun         bool
}

// An Outcome says what became of a job.
type Outcome string

// The outcomes.
const (
	Missing   Outcome = "missing" // A dry run's word for accepted.
	Accepted  Outcome = "accepted"
	Duplicate Outcome = "duplicate"
	Refreshed Outcome = "refreshed"
	Unchanged Outcome = "unchanged" // A refresh found the type and body as they were.
)

// A Tally counts the jobs of a pass.
type Tally struct {
	Seen  int // In the list.
	Taken int // Accepted or, in a dry run, missing.

	// The reasons for passing over a job.
	Known, Unfinished, Earlier, NoWebhook, Foreign, Unwanted, Unreadable int

	// Lost says what the provider no longer has. It is empty if nothing is known to be lost.
	Lost string
}

// Since takes the jobs that ended at t or later and that the store lacks. With a
// zero t it reads as a server's next pass would. After an error, the tally counts
// what was done before it.
func (r *Reconciler) Since(ctx context.Context, t time.Time, request Request) (Tally, error) {
	inbox, err := r.publishedInbox(ctx, request)
	if err != nil {
		return Tally{}, err
	}
	from := polls.Mark{Start: t, At: t}
	if t.IsZero() {
		last, err := polls.Load(ctx, r.store, r.source)
		if err != nil {
			return Tally{}, err
		}
		from = last.Mark
		if from.Start.IsZero() {
			return Tally{}, ErrNoMark
		}
	}
	p := r.newPass(from, inbox, request)
	_, err = p.run(ctx)
	p.tally.Lost = strings.Join(p.losses(), "; ")
	return p.tally, cmp.Or(err, p.unreadableError())
}

// Job takes one job, whenever it ended and whatever the settings pass over. If the
// key is known, refresh gives it the job's present type and body, and starts nothing.
func (r *Reconciler) Job(ctx context.Context, id string, refresh bool, request Request) error {
	known, err := r.isKnown(ctx, id)
	if err != nil {
		return err
	}
	job, err := r.fetch(ctx, id, !known || refresh)
	if err != nil {
		return fmt.Errorf("asking for %s: %w", event.Key(id), err)
	}
	if job.Type == "" {
		return fmt.Errorf("%s has not ended: its status is %.32q", event.Key(id), job.Status)
	}
	if job.Key != id {
		known, err = r.isKnown(ctx, job.Key)
		if err != nil {
			return err
		}
	}

	switch {
	case !known:
		inbox, err := r.publishedInbox(ctx, request)
		if err != nil {
			return err
		}
		_, err = r.take(ctx, []Job{job}, inbox, request)
		return err
	case refresh:
		return r.refresh(ctx, job, request)
	default:
		request.report(job, r.event(job), Duplicate, nil)
		return nil
	}
}

func (r *Reconciler) refresh(ctx context.Context, job Job, request Request) error {
	e := r.event(job)
	changed, err := events.Refresh(ctx, r.store, e, request.DryRun)
	if err != nil {
		return err
	}
	outcome := Unchanged
	if changed {
		outcome = Refreshed
	}
	request.report(job, e, outcome, nil)
	return nil
}

// publishedInbox stands in for the servers' inbox in a process that has none: it
// starts the flows that they have published. Where the source has no flow it
// refuses, so that no key is accepted without its work by accident.
func (r *Reconciler) publishedInbox(ctx context.Context, request Request) (Inbox, error) {
	if request.NoFlows {
		return r.inboxWith(nil), nil
	}
	published, err := nodes.LoadPublished(ctx, r.store)
	if err != nil {
		return Inbox{}, err
	}
	flows := flowsOf(published.Flows(), r.source)
	if len(flows) == 0 && !request.DryRun {
		return Inbox{}, fmt.Errorf("no server has published a flow of source %q to this store, "+
			"so its keys would be claimed and never worked; "+
			"start hookonce serve with the flows first, or give --no-flows if that is meant", r.source)
	}
	return r.inboxWith(flows), nil
}

// inboxWith returns an inbox that has the given flows. With none it starts
// nothing, not even the flows of running nodes.
func (r *Reconciler) inboxWith(flows routing.Flows) Inbox {
	return Inbox{
		Flows: func() routing.Flows { return flows },
		Accept: func(ctx context.Context, events ...store.Event) ([]store.Outcome, error) {
			offers := make([]intake.NewEvent, len(events))
			for i, e := range events {
				offers[i] = intake.NewEvent{Event: e}
				if len(flows) > 0 {
					offers[i] = intake.WithFlows(flows, e)
				}
			}
			return intake.Accept(ctx, r.store, offers...)
		},
	}
}

// flowsOf returns those of the flows that listen to a source.
func flowsOf(flows routing.Flows, source string) routing.Flows {
	return slices.DeleteFunc(slices.Clone(flows), func(f routing.Flow) bool { return !f.HasSource(source) })
}

// report tells the caller what became of a job, and which of the flows it starts.
func (request Request) report(job Job, e store.Event, outcome Outcome, flows routing.Flows) {
	if request.Each == nil {
		return
	}
	found := Found{
		Source:         e.Source,
		Key:            e.Key,
		Type:           e.Type,
		EndedAt:        cmp.Or(job.EndedAt, job.CreatedAt),
		IdempotencyKey: e.Labels["idempotency_key"],
		Outcome:        outcome,
		Flows:          []string{},
		DryRun:         request.DryRun,
	}
	for _, queue := range intake.WithFlows(flows, e).Starts {
		found.Flows = append(found.Flows, queue.Flow)
	}
	request.Each(found)
}
