package pull

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

const (
	// maxWaitingClaims limits the connections that the workers of one step keep open on one node.
	maxWaitingClaims = 1000

	// startupGrace is how long a step that has just been added or resumed leaves expired and
	// overdue tasks alone. Their workers may have been trying to renew or report all along.
	startupGrace = 3 * time.Second
)

// A Step matches the claims that wait for one step with the runs that its lane leases.
type Step struct {
	dispatcher *Dispatcher
	lane       *lane.Lane

	mu     sync.Mutex
	claims []*waitingClaim // The oldest first.
	// atLimit says that workers hold as many tasks as the step's concurrency allows.
	// It is cleared whenever a slot may have come free.
	atLimit bool
	contact contact

	conditions conditionCursor // Only [Dispatcher.CheckConditions] uses it.
}

// A waitingClaim is a claim that has not been answered.
type waitingClaim struct {
	ClaimOptions
	deadline time.Time
	// answer gets one value, which may be empty, when the step removes the claim from its list.
	answer chan []*lane.Task
}

func (c *waitingClaim) hasExpired() bool { return !time.Now().Before(c.deadline) }

// pulledPlan returns the step's plan, or nil if the step is not pulled at present.
func (s *Step) pulledPlan() *plan.Plan {
	if p := s.lane.Plan(); p != nil && p.IsPulled() {
		return p
	}
	return nil
}

func (s *Step) isInStartupGrace() bool { return s.lane.ActiveFor() < startupGrace }

// Dispatch leases runs for the claims that are waiting, and hands them over. It returns how
// long the lane's goroutine may wait before it calls again. Ctx is as for [lane.Lane.Lease].
func (s *Step) Dispatch(ctx context.Context, p *plan.Plan) (wait time.Duration) {
	s.mu.Lock()
	limit, wait := s.capacity(p)
	if limit == 0 {
		s.answerEmpty((*waitingClaim).hasExpired)
		s.mu.Unlock()
		return wait
	}
	claims := slices.Clone(s.claims)
	s.atLimit = true // It is set before the lease, so that a task which ends meanwhile can clear it.
	s.mu.Unlock()

	// The newest claim goes first. An older one may be held open by a proxy whose client has gone.
	slices.Reverse(claims)
	takers := assignClaims(claims, limit)
	pull := &runs.Pull{MaxOut: p.Concurrency, ActiveFor: s.lane.ActiveFor(), KeepExpired: s.isInStartupGrace()}
	for _, claim := range takers {
		pull.Workers = append(pull.Workers, claim.Worker)
	}
	tasks, drained := s.lane.Lease(ctx, lane.Request{Plan: p, Limit: limit, Pull: pull})

	s.mu.Lock()
	defer s.mu.Unlock()
	if !pull.Full {
		s.atLimit = false
	}
	s.handOver(tasks, takers)
	if drained {
		s.answerEmpty(func(c *waitingClaim) bool { return c.hasExpired() && slices.Contains(takers, c) })
	}
	return 0
}

// capacity returns how many runs to lease or, if that is 0, how long to wait. It needs the step's lock.
func (s *Step) capacity(p *plan.Plan) (runs int, wait time.Duration) {
	wanted := 0
	for _, claim := range s.claims {
		wanted += claim.Max
	}
	if wanted == 0 || s.atLimit || !s.lane.MayHaveDueRuns() {
		return 0, sleep.Forever
	}
	runs, wait = s.lane.Capacity()
	return min(runs, wanted, p.Concurrency), wait
}

// assignClaims returns one claim for each task.
func assignClaims(claims []*waitingClaim, tasks int) (takers []*waitingClaim) {
	for _, claim := range claims {
		for range min(claim.Max, tasks-len(takers)) {
			takers = append(takers, claim)
		}
	}
	return takers
}

// handOver answers the claims that tasks were leased for. It needs the step's lock.
func (s *Step) handOver(tasks []*lane.Task, takers []*waitingClaim) {
	byClaim := map[*waitingClaim][]*lane.Task{}
	for _, t := range tasks {
		claim := takers[t.Index]
		byClaim[claim] = append(byClaim[claim], t)
	}
	for claim, tasks := range byClaim {
		if s.remove(claim) {
			claim.answer <- tasks
		} else { // Its worker has hung up meanwhile.
			go s.giveBack(tasks)
		}
	}
}

// add puts a claim on the list, and wakes the lane.
func (s *Step) add(claim *waitingClaim) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.pulledPlan() == nil:
		return ErrNotPulled
	case len(s.claims) >= maxWaitingClaims:
		return ErrTooManyClaims
	}
	s.claims = append(s.claims, claim)
	// Another node may have accepted an event or recorded a result since this one last asked the store.
	s.atLimit = false
	s.lane.MarkDue()
	return nil
}

// remove takes a claim off the list, and reports whether it was there. It needs the step's lock.
func (s *Step) remove(claim *waitingClaim) bool {
	i := slices.Index(s.claims, claim)
	if i < 0 {
		return false
	}
	s.claims = slices.Delete(s.claims, i, i+1)
	return true
}

// answerEmpty answers the claims that match with no tasks. It needs the step's lock.
func (s *Step) answerEmpty(match func(*waitingClaim) bool) {
	s.claims = slices.DeleteFunc(s.claims, func(claim *waitingClaim) bool {
		if !match(claim) {
			return false
		}
		claim.answer <- nil
		return true
	})
}

// DismissClaims answers every waiting claim with no tasks. It is for a step that is no longer pulled.
func (s *Step) DismissClaims() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answerEmpty(func(*waitingClaim) bool { return true })
}

// finish records the result of a task that does not go to a worker.
func (s *Step) finish(t *lane.Task, r runs.Result) {
	t.Finish(r)
	s.recheckLimit()
}

func (s *Step) giveBack(tasks []*lane.Task) {
	var finishing sync.WaitGroup // They share a commit.
	for _, t := range tasks {
		finishing.Go(func() { s.finish(t, t.Result(runs.GivenBack)) })
	}
	finishing.Wait()
}

// recheckLimit is called when workers may hold fewer tasks than before.
func (s *Step) recheckLimit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.atLimit = false
	s.lane.Wake()
}
