package expect

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/timing"
)

const (
	// maxAsking is how many of a source's jobs its provider is asked for at a time.
	maxAsking = 8
	// pageSize is how many jobs are marked in one commit, where there is nobody to ask.
	pageSize = 100
	// absenceAllowed is how long the jobs of a source that no running node has are left for one to return.
	absenceAllowed = time.Minute
)

// A Checker looks into late jobs. Each source has its own turn, so a provider
// that is slow to answer delays no other's jobs.
//
// The worker's poll says which sources have such jobs, so an inbox that expects
// nothing does nothing here. Each job is leased, so that one node asks its provider.
// That it is overdue only once, and never after its event, is the store's promise.
type Checker struct {
	Store *store.Store
	Inbox reconcile.Inbox
	// Sources returns those of this node.
	Sources func() expectations.Sources
	// Client returns what asks a source's provider, or nil if this node cannot.
	Client func(source string) *reconcile.Client
	Log    *slog.Logger

	sources map[string]*sourceState
	running sync.WaitGroup
}

type sourceState struct {
	leasing sync.Mutex    // Held by the goroutine that leases its jobs.
	listing sync.Mutex    // Held by the goroutine that searches its provider's list.
	asking  chan struct{} // Holds a token for each job that is being asked for.

	mu sync.Mutex
	// silentSince is when the provider last answered, or when the asking began.
	silentSince time.Time
}

func (s *sourceState) resetSilence() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silentSince = time.Now()
}

// patienceLeft returns how much longer the provider may be silent before the jobs that wait are given up.
func (s *sourceState) patienceLeft() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return reconcile.AskWithin - time.Since(s.silentSince)
}

// Check starts to look into the late jobs of sources, and goes on until they have
// none or ctx ends. It does not block, and must not be called concurrently.
func (c *Checker) Check(ctx context.Context, sources []string) {
	if c.sources == nil {
		c.sources = map[string]*sourceState{}
	}
	for _, source := range sources {
		state := c.sources[source]
		if state == nil {
			state = &sourceState{asking: make(chan struct{}, maxAsking)}
			c.sources[source] = state
		}
		if state.leasing.TryLock() {
			c.running.Go(func() {
				defer state.leasing.Unlock()
				c.report(ctx, source, c.checkSource(ctx, source, state))
			})
		}
	}
}

// Wait returns once all that Check has started has ended.
func (c *Checker) Wait() { c.running.Wait() }

// checkSource leaves the jobs to another running node if that one knows more of their source.
func (c *Checker) checkSource(ctx context.Context, source string, state *sourceState) error {
	if client := c.Client(source); client != nil {
		r := reconcile.New(c.Store, source, client, c.Log)
		if state.listing.TryLock() {
			c.running.Go(func() {
				defer state.listing.Unlock()
				c.report(ctx, source, c.searchList(ctx, source, r))
			})
		}
		return c.askForEach(ctx, source, r, state)
	}
	published, err := nodes.LoadPublished(ctx, c.Store)
	if err != nil {
		return err
	}
	_, isOwn := c.Sources()[source]
	for _, node := range published.Running() {
		if theirs, has := node.Expectable[source]; theirs.CanAsk || has && !isOwn {
			return nil
		}
	}
	if !isOwn {
		return c.markAll(ctx, expectations.LateRequest{Source: source, By: absenceAllowed},
			"No running server has that source.")
	}
	return c.markAll(ctx, expectations.LateRequest{Source: source},
		"Its provider was not asked, since the source is not reconciled.")
}

// askForEach asks the provider for each late job, a few at a time. Jobs wait for their turn as
// long as the provider keeps answering. Once it has been silent for as long as one question may
// take, all that wait are overdue: each would only meet the same silence.
func (c *Checker) askForEach(ctx context.Context, source string, r *reconcile.Reconciler, state *sourceState) error {
	late := expectations.LateRequest{Source: source, Kind: expectations.ByID, Limit: 1, Term: timing.LeaseTerm}
	if len(state.asking) == 0 {
		state.resetSilence()
	}
	for {
		if state.patienceLeft() <= 0 {
			defer state.resetSilence()
			return c.markAll(ctx, late, r.NoAnswer().Sentence)
		}
		select {
		case state.asking <- struct{}{}:
		case <-time.After(state.patienceLeft()):
			continue
		}
		jobs, err := expectations.LeaseLate(ctx, c.Store, late)
		if len(jobs) == 0 {
			<-state.asking
			return err
		}
		c.running.Go(func() {
			defer func() { <-state.asking }()
			answer, err := r.AcceptIfEnded(ctx, c.Inbox, jobs[0].ID)
			if answer.IsFromProvider {
				state.resetSilence()
			}
			if err == nil {
				err = c.mark(ctx, jobs, answer.Sentence) // It passes over a job that has just been accepted.
			}
			c.report(ctx, source, err)
		})
	}
}

func (c *Checker) markAll(ctx context.Context, late expectations.LateRequest, cause string) error {
	late.Limit = pageSize
	late.Term = timing.LeaseTerm
	for {
		start := time.Now()
		jobs, err := expectations.LeaseLate(ctx, c.Store, late)
		if len(jobs) == 0 {
			return err
		}
		if err := c.mark(ctx, jobs, cause); err != nil {
			return err
		}
		store.Yield(ctx, start)
	}
}

// mark raises the alert of each job that is still late. Cause is a sentence for its message.
func (c *Checker) mark(ctx context.Context, jobs []expectations.Job, cause string) error {
	marked, err := intake.MarkOverdue(ctx, c.Store, jobs, func(x expectations.Expectation) intake.NewEvent {
		return intake.WithFlows(c.Inbox.Flows(), overdueAlert(x, cause))
	})
	if errors.Is(err, store.ErrBadData) && len(jobs) > 1 { // A damaged row must not hold up the others.
		half := len(jobs) / 2
		return errors.Join(c.mark(ctx, jobs[:half], cause), c.mark(ctx, jobs[half:], cause))
	}
	for _, job := range marked {
		c.Log.Warn("an expected job is overdue", "source", job.Source, "expectation", job.ID, "cause", cause)
	}
	return err
}

func (c *Checker) report(ctx context.Context, source string, err error) {
	if err != nil && ctx.Err() == nil {
		c.Log.Warn("could not look into a late job, and will try again", "source", source, "error", err)
	}
}
