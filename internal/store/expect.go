package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"time"

	"github.com/hookonce/hookonce/internal/store/batch"
)

// Sources holds the sources whose jobs can be expected, by name.
type Sources map[string]Source

// A Source is what a node knows of the jobs of one of its sources.
type Source struct {
	Statuses Statuses `json:"statuses,omitempty"`
	CanAsk   bool     `json:"can_ask,omitempty"` // It has a key to the provider's API.
}

// A NewExpectation is an expectation on offer.
type NewExpectation struct {
	Job
	Statuses Statuses
	Context  json.RawMessage // Valid JSON.
	Labels   map[string]string
	Within   time.Duration
}

// An expecting is an expectation on its way through a commit.
type expecting struct {
	NewExpectation
	stored  *expectation
	outcome Outcome
}

// Expect stores an expectation, unless its job has one, and returns the one that it
// has now. The outcome is Accepted, Duplicate if the job had the same one, or else
// Conflict. If the job's event is here already, the expectation is met at once.
func (s *Store) Expect(ctx context.Context, n NewExpectation) (Expectation, Outcome, error) {
	request := &expecting{NewExpectation: n}
	if err := untilUnlocked(ctx, func() error { return s.expects.Do(ctx, request) }); err != nil {
		return Expectation{}, "", err
	}
	return request.stored.public(), request.outcome, nil
}

// commitExpectations has a transaction to itself, so that deliveries never wait
// for the locks that it needs.
func (s *Store) commitExpectations(requests []*expecting) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	err := s.transact(ctx, func(t *txn) error { return expectAll(t, requests) })
	if errors.Is(err, ErrBadData) || errors.Is(err, ErrLocked) {
		return batch.ItemError{Err: err}
	}
	return err
}

func expectAll(t *txn, requests []*expecting) error {
	jobs := make([]Job, len(requests))
	for i, r := range requests {
		jobs[i] = r.Job
	}
	found, err := lockExpectations(t, jobs)
	if err != nil {
		return err
	}

	var fresh, known []*expectation
	for _, r := range requests {
		r.outcome = Duplicate
		if x := found[r.Job]; x == nil {
			r.outcome = Accepted
			found[r.Job] = r.madeAt(t.Now())
			fresh = append(fresh, found[r.Job])
		} else if x.Context == nil {
			known = append(known, x)
		}
		r.stored = found[r.Job]
	}
	if err := readContexts(t, known...); err != nil {
		return err
	}
	for _, r := range requests {
		if r.outcome == Duplicate && !r.isSameAs(r.stored) {
			r.outcome = Conflict
		}
	}
	insertFresh(t, fresh)
	return joinEarlierEvents(t, fresh)
}

func (n *NewExpectation) madeAt(now time.Time) *expectation {
	now = now.Truncate(time.Microsecond).UTC()
	x := &expectation{statuses: n.Statuses}
	x.Expectation = Expectation{
		Job:       n.Job,
		State:     Open,
		Context:   n.Context,
		Labels:    joinLabels(nil, n.Labels),
		CreatedAt: now,
		Deadline:  now.Add(n.Within.Truncate(time.Microsecond)),
	}
	return x
}

func (n *NewExpectation) isSameAs(x *expectation) bool {
	return x.Deadline.Sub(x.CreatedAt) == n.Within.Truncate(time.Microsecond) &&
		maps.Equal(x.Labels, n.Labels) &&
		reflect.DeepEqual(jsonValue(x.Context), jsonValue(n.Context))
}

// jsonValue returns what valid JSON says, whatever the order of its members.
func jsonValue(text json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // Ids that differ in their last digit may be one float.
	_ = decoder.Decode(&value)
	return value
}

type expectationRow struct {
	Job
	State     ExpectationState `db:"state"`
	CreatedAt time.Time        `db:"created_at"`
	Deadline  time.Time        `db:"deadline"`
	CheckAt   time.Time        `db:"check_at"`
	Event     int64            `db:"event_id"`
	Statuses  string           `db:"statuses"`
	Labels    string           `db:"labels"`
	Context   string           `db:"context"`
}

var insertExpectations = insertInto[expectationRow]("expectations")

func insertFresh(t *txn, fresh []*expectation) {
	rows := make([]expectationRow, len(fresh))
	for i, x := range fresh {
		rows[i] = expectationRow{
			Job:       x.Job,
			State:     x.State,
			CreatedAt: x.CreatedAt,
			Deadline:  x.Deadline,
			CheckAt:   x.Deadline,
			Statuses:  object(x.statuses),
			Labels:    object(x.Labels),
			Context:   string(x.Context),
		}
	}
	insertExpectations.send(t, rows, nil)
	insertExpectationLabels.send(t, expectationLabelRows(fresh), nil)
}

// Withdraw removes the expectation of a job, and reports whether there was one.
// An event that has met it keeps the labels.
func (s *Store) Withdraw(ctx context.Context, job Job) (found bool, err error) {
	err = s.write(ctx, func(t *txn) error {
		all, err := lockExpectations(t, []Job{job})
		if found = all[job] != nil; found {
			removeExpectations(t, []*expectation{all[job]})
		}
		return err
	})
	return found, err
}
