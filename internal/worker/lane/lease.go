package lane

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/timing"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// chooseProbeTimeout bounds the query that chooses the run for a probe.
const chooseProbeTimeout = 5 * time.Second

// A Request asks a lane for due runs.
type Request struct {
	Plan  *plan.Plan
	Limit int
	// Pull is set if the runs are for pulling workers.
	Pull *runs.Pull
}

// Lease leases the runs that have been due longest. Drained reports that the queue had none.
//
// The caller must finish or release each task. The end of ctx cancels their work, so it
// should last through the grace period of a shutdown. Errors are not returned: they stop
// the lane or the node for a while, which shows in [Lane.Capacity].
func (l *Lane) Lease(ctx context.Context, r Request) (tasks []*Task, drained bool) {
	request := runs.LeaseRequest{Limit: r.Limit, Pull: r.Pull}
	l.mu.Lock()
	section, from := l.cursor.next()
	l.mu.Unlock()
	request.From = from

	batch := l.leaseBatch(ctx, &request)

	inOrder := batch.tasks
	if r.Pull != nil && batch.err == nil {
		inOrder = inOrder[r.Pull.TakenOver:] // Expired leases come first, out of due order.
	}
	mayHaveMore := batch.err != nil || len(batch.tasks) >= request.Limit || r.Pull != nil && r.Pull.Full
	l.mu.Lock()
	l.cursor.advance(section, inOrder, mayHaveMore)
	drained = batch.err == nil && len(batch.tasks) == 0 && section == fresh && !l.cursor.mayBeDue[background]
	l.mu.Unlock()

	tasks = l.newTasks(ctx, r.Plan, batch)
	l.countTowardsRate(batch.askedAt, len(tasks))
	return tasks, drained
}

// LeaseProbe leases one run with which to probe a target that is down. It returns nil if none is due.
func (l *Lane) LeaseProbe(ctx context.Context, p *plan.Plan, probe runs.Probe) *Task {
	choosing, cancel := context.WithTimeout(ctx, chooseProbeTimeout)
	defer cancel()
	event, err := store.Read(choosing, l.node.Store, func(v store.View) (int64, error) {
		return runs.ChooseProbe(v, l.Queue, probe)
	})
	if err != nil || event == 0 {
		l.noteLeaseError(ctx, err)
		return nil
	}
	task := l.LeaseRun(ctx, p, event)
	if task != nil {
		l.countTowardsRate(time.Now(), 1)
	}
	return task
}

// LeaseRun leases the run of one event, or returns nil if that is not due. Any goroutine may call it.
func (l *Lane) LeaseRun(ctx context.Context, p *plan.Plan, event int64) *Task {
	batch := l.leaseBatch(ctx, &runs.LeaseRequest{Limit: 1, Pick: runs.OneRun, Event: event})
	if tasks := l.newTasks(ctx, p, batch); len(tasks) > 0 {
		return tasks[0]
	}
	return nil
}

// A batch is the store's answer to one request for a lease.
type batch struct {
	tasks   []runs.Task
	err     error
	askedAt time.Time // The leases began no earlier.
	// hasSuspect says that one of the tasks is the one run on this node that is suspected of causing crashes.
	hasSuspect bool
}

// leaseBatch completes a request, and sends it to the store.
func (l *Lane) leaseBatch(ctx context.Context, request *runs.LeaseRequest) batch {
	suspects := suspectGate{nodeHasSuspect: &l.node.hasSuspect}
	request.Queue = l.Queue
	request.Term = timing.LeaseTerm
	request.Holds = l.node.Leases.holds
	request.AdmitSuspect = suspects.admit

	b := batch{askedAt: time.Now()}
	b.tasks, b.err = runs.Acquire(l.node.Store, *request)
	if errors.Is(b.err, store.ErrBadData) {
		// One of the events is damaged. Lease a single run without its event, so that only the damaged one dies.
		request.Limit = 1
		request.Unloaded = true
		b.tasks, b.err = runs.Acquire(l.node.Store, *request)
	}
	b.hasSuspect = suspects.close(b.tasks)
	l.noteLeaseError(ctx, b.err)
	return b
}

// noteLeaseError stops the node if the whole store has failed, and otherwise only this lane.
func (l *Lane) noteLeaseError(ctx context.Context, err error) {
	if err == nil {
		l.node.Problems.Clear(l.Queue.String())
	} else if !l.node.Health.Observe(ctx, err) {
		l.backOff(err)
	}
}

// newTasks returns the runs of a batch as tasks. It gives back any for which there is no memory.
func (l *Lane) newTasks(ctx context.Context, p *plan.Plan, b batch) []*Task {
	if b.err != nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.memory.startBatch()
	tasks := make([]*Task, 0, len(b.tasks))
	for i, leased := range b.tasks {
		// The retry window runs only while the step could have been tried.
		leased.Spent += min(leased.Idle, time.Since(l.activeSince))
		t := l.newTask(ctx, p, leased, b.askedAt)
		t.Index = i
		t.isSuspect = b.hasSuspect && leased.IsSuspect()
		if !leased.Loaded { // It is large.
			if !l.memory.reserve(leased.Size) {
				go t.GiveBack()
				continue
			}
			t.releaseMemory = func() { l.memory.release(leased.Size) }
		}
		tasks = append(tasks, t)
	}
	return tasks
}

func (l *Lane) countTowardsRate(at time.Time, attempts int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.limiter != nil && attempts > 0 {
		l.limiter.ReserveN(at, attempts)
	}
}
