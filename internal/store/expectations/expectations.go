// Package expectations stores the jobs that the application has said it is waiting for.
//
// An expectation and the event of its job may come in either order, or at the same moment on
// two nodes. Whichever commits second joins them. A lock on the job makes sure that the second
// sees the first: whoever changes an expectation holds the lock alone, and whoever accepts
// an event, or leaves a run waiting for its context, holds it shared.
//
// Tables written: expectations, expectation_labels.
package expectations

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// A Job names what an expectation is for.
type Job struct {
	Source string `db:"source"`
	ID     string `db:"id"`
}

func (job *Job) fields() []any { return []any{store.SourceInto(&job.Source), &job.ID} }

// A State is the state of an expectation.
type State string

// The states. An expectation that is overdue can still be met by a late event.
const (
	Open    State = "open"
	Met     State = "met"
	Overdue State = "overdue"
)

// An Expectation says that a job was submitted, and when its event is due.
type Expectation struct {
	Job
	State     State
	Context   json.RawMessage
	Labels    map[string]string
	CreatedAt time.Time
	Deadline  time.Time
	OverdueAt time.Time
	MetAt     time.Time
}

// Statuses is for a provider that posts a job many times, each time under the key "id:status".
// It holds every status, and whether it is final. If it is empty, a job has one event,
// whose key is the job's id.
type Statuses map[string]bool

// Sources holds the sources whose jobs can be expected, by name.
type Sources map[string]Source

// A Source is what a node announces about the jobs of one of its sources.
type Source struct {
	Statuses Statuses `json:"statuses,omitempty"`
	CanAsk   bool     `json:"can_ask,omitempty"` // The node has a key to the provider's API.
}

// A Row is an expectation with what only the store needs. Its Context is nil until [ReadContexts] reads it.
type Row struct {
	Expectation
	statuses Statuses
	event    int64     // The event that has met it, or 0.
	endedAt  time.Time // When it was met or, until then, found overdue.
}

const (
	columns = `x.source, x.id, x.state, x.labels, x.created_at, x.deadline, x.overdue_at, x.ended_at,
		CASE WHEN x.state = 'met' THEN x.ended_at END, x.event_id, x.statuses`

	isJob = `id = :id AND source = :source`
)

func (x *Row) fields() []any {
	return append(x.Job.fields(), &x.State, store.JSON(&x.Labels), store.Time(&x.CreatedAt), store.Time(&x.Deadline),
		store.Time(&x.OverdueAt), store.Time(&x.endedAt), store.Time(&x.MetAt), &x.event, store.JSON(&x.statuses))
}

func (x *Row) fieldsWithContext() []any { return append(x.fields(), store.JSON(&x.Context)) }

// EventNames returns the names that the events of the job may have.
func (x *Row) EventNames() []store.Name {
	if len(x.statuses) == 0 {
		return []store.Name{{Source: x.Source, Key: x.ID}}
	}
	var names []store.Name
	for _, status := range slices.Sorted(maps.Keys(x.statuses)) {
		names = append(names, store.Name{Source: x.Source, Key: x.ID + ":" + status})
	}
	return names
}

// JobsOf returns the jobs that events with these names may belong to.
func JobsOf(names ...store.Name) []Job {
	jobs := make([]Job, 0, len(names))
	for _, name := range names {
		jobs = append(jobs, Job{Source: name.Source, ID: name.Key})
		if id, _, hasStatus := strings.Cut(name.Key, ":"); hasStatus {
			jobs = append(jobs, Job{Source: name.Source, ID: id})
		}
	}
	return jobs
}

func idsOf(jobs []Job) []string {
	ids := make([]string, len(jobs))
	for i, job := range jobs {
		ids[i] = job.ID
	}
	return ids
}

func jobsOfRows(rows []*Row) []Job {
	jobs := make([]Job, len(rows))
	for i, x := range rows {
		jobs[i] = x.Job
	}
	return jobs
}

// Found holds the expectations that a query has found.
type Found map[Job]*Row

// Of returns the expectation of the job that an event belongs to, or nil.
func (found Found) Of(event store.Name) *Row {
	if len(found) == 0 {
		return nil
	}
	for _, job := range JobsOf(event) {
		if x := found[job]; x != nil && slices.Contains(x.EventNames(), event) {
			return x
		}
	}
	return nil
}

// request asks for the expectations of jobs. The answer is ready once the transaction is flushed.
func request(tx store.Tx, jobs []Job) Found {
	found := Found{}
	tx.SendIn(`SELECT `+columns+` FROM expectations x WHERE x.id`, idsOf(jobs), func(row store.Row) error {
		x := new(Row)
		err := row.Scan(x.fields()...)
		found[x.Job] = x
		return err
	})
	return found
}

// Lock locks jobs against everyone else, and returns their expectations.
func Lock(t *store.Txn, jobs []Job) (Found, error) {
	t.LockJobs(idsOf(jobs), false)
	found := request(t, jobs)
	return found, t.Flush()
}

// RequestShared takes a shared lock on the jobs of events, and asks for their expectations. No other
// can be added until the transaction ends. The answer is ready once the transaction is flushed.
func RequestShared(t *store.Txn, events []store.Name) Found {
	if len(events) == 0 || isTableEmpty(t) {
		return nil
	}
	jobs := JobsOf(events...)
	t.LockJobs(idsOf(jobs), true)
	return request(t, jobs)
}

// isTableEmpty saves an inbox that expects nothing from looking up every key. It reports
// false if other transactions can write, since one of them may be adding an expectation.
func isTableEmpty(t *store.Txn) bool {
	if !t.IsOnlyWriter() {
		return false
	}
	found, err := store.Get(t, `SELECT 1 FROM expectations LIMIT 1`, nil, new(int))
	return err == nil && !found
}

var findContexts = store.NewLookup[Job](`SELECT context FROM expectations WHERE ` + isJob)

// ReadContexts fills in the Context of expectations.
func ReadContexts(tx store.Tx, rows ...*Row) error {
	findContexts.Send(tx, jobsOfRows(rows), func(i int, row store.Row) error {
		return row.Scan(store.JSON(&rows[i].Context))
	})
	return tx.Flush()
}
