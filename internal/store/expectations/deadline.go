package expectations

import (
	"context"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
)

// A job is late from its deadline until a node has checked on it. After that it is met or overdue.
// The column check_at says when a node should next check.

// OverdueType is the type of the event that says that an expected job is overdue.
const OverdueType = "job.overdue"

// AlertKey returns the key of the event that says that x is overdue. A job that is
// withdrawn and then expected again has another.
func (x Expectation) AlertKey() string {
	if !x.IsByID() { // A key is never erased, so it must not hold the application's own id.
		return fmt.Sprintf("%s@%s@%d", OverdueType, x.UID, x.Try)
	}
	return event.Key(fmt.Sprintf("%s@%s/%s@%d", OverdueType, x.Source, x.ID, x.CreatedAt.UnixMicro()))
}

// timedJob is the arguments of a statement that sets one time of an expectation.
type timedJob struct {
	Job
	At time.Time `db:"at"`
}

type nowRow struct {
	Now time.Time `db:"now"`
}

// findLateSources skips through the index from one source to the next, so its cost
// does not grow with the number of expectations.
var findLateSources = store.NewLookup[nowRow](`WITH RECURSIVE sources (name) AS (
		SELECT min(source) FROM expectations WHERE check_at IS NOT NULL
		UNION ALL
		SELECT (SELECT min(source) FROM expectations WHERE check_at IS NOT NULL AND source > name)
		FROM sources WHERE name IS NOT NULL
	)
	SELECT name FROM sources
	WHERE (SELECT min(check_at) FROM expectations WHERE check_at IS NOT NULL AND source = name) <= :now`)

// RequestLateSources asks which sources have late jobs. It appends them to sources when the transaction is flushed.
func RequestLateSources(v store.View, sources *[]string) {
	findLateSources.Send(v, []nowRow{{Now: v.Now()}}, func(_ int, row store.Row) error {
		var source string
		err := row.Scan(store.SourceInto(&source))
		*sources = append(*sources, source)
		return err
	})
}

// A LateRequest asks for late jobs of a source.
type LateRequest struct {
	Source string
	By     time.Duration // How late they must be.
	Limit  int
	Term   time.Duration // How long other callers do not get them.
	Kind   Kind
}

// A Kind selects expectations by how their jobs are known. The zero Kind selects all.
type Kind string

// The kinds, each as its SQL condition. See [Expectation.IsByID].
const (
	ByID     Kind = ` AND own_id = 0 AND try = 1`
	ByTicket Kind = ` AND (own_id = 1 OR try > 1)`
)

var postponeChecks = store.UpdateIn[timedJob]("expectations", `check_at = :at`, isJob)

// LeaseLate returns late jobs, in the order of their deadlines. A job that is neither met nor
// overdue at the end of the term is late again.
func LeaseLate(ctx context.Context, s *store.Store, r LateRequest) (jobs []Job, err error) {
	err = s.Write(ctx, func(t *store.Txn) (err error) {
		jobs, err = store.Select(t, `SELECT source, id FROM expectations WHERE source = ? AND check_at <= ?`+string(r.Kind)+`
			ORDER BY check_at LIMIT ? FOR UPDATE SKIP LOCKED`,
			[]any{store.SourceName(r.Source), t.Now().Add(-r.By).UnixMicro(), r.Limit}, (*Job).fields)
		rows := make([]timedJob, len(jobs))
		for i, job := range jobs {
			rows[i] = timedJob{Job: job, At: t.Now().Add(r.Term)}
		}
		postponeChecks.Send(t, rows, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return jobs, nil
}

var markOverdue = store.UpdateIn[timedJob]("expectations",
	`state = 'overdue', overdue_at = :at, ended_at = :at, check_at = NULL`, isJob)

// MarkOverdue locks jobs, and marks those as overdue that are open and past their deadline.
// It returns their expectations, with their contexts.
func MarkOverdue(t *store.Txn, jobs []Job) ([]*Row, error) {
	found, err := Lock(t, jobs)
	if err != nil {
		return nil, err
	}
	var overdue []*Row
	var rows []timedJob
	for _, job := range jobs {
		x := found[job]
		if x == nil || x.State != Open || x.Deadline.After(t.Now()) {
			continue
		}
		x.State = Overdue
		x.OverdueAt = t.Now().Truncate(time.Microsecond).UTC()
		overdue = append(overdue, x)
		rows = append(rows, timedJob{Job: job, At: x.OverdueAt})
	}
	markOverdue.Send(t, rows, nil)
	noteChanged(t, overdue)
	return overdue, ReadContexts(t, overdue...)
}

type retimedRow struct {
	Job
	CreatedAt time.Time `db:"created_at"`
	TriedAt   time.Time `db:"tried_at"`
	Deadline  time.Time `db:"deadline"`
}

var retime = store.UpdateIn[retimedRow]("expectations",
	`created_at = :created_at, deadline = :deadline, check_at = :deadline,
	reopened_at = CASE WHEN try > 1 THEN :tried_at ELSE reopened_at END`, isJob)

// FixFutureTimes corrects some of the open expectations that were made, reopened or last checked while
// the clock was ahead. A try that began then gets its whole time again. It returns how many it found.
func FixFutureTimes(ctx context.Context, s *store.Store) (found int, err error) {
	jobs, err := store.Read(ctx, s, func(v store.View) ([]Job, error) {
		horizon := v.Now().Add(store.ClockSlack).UnixMicro()
		return store.Select(v, `SELECT source, id FROM expectations
			WHERE check_at > ? AND (coalesce(reopened_at, created_at) > ? OR check_at > deadline) LIMIT 1000`,
			[]any{horizon, horizon}, (*Job).fields)
	})
	if err != nil || len(jobs) == 0 {
		return 0, err
	}
	return len(jobs), s.Write(ctx, func(t *store.Txn) error {
		locked, err := Lock(t, jobs)
		var open []*Row
		for _, job := range jobs {
			if x := locked[job]; x != nil && x.State == Open {
				open = append(open, x)
			}
		}
		deleteLabels.Send(t, labelRows(open), nil) // The index of labels holds created_at too.
		rows := make([]retimedRow, len(open))
		for i, x := range open {
			ahead := max(0, x.TriedAt().Sub(t.Now()))
			rows[i] = retimedRow{Job: x.Job, TriedAt: x.TriedAt().Add(-ahead), Deadline: x.Deadline.Add(-ahead)}
			if x.CreatedAt.After(t.Now()) {
				x.CreatedAt = t.Now()
			}
			rows[i].CreatedAt = x.CreatedAt
		}
		retime.Send(t, rows, nil)
		insertLabels.Send(t, labelRows(open), nil)
		return err
	})
}
