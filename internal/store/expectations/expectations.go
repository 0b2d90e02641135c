// Package expectations stores the jobs that the application has said it is waiting for.
//
// An expectation and the event of its job may come in either order, or at the same moment on
// two nodes. Whichever commits second joins them. A lock on the job makes sure that the second
// sees the first: whoever changes an expectation holds the lock alone, and whoever accepts
// an event, or leaves a run waiting for its context, holds it shared. An event that
// comes with a ticket knows only the expectation's random id, so that is locked in the same way.
//
// Tables written: expectations, expectation_labels, bindings.
package expectations

import (
	"cmp"
	"encoding/json"
	"fmt"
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

	// UID is random, so an id that is used again shares nothing with the earlier expectation.
	// It is empty for one of an earlier format, until [GiveUID].
	UID       string
	OwnID     bool   // The ID is the application's, and names no job.
	Flow      string // The one that its progress goes by, or "" for all.
	KeyPrefix string // Of its idempotency keys.

	Try        int       // From 1. The state and the times from Deadline on are of this try.
	ReopenedAt time.Time // When this try began, unless it is the first.
}

// IsByID reports whether the present try is for the job that has the expectation's id.
func (x Expectation) IsByID() bool { return !x.OwnID && x.Try == 1 }

// TriedAt returns when the present try began.
func (x Expectation) TriedAt() time.Time { return cmp.Or(x.ReopenedAt, x.CreatedAt) }

// A Row is an expectation with what only the store needs. Its Context is nil until [ReadContexts] reads it.
type Row struct {
	Expectation
	statuses Statuses
	event    int64     // The event that has met it, or 0.
	endedAt  time.Time // When it was met or, until then, found overdue.

	firstDeadline time.Time // Zero during the first try.
}

// firstWithin returns how long the first try had.
func (x *Row) firstWithin() time.Duration {
	return cmp.Or(x.firstDeadline, x.Deadline).Sub(x.CreatedAt)
}

const (
	columns = `x.source, x.id, x.state, x.labels, x.created_at, x.deadline, x.overdue_at, x.ended_at,
		CASE WHEN x.state = 'met' THEN x.ended_at END, x.event_id, x.statuses,
		coalesce(x.uid, ''), x.own_id = 1, x.flow, x.key_prefix, x.try, x.reopened_at, x.first_deadline`

	isJob = `id = :id AND source = :source`
)

func (x *Row) fields() []any {
	return append(x.Job.fields(), &x.State, store.JSON(&x.Labels), store.Time(&x.CreatedAt), store.Time(&x.Deadline),
		store.Time(&x.OverdueAt), store.Time(&x.endedAt), store.Time(&x.MetAt), &x.event, store.JSON(&x.statuses),
		&x.UID, &x.OwnID, &x.Flow, &x.KeyPrefix, &x.Try, store.Time(&x.ReopenedAt), store.Time(&x.firstDeadline))
}

func (x *Row) fieldsWithContext() []any { return append(x.fields(), store.JSON(&x.Context)) }

// EventNames returns the names that the events of the job with its id may have. An own id has none.
func (x *Row) EventNames() []store.Name {
	if x.OwnID {
		return nil
	}
	return namesOf(x.Source, x.statuses.keysOf(x.ID))
}

// hasEvent reports whether a key is among [Row.EventNames].
func (x *Row) hasEvent(key string) bool {
	if x.OwnID || len(x.statuses) == 0 {
		return !x.OwnID && key == x.ID
	}
	id, status, _ := strings.Cut(key, ":")
	_, isKnown := x.statuses[status]
	return id == x.ID && isKnown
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

// Of returns the expectation that has the id of an event's job, or nil.
func (found Found) Of(event store.Name) *Row {
	if len(found) == 0 {
		return nil
	}
	for _, job := range JobsOf(event) {
		if x := found[job]; x != nil && x.hasEvent(event.Key) {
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
	if t.IsOnlyWriter() {
		found := request(t, jobs)
		return found, t.Flush()
	}
	// All locks must be taken at once, so the random ids are read first.
	before := request(t, jobs)
	if err := t.Flush(); err != nil {
		return nil, err
	}
	names := idsOf(jobs)
	for _, x := range before {
		names = append(names, x.UID)
	}
	t.LockJobs(names, false)
	found := request(t, jobs)
	if err := t.Flush(); err != nil {
		return nil, err
	}
	for job, x := range found {
		if before[job] == nil || before[job].UID != x.UID {
			return nil, fmt.Errorf("%w on an expectation that was just made", store.ErrLocked)
		}
	}
	return found, nil
}

// RequestShared takes a shared lock on the jobs of events and on random ids, and asks for their expectations.
// None can be added or changed until the transaction ends. The answers are ready once it is flushed.
func RequestShared(t *store.Txn, events []store.Name, uids []string) (Found, ByUID) {
	jobs := JobsOf(events...)
	t.LockJobs(slices.Concat(idsOf(jobs), uids), true)
	return request(t, jobs), RequestByUID(t, uids)
}

// LockShared takes a shared lock on the jobs of events, so that none gets an expectation until the transaction ends.
func LockShared(t *store.Txn, events []store.Ref) {
	var jobs []Job
	for _, event := range events {
		jobs = append(jobs, JobsOf(event.Name)...)
	}
	if len(jobs) > 0 {
		t.LockJobs(idsOf(jobs), true)
	}
}

// HasNone saves an inbox that expects nothing from looking up every key. It reports
// false if other transactions can write, since one of them may be adding an expectation.
func HasNone(t *store.Txn) bool {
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
