package runs

import (
	"context"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// A run may be what crashes its node, and the crash cuts off the runs beside it too.
// So a run that is cut off repeatedly becomes a suspect, and is tried with no other
// suspect beside it. Then only the run that causes the crashes goes on being cut off.
const (
	cutOffsToSuspect = 2
	cutOffsToDie     = 5
	// suspectDelay is how long a suspect is postponed while its node is busy with another.
	suspectDelay = time.Second
)

const cutOffForGood = "cut off %d times in a row: this run seems to crash its %s; " +
	"look for what is unusual in its event, then retry or skip it"

// A LeaseRequest asks for due runs of one queue.
type LeaseRequest struct {
	store.Queue
	Limit int
	Term  time.Duration
	Pick  Pick
	// Event says which run the pick [OneRun] takes.
	Event int64
	// From, if set, leaves out runs that were due before it. A caller that works through a queue
	// sets it, so that the database need not scan the index entries of runs that are gone.
	From time.Time
	// Holds reports whether the caller is still working under a lease. Such a run is
	// left out even if its lease has expired. It may be nil.
	Holds func(Lease) bool
	// AdmitSuspect is asked before a suspect is leased, and may refuse. Nil admits all.
	AdmitSuspect func() bool
	// Unloaded reads only the runs and not their events, for a queue in which an event is damaged.
	Unloaded bool
	// Pull is set if the tasks are for workers that pull them.
	Pull *Pull
}

// A leaseCall is a call of [Acquire], and its result.
type leaseCall struct {
	LeaseRequest
	limit      int // The request's Limit, or less.
	candidates []*candidate
	tasks      []Task
	expected   expectations.Matches // Of the tasks' events. It is ready once the commit is over.
}

var leasing = store.Operation[leaseCall]{Kind: store.Leases, Apply: leaseAll}

// Acquire leases due runs to the caller. A run whose lease has expired is due, and its
// interrupted attempt is recorded. A paused queue gives nothing.
//
// It takes no context, because a lease that commits must reach its caller.
func Acquire(s *store.Store, r LeaseRequest) ([]Task, error) {
	call := &leaseCall{LeaseRequest: r}
	if err := leasing.Submit(context.Background(), s, call); err != nil {
		return nil, err
	}
	for i := range call.tasks {
		t := &call.tasks[i]
		t.SetExpectation(call.expected.Of(t.Ref()))
	}
	if r.Pull != nil {
		r.Pull.Full = len(call.tasks) == call.limit && call.limit < r.Limit
	}
	return call.tasks, nil
}

// leaseAll serves all the calls of a commit in two round trips, however many queues they are for.
// The first locks the candidates, and the second leases those that were chosen.
func leaseAll(t *store.Txn, calls []*leaseCall) error {
	for _, call := range calls {
		call.limit = call.Limit
		call.candidates = nil
	}
	if err := limitPulls(t, calls); err != nil {
		return err
	}
	requestCandidates(t, calls)
	skippedLeases := requestSkippedLeases(t)
	pauses, err := readPauses(t)
	if err != nil {
		return err
	}

	d := leaseDecisions{now: t.Now(), skippedLeases: skippedLeases, taken: map[ID]bool{}}
	for _, call := range calls {
		call.tasks = make([]Task, 0, len(call.candidates))
		if pauses.Hold(call.Queue) {
			continue
		}
		for _, c := range call.candidates {
			d.decide(call, c)
		}
	}
	recordAttempts(t, d.interrupted)
	keepUnleasedRuns.Send(t, d.notLeased, nil)
	leaseRuns.Send(t, d.leased, nil)
	requestExpectations(t, calls)
	if len(d.notLeased) > 0 {
		t.WakeAll() // Other runs may be due behind those.
	}
	return nil
}

// requestExpectations asks for the expectations of the tasks' events, in the round trip of the commit.
func requestExpectations(t *store.Txn, calls []*leaseCall) {
	var events []store.Ref
	for _, call := range calls {
		for i := range call.tasks {
			if task := &call.tasks[i]; task.Loaded { // For the others, Load asks.
				events = append(events, task.Ref())
			}
		}
	}
	var expected expectations.Matches
	if len(events) > 0 && !expectations.HasNone(t) {
		expected = expectations.RequestMatches(t, events)
	}
	for _, call := range calls {
		call.expected = expected
	}
}

// leaseDecisions collects what becomes of the candidates of one commit.
type leaseDecisions struct {
	now           time.Time
	skippedLeases map[string]time.Time // When each ends, by the hash of its group.
	taken         map[ID]bool          // Two calls for one queue see the same candidates.

	leased      []leaseRow
	notLeased   []stayRow    // The runs that die, or are postponed.
	interrupted []attemptRow // The attempts whose leases have expired.
}

func (d *leaseDecisions) decide(call *leaseCall, c *candidate) {
	hasExpired := c.state == store.Running
	isStillHeld := hasExpired && call.Holds != nil && call.Holds(c.Lease)
	if d.taken[c.ID] || len(call.tasks) == call.limit || isStillHeld {
		return
	}
	d.taken[c.ID] = true
	if hasExpired {
		if c.wasBegun(call.Term) {
			c.CutOffs++
		}
		d.interrupted = append(d.interrupted, attemptRow{Lease: c.Lease, Attempt: c.interruptedAttempt()})
	}

	task := c.Task
	task.Token = nextToken(c.Token)
	switch groupIsFreeAt := d.groupIsFreeAt(&task, call.Term); {
	case task.CutOffs >= cutOffsToDie:
		d.notLeased = append(d.notLeased, die(task.Lease, task.Progress, d.now))
	case groupIsFreeAt.After(d.now):
		d.postpone(&task, groupIsFreeAt)
	case task.IsSuspect() && call.AdmitSuspect != nil && !call.AdmitSuspect():
		d.postpone(&task, d.now.Add(suspectDelay))
	default:
		task.Attempts++
		task.StartedAt = d.now
		if task.Failures > 0 && c.waitsFor == "" {
			task.Idle = max(d.now.Sub(c.triedAt), 0)
		}
		if call.Pull != nil {
			call.Pull.assign(&task, c, len(call.tasks))
		}
		call.tasks = append(call.tasks, task)
		d.leased = append(d.leased, leaseRow{
			Lease:   task.Lease,
			Now:     d.now,
			Until:   d.now.Add(call.Term),
			CutOffs: task.CutOffs,
			Worker:  task.Worker,
			Spent:   task.Spent,
		})
	}
}

func (d *leaseDecisions) postpone(t *Task, until time.Time) {
	row := stayRow{Lease: t.Lease, Progress: t.Progress, State: store.Waiting, DueAt: until, CutOffs: t.CutOffs}
	d.notLeased = append(d.notLeased, row)
}

// groupIsFreeAt returns the time from which no skipped step of the task's group can still be running.
func (d *leaseDecisions) groupIsFreeAt(t *Task, term time.Duration) time.Time {
	if t.Group == "" || len(d.skippedLeases) == 0 {
		return time.Time{}
	}
	end := d.skippedLeases[GroupID{Flow: t.Flow, Group: t.Group}.hash()]
	if end.Sub(d.now) > term+store.ClockSlack { // It was written before the clock was put back.
		return time.Time{}
	}
	return end
}

// wasBegun reports whether anyone is known to have begun the attempt whose lease has expired.
// A worker shows that by renewing the lease. A task that was never renewed may have gone
// to a request that nobody was waiting for any more, so it does not count as a crash.
func (c *candidate) wasBegun(term time.Duration) bool {
	return c.lastWorker == "" || !c.DueAt.Equal(c.triedAt.Add(term))
}

// interruptedAttempt returns the record of the attempt whose lease has expired.
func (c *candidate) interruptedAttempt() Attempt {
	a := Attempt{
		Outcome: AttemptCutOff, Step: c.Step, Number: c.Attempts, StartedAt: c.triedAt, Worker: c.lastWorker, Error: CutOff,
	}
	holder := "node"
	if c.lastWorker != "" {
		holder = "worker"
		a.Error = WorkerGone
	}
	if c.CutOffs >= cutOffsToDie {
		a.Outcome = AttemptDead
		a.Error = fmt.Sprintf(cutOffForGood, cutOffsToDie, holder)
	}
	return a
}
