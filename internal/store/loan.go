package store

import "time"

// A Loan makes a lease for workers outside the nodes, which pull their tasks.
//
// All that is needed to renew or finish such a lease is in the run's row, so any
// node can do that, and its limits hold for all nodes together.
type Loan struct {
	// Workers names whom each task is for, in order. It is as long as the request's limit.
	Workers []string
	// MaxOut is the most runs of the queue that may be with workers at once.
	MaxOut int
	// ActiveFor is how long the step has been neither off nor paused.
	ActiveFor time.Duration

	// SpareLapsed treats lapsed leases as if they lasted, since their workers may be about to renew them.
	SpareLapsed bool

	// [Store.Lease] sets the rest.

	// Full says that it was MaxOut, and not a lack of runs, that cut the lease short.
	Full bool
	// TakenOver counts the first tasks, which come out of turn since their workers have vanished.
	TakenOver int
}

// tasksOut counts a queue's runs that workers hold.
type tasksOut struct {
	live, suspects int
	lapsed         int
	firstLapse     time.Time
}

// prepareLoans lowers the limit of each loan to the room that its queue has left.
// As a node does for itself, it lets out one suspect at a time.
func prepareLoans(t *txn, all []*leasing) error {
	var loans []*leasing
	var locks []string
	for _, l := range all {
		if l.Loan != nil {
			loans = append(loans, l)
			locks = append(locks, "loans of "+l.Flow+"/"+l.Step)
		}
	}
	if len(loans) == 0 {
		return nil
	}
	t.Lock(locks)
	out, err := countTasksOut(t)
	if err != nil {
		return err
	}
	for _, l := range loans {
		count := out[l.Queue]
		room := l.Loan.MaxOut - count.live
		if l.Loan.SpareLapsed {
			room -= count.lapsed
			l.Holds = func(Lease) bool { return true }
		}
		l.limit = max(min(l.Limit, room), 0)
		l.Loan.TakenOver = 0
		l.AdmitSuspect = func() bool {
			count.suspects++
			return count.suspects == 1
		}
		if count.lapsed > 0 && !l.Loan.SpareLapsed {
			l.sendForLapsed(t, count)
		}
		count.live += l.limit
		out[l.Queue] = count
	}
	return nil
}

// sendForLapsed makes the tasks of vanished workers the first candidates. Behind
// a backlog they would wait for longer than is promised.
func (l *leasing) sendForLapsed(t *txn, count tasksOut) {
	row := pickRow{Flow: l.Flow, Step: l.Step, From: count.firstLapse.UnixMicro(), Limit: min(l.limit, count.lapsed)}
	query := pickQueries[pickKind{pick: lapsedOnly, loaded: !l.Unloaded}]
	query.send(t, []pickRow{row}, func(_ int, row Row) error { return l.addCandidate(row) })
}

func countTasksOut(t *txn) (map[Queue]tasksOut, error) {
	out := map[Queue]tasksOut{}
	now := t.Now().UnixMicro()
	err := t.Query(`SELECT flow, step, count(CASE WHEN due_at > ? THEN 1 END),
			count(CASE WHEN due_at > ? AND cutoffs >= ? THEN 1 END), count(CASE WHEN due_at <= ? THEN 1 END), min(due_at)
		FROM runs WHERE `+t.StateIn("state", Running)+` GROUP BY flow, step`,
		[]any{now, now, cutOffsToSuspect, now}, func(row Row) error {
			var q Queue
			var count tasksOut
			err := row.Scan(&q.Flow, &q.Step, &count.live, &count.suspects, &count.lapsed, Time(&count.firstLapse))
			out[q] = count
			return err
		})
	return out, err
}

// lend makes task, which comes of c, the loan's nth. The retry window runs while a
// run backs off, but not while it is due and waits for a worker.
func (loan *Loan) lend(task *Task, c candidate, n int) {
	task.Worker = loan.Workers[n]
	task.Spent += max(min(task.Idle, c.DueAt.Sub(c.triedAt), loan.ActiveFor), 0)
	task.Idle = 0
	if c.state == Running {
		loan.TakenOver++
	}
}

// wasTakenUp reports whether anyone is known to have begun the attempt whose lease has
// lapsed. A worker shows that by renewing the lease. A task that was never renewed may
// have gone to a claim that nobody was waiting for, so it does not count as a crash.
func (c candidate) wasTakenUp(term time.Duration) bool {
	return c.lastWorker == "" || !c.DueAt.Equal(c.triedAt.Add(term))
}

// DueAfter returns some due runs of q as tasks, without leasing them. They are in the
// order of their due times and events, from the one behind after, which may be zero.
// Small ones are loaded.
func (v View) DueAfter(q Queue, after *Task, dueBy time.Time) ([]Task, error) {
	l := leasing{LeaseRequest: LeaseRequest{Queue: q}}
	due := max(after.DueAt.UnixMicro(), 0)
	err := v.tx.Query(`SELECT `+candidateColumns+`, `+contentColumns(inlineContent)+` FROM runs r`+contentTables+`
		WHERE r.flow = ? AND r.step = ? AND r.due_at BETWEEN ? AND ? AND (r.due_at > ? OR r.event_id > ?)
		ORDER BY r.due_at, r.event_id LIMIT 128`,
		[]any{q.Flow, q.Step, due, dueBy.UnixMicro(), due, after.RunID.Event}, l.addCandidate)
	tasks := make([]Task, len(l.candidates))
	for i, c := range l.candidates {
		tasks[i] = c.Task
	}
	return tasks, err
}
