package store

import (
	"context"
	"fmt"
	"time"
)

// CutOff is the error of an attempt whose node never reported back.
const CutOff = "cut off: its node stopped, or lost the store, before the step ended"

// WorkerGone is the same for a worker that pulled the task.
const WorkerGone = "cut off: its worker stopped, or lost the network, before the step ended"

// A run may be what crashes its node, and it takes the runs beside it down too.
// So a run that is cut off again and again is tried with no other such run
// beside it, where only the guilty one goes on being cut off.
const (
	cutOffsToSuspect = 2
	cutOffsToDie     = 5
	// suspectWaits is how long a suspect is put off when its node is busy with another.
	suspectWaits = time.Second
)

const cutOffForGood = "cut off %d times in a row: this run seems to crash its %s; " +
	"look for what is unusual in its event, then retry or skip it"

// A LeaseRequest asks for due runs of one queue.
type LeaseRequest struct {
	Queue
	Limit int
	Term  time.Duration
	Pick  Pick
	// From, if set, passes over runs that were due earlier. A caller who works
	// through a queue says how far it has got, and spares the database a walk over
	// the index entries of runs that are gone.
	From time.Time
	// Holds reports leases that the caller is still busy with. Their runs are
	// passed over even if the lease has lapsed. It may be nil.
	Holds func(Lease) bool
	// AdmitSuspect is asked before a suspect run is leased, and may say no. Nil admits all.
	AdmitSuspect func() bool
	// Unloaded reads nothing but the runs, for a queue in which an event is damaged.
	Unloaded bool
	// Event says which run the pick [OneRun] takes.
	Event int64
	// Room, if set, lowers Limit to what the caller has room for when the commit is made.
	Room *Room
	// Loan is set if the tasks are for workers that pull them.
	Loan *Loan
}

// A leasing is a request on its way through a commit.
type leasing struct {
	LeaseRequest
	limit      int // The request's, or less for a loan.
	candidates []candidate
	tasks      []Task
}

// Lease gives the caller due runs. A run whose lease has lapsed is due, and its
// lost attempt is recorded. A paused queue gives nothing.
//
// It takes no context because a lease that commits must reach its caller.
func (s *Store) Lease(r LeaseRequest) ([]Task, error) {
	ctx := context.Background()
	l := &leasing{LeaseRequest: r}
	if err := s.submit(ctx, s.writers.leases, &write{lease: l}); err != nil {
		return nil, err
	}
	if r.Loan != nil {
		r.Loan.Full = len(l.tasks) == l.limit && l.limit < r.Limit
	}
	return l.tasks, nil
}

// leaseAll serves every request of a commit in two round trips, however many
// queues they are for.
func leaseAll(t *txn, writes []*write) error {
	all := requests(writes, func(w *write) *leasing { return w.lease })
	if len(all) == 0 {
		return nil
	}
	for _, l := range all {
		l.limit = l.Limit
		if l.Room != nil {
			l.limit = min(l.limit, l.Room.beforePick())
		}
		l.candidates = nil
	}
	if err := prepareLoans(t, all); err != nil {
		return err
	}
	sendForCandidates(t, all)
	skippedLeases := sendForSkippedLeases(t)
	pauses, err := readPauses(t)
	if err != nil {
		return err
	}

	d := leaseDecisions{now: t.Now(), skippedLeases: skippedLeases, taken: map[RunID]bool{}}
	for _, l := range all {
		l.tasks = nil
		if l.Room != nil {
			l.limit = l.Room.afterPick(l.limit)
		}
		if pauses.Hold(l.Queue) {
			continue
		}
		for _, c := range l.candidates {
			d.decide(l, c)
		}
	}
	insertAttempts.send(t, d.lostAttempts, nil)
	settleUnheldRuns.send(t, d.settled, nil)
	leaseRuns.send(t, d.leased, nil)
	if len(d.settled) > 0 {
		t.wakeAll() // Other runs may be due behind those.
	}
	return nil
}

// leaseDecisions gathers what becomes of the candidates of one commit.
type leaseDecisions struct {
	now           time.Time
	skippedLeases map[string]time.Time // When each ends, by the hash of its group.
	taken         map[RunID]bool       // Two requests for one queue see the same candidates.
	leased        []leaseRow
	settled       []settleRow
	lostAttempts  []attemptRow
}

func (d *leaseDecisions) decide(l *leasing, c candidate) {
	lapsed := c.state == Running
	if d.taken[c.RunID] || len(l.tasks) == l.limit || lapsed && l.Holds != nil && l.Holds(c.Lease) {
		return
	}
	d.taken[c.RunID] = true
	if lapsed {
		if c.wasTakenUp(l.Term) {
			c.CutOffs++
		}
		d.lostAttempts = append(d.lostAttempts, attemptRow{Lease: c.Lease, Attempt: c.lostAttempt()})
	}

	task := c.Task
	task.Token = nextToken(c.Token)
	putOffUntil := func(due time.Time) {
		row := settleRow{Lease: task.Lease, Progress: task.Progress, State: Waiting, DueAt: due, CutOffs: c.CutOffs}
		d.settled = append(d.settled, row)
	}
	switch groupIsFreeAt := d.groupIsFreeAt(&task, l.Term); {
	case c.CutOffs >= cutOffsToDie:
		d.settled = append(d.settled, die(task.Lease, task.Progress, d.now))
	case groupIsFreeAt.After(d.now):
		putOffUntil(groupIsFreeAt)
	case task.IsSuspect() && l.AdmitSuspect != nil && !l.AdmitSuspect():
		putOffUntil(d.now.Add(suspectWaits))
	default:
		task.Attempts++
		task.StartedAt = d.now
		if task.Failures > 0 && c.waitsFor == "" {
			task.Idle = max(d.now.Sub(c.triedAt), 0)
		}
		if l.Loan != nil {
			l.Loan.lend(&task, c, len(l.tasks))
		}
		l.tasks = append(l.tasks, task)
		d.leased = append(d.leased, leaseRow{
			Lease: task.Lease, Now: d.now, Until: d.now.Add(l.Term), CutOffs: c.CutOffs,
			Worker: task.Worker, Spent: task.Spent,
		})
	}
}

// groupIsFreeAt returns the time from which no skipped step of the task's group can still be running.
func (d *leaseDecisions) groupIsFreeAt(t *Task, term time.Duration) time.Time {
	if t.Group == "" || len(d.skippedLeases) == 0 {
		return time.Time{}
	}
	end := d.skippedLeases[groupID{Flow: t.Flow, Group: t.Group}.hash()]
	if end.Sub(d.now) > term+clockSlack { // It was written before the clock was put back.
		return time.Time{}
	}
	return end
}

// lostAttempt returns the record of the attempt whose lease has lapsed.
func (c candidate) lostAttempt() Attempt {
	lost := Attempt{
		Outcome: AttemptCutOff, Step: c.Step, Number: c.Attempts, StartedAt: c.triedAt, Worker: c.lastWorker, Error: CutOff,
	}
	holder := "node"
	if c.lastWorker != "" {
		holder = "worker"
		lost.Error = WorkerGone
	}
	if c.CutOffs >= cutOffsToDie {
		lost.Outcome = AttemptDead
		lost.Error = fmt.Sprintf(cutOffForGood, cutOffsToDie, holder)
	}
	return lost
}
