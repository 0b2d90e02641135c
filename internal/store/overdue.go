package store

import (
	"context"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/event"
)

// OverdueType is the type of the event that says that an expected job is overdue.
const OverdueType = "job.overdue"

// AlertKey returns the key of the event that says that x is overdue. A job that is
// withdrawn and expected anew has another.
func (x Expectation) AlertKey() string {
	return event.Key(fmt.Sprintf("%s@%s/%s@%d", OverdueType, x.Source, x.ID, x.CreatedAt.UnixMicro()))
}

// A job is late from its deadline until a node has looked into it. It is then met or overdue.

type nowRow struct {
	Now time.Time `db:"now"`
}

// findLateSources steps through the index from one source to the next, so its cost
// does not grow with the number of expectations.
var findLateSources = lookup[nowRow](`WITH RECURSIVE sources (name) AS (
		SELECT min(source) FROM expectations WHERE check_at IS NOT NULL
		UNION ALL
		SELECT (SELECT min(source) FROM expectations WHERE check_at IS NOT NULL AND source > name)
		FROM sources WHERE name IS NOT NULL
	)
	SELECT name FROM sources
	WHERE (SELECT min(check_at) FROM expectations WHERE check_at IS NOT NULL AND source = name) <= :now`)

// sendForLateSources asks which sources have late jobs. The answer comes in the
// round trip of the transaction's next query.
func sendForLateSources(tx Tx, sources *[]string) {
	findLateSources.send(tx, []nowRow{{Now: tx.Now()}}, func(_ int, row Row) error {
		var source string
		err := row.Scan(SourceInto(&source))
		*sources = append(*sources, source)
		return err
	})
}

// A LateRequest asks for late jobs of a source.
type LateRequest struct {
	Source string
	By     time.Duration // How late they must be.
	Limit  int
	Term   time.Duration // How long they are kept from other callers.
}

type checkRow struct {
	Job
	CheckAt time.Time `db:"check_at"`
}

var putOffChecks = newStatement[checkRow](Bulk{
	Kind: Update, Table: "expectations", Set: `check_at = :check_at`, Where: isJob,
})

// LeaseLate returns late jobs, in the order of their deadlines. One that is neither met nor
// overdue at the end of the term is late again.
func (s *Store) LeaseLate(ctx context.Context, r LateRequest) (jobs []Job, err error) {
	err = s.write(ctx, func(t *txn) (err error) {
		jobs, err = Select(t, `SELECT source, id FROM expectations WHERE source = ? AND check_at <= ?
			ORDER BY check_at LIMIT ? FOR UPDATE SKIP LOCKED`,
			[]any{SourceName(r.Source), t.Now().Add(-r.By).UnixMicro(), r.Limit},
			func(job *Job) []any { return []any{SourceInto(&job.Source), &job.ID} })
		rows := make([]checkRow, len(jobs))
		for i, job := range jobs {
			rows[i] = checkRow{Job: job, CheckAt: t.Now().Add(r.Term)}
		}
		putOffChecks.send(t, rows, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return jobs, nil
}

type overdueRow struct {
	Job
	Now time.Time `db:"now"`
}

var markOverdue = newStatement[overdueRow](Bulk{
	Kind:  Update,
	Table: "expectations",
	Set:   `state = 'overdue', overdue_at = :now, ended_at = :now, check_at = NULL`,
	Where: isJob,
})

// MarkOverdue marks those of the jobs as overdue that are open and past their deadline,
// and returns them. The same commit accepts the event that alertFor makes of each,
// so there is exactly one, however many nodes try.
func (s *Store) MarkOverdue(ctx context.Context, jobs []Job, alertFor func(Expectation) NewEvent) ([]Job, error) {
	var rows []overdueRow
	err := s.write(ctx, func(t *txn) error {
		late, err := lockLate(t, jobs)
		if err != nil {
			return err
		}
		rows = nil
		var alerts []*offer
		for _, x := range late {
			x.State = Overdue
			x.OverdueAt = t.Now().Truncate(time.Microsecond).UTC()
			rows = append(rows, overdueRow{Job: x.Job, Now: x.OverdueAt})
			alerts = append(alerts, &offer{NewEvent: new(alertFor(x.public()))})
		}
		markOverdue.send(t, rows, nil)
		return acceptAll(t, []*write{{offers: alerts}})
	})
	if err != nil {
		return nil, err
	}
	marked := make([]Job, len(rows))
	for i, row := range rows {
		marked[i] = row.Job
	}
	return marked, nil
}

// lockLate returns the expectations of those of the jobs that are late, with their contexts.
func lockLate(t *txn, jobs []Job) ([]*expectation, error) {
	found, err := lockExpectations(t, jobs)
	if err != nil {
		return nil, err
	}
	var late []*expectation
	for _, job := range jobs {
		if x := found[job]; x != nil && x.State == Open && !x.Deadline.After(t.Now()) {
			late = append(late, x)
		}
	}
	return late, readContexts(t, late...)
}
