package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/polls"
)

const (
	// maxMisses is how many passes in a row must be told that a pending job does not
	// exist before it is forgotten.
	maxMisses = 3
	// maxFetchFailures is how many jobs in a row may fail to be fetched before the
	// rest are left for the next pass.
	maxFetchFailures = 5
	// clockSlack allows for a Date that has whole seconds, and for a slow reply.
	clockSlack = 5 * time.Second
	// notListed is the place of a pending job that this pass has not seen in the list.
	// It is older than those that it has.
	notListed = math.MaxInt
)

// A pass reads the list back to a mark, and then fetches the jobs that the list
// did not settle.
type pass struct {
	*Reconciler
	inbox   Inbox
	request Request
	// scheduled is set for a server's pass. It can put a job off, as another pass follows.
	scheduled bool

	from        polls.Mark
	pending     map[string]polls.PendingJob // For the next mark.
	toFetch     map[string]int              // By id: the job's place in the list, or notListed.
	wanted      []string                    // As [Query.Types].
	keyUse      keyUse
	tally       Tally
	lastReadErr error // Why the last unreadable job could not be read.

	// What cannot be recovered.
	forgottenUntil time.Time // The list no longer reaches from the mark to this time.
	vanished       int       // Pending jobs that the provider has ceased to have.
	withoutOutput  int       // Jobs that were taken after their output was removed.
}

func (r *Reconciler) newPass(from polls.Mark, inbox Inbox, request Request) *pass {
	p := &pass{
		Reconciler: r,
		inbox:      inbox,
		request:    request,
		from:       from,
		pending:    map[string]polls.PendingJob{},
		toFetch:    map[string]int{},
		keyUse:     keyUse{},
	}
	for id := range from.Pending {
		p.toFetch[id] = notListed
	}
	return p
}

// run returns the mark for the next pass.
func (p *pass) run(ctx context.Context) (polls.Mark, error) {
	began := time.Now()
	if err := p.readWantedTypes(ctx); err != nil {
		return polls.Mark{}, err
	}
	if err := p.readList(ctx); err != nil {
		return polls.Mark{}, err
	}
	if err := p.fetchRest(ctx); err != nil {
		return polls.Mark{}, err
	}
	p.noteForgotten()
	// Go by the earlier of the two clocks. If that one is wrong, the next pass only reads more.
	at := began.Add(min(p.api.Skew(), 0))
	return polls.Mark{Start: p.from.Start, Ahead: p.from.Ahead, At: at, Pending: p.pending}, nil
}

func (p *pass) readList(ctx context.Context) error {
	query := Query{CreatedSince: p.oldestOfInterest(), Types: p.wanted}
	for jobs, err := range p.api.List(ctx, query) {
		if err != nil {
			return err
		}
		if p.setStartByProvidersClock() && p.oldestOfInterest().Before(query.CreatedSince) {
			return p.readList(ctx) // The query left out jobs that are now of interest.
		}
		if err := p.settle(ctx, jobs, true); err != nil {
			return err
		}
		if !p.profile.OldestFirst && allCreatedBefore(jobs, p.oldestOfInterest()) {
			break
		}
	}
	return nil
}

// setStartByProvidersClock is called after a reply, and reports whether it has set the start.
func (p *pass) setStartByProvidersClock() bool {
	skew := p.api.Skew()
	switch {
	case p.from.At.IsZero(): // This is the source's first reply.
		p.from.Start = p.from.Start.Add(skew)
	case p.scheduled && p.from.Start.After(time.Now().Add(max(skew, 0)+clockSlack)):
		// A start in the future came from a clock that has since been put right. Left as it is, it
		// would make every job look like one from before the first start.
		wrong := p.from.Start
		p.from.Start = wrong.Add(max(skew, 0) - p.from.Ahead)
		if p.from.Ahead == 0 || p.from.Start.After(p.now()) {
			p.from.Start = slices.MinFunc([]time.Time{p.from.At, p.now()}, time.Time.Compare)
		}
		p.log.Warn("the first start lay in the future, so a clock was wrong; it has been put back",
			"from", wrong.UTC(), "to", p.from.Start.UTC())
	default:
		return false
	}
	p.from.Ahead = max(skew, 0)
	p.from.At = p.from.Start
	return true
}

// oldestOfInterest returns how far back, by time of creation, the list is read.
func (p *pass) oldestOfInterest() time.Time {
	return cmp.Or(p.from.At, p.from.Start).Add(-p.config.Lookback)
}

// allCreatedBefore reports whether a whole page is older than t. It looks at every
// job that has a time, so that one with a wrong time does not end the pass.
func allCreatedBefore(jobs []Job, t time.Time) bool {
	var newest time.Time
	for _, job := range jobs {
		if job.CreatedAt.After(newest) {
			newest = job.CreatedAt
		}
	}
	return !newest.IsZero() && newest.Before(t)
}

