package store

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// An expectation and the event of its job may come in either order, and at the
// same moment on two nodes. Whichever commits second joins them. That it sees the
// first is the work of the job's lock: whoever changes an expectation holds it alone,
// and whoever accepts an event, or leaves a run to wait for its context, shares it.

// A Job names what an expectation is for.
type Job struct {
	Source string `db:"source" json:"source"`
	ID     string `db:"id"     json:"id"`
}

// An ExpectationState is where an expectation stands.
type ExpectationState string

// The states of an expectation. One that is overdue is still met by a late event.
const (
	Open    ExpectationState = "open"
	Met     ExpectationState = "met"
	Overdue ExpectationState = "overdue"
)

// An Expectation is the application's word that a job was submitted. Its JSON is promised to users.
type Expectation struct {
	Job
	State     ExpectationState  `json:"state"`
	Context   json.RawMessage   `json:"context"`
	Labels    map[string]string `json:"labels"`
	CreatedAt time.Time         `json:"created_at"`
	Deadline  time.Time         `json:"deadline"`
	OverdueAt time.Time         `json:"overdue_at,omitzero"`
	MetAt     time.Time         `json:"met_at,omitzero"`
}

// Statuses is for a provider that posts a job many times, each under the key
// "id:status". It holds every status, with whether it is final. If it is empty,
// a job has one event, whose key is its id.
type Statuses map[string]bool

// An expectation is a row of the table. Its context is read only where it is needed.
type expectation struct {
	Expectation
	statuses Statuses
	event    int64
	endedAt  time.Time
}

const (
	expectationColumns = `x.source, x.id, x.state, x.labels, x.created_at, x.deadline, x.overdue_at, x.ended_at,
		x.event_id, x.statuses`

	isJob = `id = :id AND source = :source`
)

func (x *expectation) fields() []any {
	return []any{
		SourceInto(&x.Source), &x.ID, &x.State, JSON(&x.Labels), Time(&x.CreatedAt), Time(&x.Deadline), Time(&x.OverdueAt),
		Time(&x.endedAt), &x.event, JSON(&x.statuses),
	}
}

// allFields is fields with the context at the end.
func (x *expectation) allFields() []any { return append(x.fields(), JSON(&x.Context)) }

func (x *expectation) public() Expectation {
	public := x.Expectation
	if x.State == Met {
		public.MetAt = x.endedAt
	}
	return public
}

// eventNames returns the names that the events of the job may have.
func (x *expectation) eventNames() []Name {
	if len(x.statuses) == 0 {
		return []Name{{Source: x.Source, Key: x.ID}}
	}
	var names []Name
	for _, status := range slices.Sorted(maps.Keys(x.statuses)) {
		names = append(names, Name{Source: x.Source, Key: x.ID + ":" + status})
	}
	return names
}

// isMetBy reports whether one of the job's events, which has that key, is its end.
func (x *expectation) isMetBy(key string) bool {
	return len(x.statuses) == 0 || x.statuses[strings.TrimPrefix(key, x.ID+":")]
}

// jobsOf returns the jobs that the events with these names may be of.
func jobsOf(names ...Name) []Job {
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

// expectations holds some rows of the table.
type expectations map[Job]*expectation

// of returns the expectation of the job that an event is of, or nil.
func (all expectations) of(name Name) *expectation {
	if len(all) == 0 {
		return nil
	}
	for _, job := range jobsOf(name) {
		if x := all[job]; x != nil && slices.Contains(x.eventNames(), name) {
			return x
		}
	}
	return nil
}

// sendForExpectations asks for the expectations of jobs, without their contexts.
// The answer is ready once the transaction is flushed.
func sendForExpectations(tx Tx, jobs []Job) expectations {
	found := expectations{}
	tx.SendIn(`SELECT `+expectationColumns+` FROM expectations x WHERE x.id`, idsOf(jobs), func(row Row) error {
		x := new(expectation)
		err := row.Scan(x.fields()...)
		found[x.Job] = x
		return err
	})
	return found
}

// lockExpectations locks jobs against everyone else, and returns their expectations.
func lockExpectations(t *txn, jobs []Job) (expectations, error) {
	t.LockJobs(idsOf(jobs), false)
	found := sendForExpectations(t, jobs)
	return found, t.Flush()
}

var findContexts = lookup[Job](`SELECT context FROM expectations WHERE ` + isJob)

// readContexts gives expectations their contexts.
func readContexts(tx Tx, all ...*expectation) error {
	jobs := make([]Job, len(all))
	for i, x := range all {
		jobs[i] = x.Job
	}
	findContexts.send(tx, jobs, func(i int, row Row) error { return row.Scan(JSON(&all[i].Context)) })
	return tx.Flush()
}

type expectationLabelRow struct {
	Job
	Name      string    `db:"name"`
	Value     string    `db:"value"`
	CreatedAt time.Time `db:"created_at"`
}

var (
	insertExpectationLabels = insertInto[expectationLabelRow]("expectation_labels")
	deleteExpectationLabels = newStatement[expectationLabelRow](Bulk{
		Kind:  Delete,
		Table: "expectation_labels",
		Where: `value = :value AND created_at = :created_at AND name = :name AND ` + isJob,
	})
	deleteExpectations = newStatement[Job](Bulk{Kind: Delete, Table: "expectations", Where: isJob})
)

func expectationLabelRows(all []*expectation) []expectationLabelRow {
	var rows []expectationLabelRow
	for _, x := range all {
		for name, value := range x.Labels {
			rows = append(rows, expectationLabelRow{Job: x.Job, Name: name, Value: value, CreatedAt: x.CreatedAt})
		}
	}
	return rows
}

// removeExpectations deletes expectations whose jobs the caller has locked.
func removeExpectations(t *txn, all []*expectation) {
	jobs := make([]Job, len(all))
	for i, x := range all {
		jobs[i] = x.Job
	}
	deleteExpectations.send(t, jobs, nil)
	deleteExpectationLabels.send(t, expectationLabelRows(all), nil)
}
