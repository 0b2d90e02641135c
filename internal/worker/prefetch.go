package worker

import (
	"time"

	"github.com/hookonce/hookonce/internal/worker/lane"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// A lease takes a commit, and a quick step's slots would be idle for most of that time.
// So such a step leases runs before it has slots for them. That drains a backlog on
// PostgreSQL about a third faster. A slow step would gain nothing, and keep runs from other nodes.
const (
	// quickAttempt is the longest that an attempt may take to count as quick.
	quickAttempt = 25 * time.Millisecond
	// maxPrefetchWait is how long a task waits for a slot before it is given back.
	maxPrefetchWait = 4 * quickAttempt
)

// A prefetch holds the tasks that have been leased and have no slot yet, in order.
type prefetch struct {
	tasks []prefetched
	// quickInARow counts the latest attempts that have all succeeded quickly.
	quickInARow int
}

type prefetched struct {
	*lane.Task
	since time.Time
}

// limit returns how many tasks may wait for a slot. It grows with each quick attempt,
// so a step that is only sometimes quick has few to give back.
func (f *prefetch) limit(p *plan.Plan) int {
	if p.Rate > 0 {
		return 0 // A rate is counted at the lease, and tasks that had waited could start together.
	}
	return min(f.quickInARow, 2*p.Concurrency, lane.MaxLease)
}

// noteAttempt notes how an attempt has ended.
func (f *prefetch) noteAttempt(hasSucceeded bool, took time.Duration) {
	f.quickInARow++
	if !hasSucceeded || took > quickAttempt {
		f.quickInARow = 0
	}
}

func (f *prefetch) add(tasks []*lane.Task) {
	now := time.Now()
	for _, t := range tasks {
		f.tasks = append(f.tasks, prefetched{Task: t, since: now})
	}
}

// take removes the first task.
func (f *prefetch) take() *lane.Task {
	t := f.tasks[0].Task
	f.tasks[0] = prefetched{}
	f.tasks = f.tasks[1:]
	return t
}

// takeAll removes all the tasks, and forgets that the step has been quick.
func (f *prefetch) takeAll() []prefetched {
	all := f.tasks
	*f = prefetch{}
	return all
}