// fetchRest asks for jobs one by one, oldest first. A job that cannot be fetched stays
// pending and does not fail the pass. The order is random from then on, so that the
// same few cannot block the others in every pass.
func (p *pass) fetchRest(ctx context.Context) error {
	ids := slices.SortedFunc(maps.Keys(p.toFetch), func(a, b string) int {
		return cmp.Compare(p.toFetch[b], p.toFetch[a])
	})
	failures := 0
	for len(ids) > 0 {
		id := ids[0]
		ids = ids[1:]
		// Where a job's id is also its key, this saves asking for one whose webhook has come.
		known, err := p.isKnown(ctx, id)
		if err != nil {
			return err
		}
		if known {
			continue
		}
		if failures == maxFetchFailures {
			p.markUnreadable(id, p.lastReadErr)
			continue
		}
		justListed := p.toFetch[id] != notListed
		job, err := p.fetch(ctx, id, !p.scheduled)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, ErrNoJob) && !justListed:
			p.countMiss(id)
		case err != nil:
			failures++
			rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
			p.markUnreadable(id, fmt.Errorf("%s: %w", event.Key(id), err))
		default:
			failures = 0
			if err := p.settle(ctx, []Job{job}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle takes those of the jobs that are new and due, in one commit.
func (p *pass) settle(ctx context.Context, jobs []Job, fromList bool) error {
	keys := make([]string, len(jobs))
	for i, job := range jobs {
		keys[i] = event.Key(job.Key)
	}
	known, err := events.Known(ctx, p.store, p.source, keys...)
	if err != nil {
		return err
	}
	var due []Job
	for i, job := range jobs {
		delete(p.toFetch, job.ID)
		p.keyUse.add(job)
		if fromList {
			p.tally.Seen++
		}
		if known[keys[i]] {
			p.tally.Known++
		} else if p.decide(job, fromList) {
			due = append(due, job)
		}
	}
	if due, err = p.withoutRefusals(ctx, due); err != nil {
		return err
	}
	taken, err := p.take(ctx, due, p.inbox, p.request)
	p.tally.Taken += len(taken)
	for _, job := range taken {
		if job.LostOutput {
			p.withoutOutput++
		}
	}
	if p.request.Progress != nil {
		p.request.Progress(p.tally)
	}
	return err
}

// decide reports whether a job that the store lacks is to be taken now. If not,
// it notes whether the job is passed over, put off or to be fetched.
func (p *pass) decide(job Job, fromList bool) (due bool) {
	unfinishedAt := p.from.Pending[job.ID].UnfinishedAt
	// A job that gives no end cannot have ended before it was last seen unfinished.
	end := cmp.Or(job.EndedAt, unfinishedAt, job.CreatedAt)
	switch {
	case job.ID == "":
		p.tally.Unreadable++
		p.lastReadErr = errors.New("an entry of the list has no id")
	case !job.HasWebhook && !p.config.AllJobs:
		p.tally.NoWebhook++
	case job.Foreign:
		p.tally.Foreign++
	case job.Type == "":
		p.tally.Unfinished++
		p.pending[job.ID] = polls.PendingJob{UnfinishedAt: p.now()}
	case !p.wants(job.Type):
		p.tally.Unwanted++
	case !end.IsZero() && end.Before(p.start()):
		p.tally.Earlier++
	case p.scheduled && job.HasWebhook && p.within(p.config.Grace, end):
		p.pending[job.ID] = polls.PendingJob{UnfinishedAt: unfinishedAt}
	case fromList && (end.IsZero() || job.Partial):
		p.toFetch[job.ID] = p.tally.Seen
	case end.IsZero():
		err := fmt.Errorf("%s has no time that can be read; hookonce reconcile KEY takes it anyway", event.Key(job.ID))
		p.markUnreadable(job.ID, err)
	case p.scheduled && job.LacksFiles && p.within(p.profile.FilesWait, end):
		p.pending[job.ID] = polls.PendingJob{UnfinishedAt: unfinishedAt}
	default:
		return true
	}
	return false
}

// start returns the earliest end that a job may show and be taken.
func (p *pass) start() time.Time {
	if p.profile.WholeSeconds {
		return p.from.Start.Truncate(time.Second)
	}
	return p.from.Start
}

// markUnreadable leaves a job for the next pass.
func (p *pass) markUnreadable(id string, cause error) {
	p.tally.Unreadable++
	p.pending[id] = p.from.Pending[id]
	p.lastReadErr = cause
}

// countMiss notes that the provider denies having a job that it once listed.
func (p *pass) countMiss(id string) {
	job := p.from.Pending[id]
	job.Misses++
	if job.Misses < maxMisses {
		p.pending[id] = job
		return
	}
	p.vanished++
	p.log.Warn(p.ProviderName()+" no longer has what it listed, so it is not asked for again", "key", event.Key(id))
}

// unreadableError returns nil if the pass could read every job that it came across.
func (p *pass) unreadableError() error {
	if p.lastReadErr == nil {
		return nil
	}
	return fmt.Errorf("%d of the %s could not be read; for one, %w", p.tally.Unreadable, p.plural(), p.lastReadErr)
}
