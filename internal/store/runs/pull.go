package runs

import (
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// Pull is the part of a [LeaseRequest] whose tasks are for workers outside the nodes.
//
// Everything that is needed to renew or finish such a lease is in the run's row. So any
// node can do that, and the step's concurrency is a limit for all nodes together.
type Pull struct {
	// Workers names the worker that each task is for, in order. It is as long as the request's Limit.
	Workers []string
	// MaxOut is the most runs of the queue that workers may hold at once.
	MaxOut int
	// ActiveFor is how long the step has been running on this node without a pause.
	ActiveFor time.Duration
	// KeepExpired leaves runs with expired leases alone, because their workers may be about to renew them.
	KeepExpired bool

	// [Acquire] sets the rest.

	// Full says that the lease was limited by MaxOut, and not by a lack of due runs.
	Full bool
	// TakenOver counts the tasks at the start of the answer that were taken from workers that have vanished.
	TakenOver int
}

// pulledCount counts the runs of a queue that workers hold.
type pulledCount struct {
	live, suspects int
	expired        int
	firstExpiry    time.Time
}

// limitPulls lowers the limit of each call for workers to what MaxOut still allows.
// It lets only one suspect of a queue be held at a time.
func limitPulls(t *store.Txn, calls []*leaseCall) error {
	var pulls []*leaseCall
	var locks []string
	for _, call := range calls {
		if call.Pull != nil {
			pulls = append(pulls, call)
			locks = append(locks, "pulls of "+call.String())
		}
	}
	if len(pulls) == 0 {
		return nil
	}
	t.Lock(locks)
	held, err := countPulled(t)
	if err != nil {
		return err
	}
	for _, call := range pulls {
		count := held[call.Queue]
		free := call.Pull.MaxOut - count.live
		if call.Pull.KeepExpired {
			free -= count.expired
			call.Holds = func(Lease) bool { return true }
		}
		call.limit = max(min(call.Limit, free), 0)
		call.Pull.TakenOver = 0
		call.AdmitSuspect = func() bool {
			count.suspects++
			return count.suspects == 1
		}
		if count.expired > 0 && !call.Pull.KeepExpired {
			call.requestExpired(t, count)
		}
		count.live += call.limit
		held[call.Queue] = count
	}
	return nil
}

// requestExpired makes the tasks of vanished workers the first candidates. At their
// place in the queue, behind a backlog, they would wait for longer than is promised.
func (call *leaseCall) requestExpired(t *store.Txn, count pulledCount) {
	row := pickRow{Queue: call.Queue, From: count.firstExpiry.UnixMicro(), Limit: min(call.limit, count.expired)}
	query := pickQueries[pickKind{pick: expiredOnly, withContent: !call.Unloaded}]
	query.Send(t, []pickRow{row}, func(_ int, row store.Row) error { return call.addCandidate(row) })
}

func countPulled(t *store.Txn) (map[store.Queue]pulledCount, error) {
	held := map[store.Queue]pulledCount{}
	now := t.Now().UnixMicro()
	err := t.Query(`SELECT flow, step, count(CASE WHEN due_at > ? THEN 1 END),
			count(CASE WHEN due_at > ? AND cutoffs >= ? THEN 1 END), count(CASE WHEN due_at <= ? THEN 1 END), min(due_at)
		FROM runs WHERE `+t.StateIn("state", store.Running)+` GROUP BY flow, step`,
		[]any{now, now, cutOffsToSuspect, now}, func(row store.Row) error {
			var q store.Queue
			var count pulledCount
			err := row.Scan(&q.Flow, &q.Step, &count.live, &count.suspects, &count.expired, store.Time(&count.firstExpiry))
			held[q] = count
			return err
		})
	return held, err
}

// assign gives a task, made from the candidate c, to the nth worker. The time that the run backed
// off counts against its retry window, but not the time that it was due and waited for a worker.
func (p *Pull) assign(task *Task, c *candidate, n int) {
	task.Worker = p.Workers[n]
	task.Spent += max(min(task.Idle, c.DueAt.Sub(c.triedAt), p.ActiveFor), 0)
	task.Idle = 0
	if c.state == store.Running {
		p.TakenOver++
	}
}
