package expectations

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
)

// The functions of this file that take a transaction need the locks of their jobs.

// New is what the application says of a job when it expects it.
type New struct {
	Job
	Statuses Statuses
	Context  json.RawMessage // Valid JSON.
	Labels   map[string]string
	Within   time.Duration

	OwnID     bool
	Flow      string
	KeyPrefix string
}

// Row returns the expectation as it is stored if it is made now.
func (n *New) Row(now time.Time) *Row {
	now = now.Truncate(time.Microsecond).UTC()
	labels := map[string]string{}
	maps.Copy(labels, n.Labels)
	x := &Row{statuses: n.Statuses}
	x.Expectation = Expectation{
		Job:       n.Job,
		State:     Open,
		Context:   n.Context,
		Labels:    labels,
		CreatedAt: now,
		Deadline:  now.Add(n.Within.Truncate(time.Microsecond)),
		UID:       newUID(now),
		OwnID:     n.OwnID,
		Flow:      n.Flow,
		KeyPrefix: n.KeyPrefix,
		Try:       1,
	}
	return x
}

// IsSameAs reports whether n says the same as x, whose context must have been read.
func (n *New) IsSameAs(x *Row) bool {
	return x.firstWithin() == n.Within.Truncate(time.Microsecond) &&
		x.OwnID == n.OwnID &&
		x.Flow == n.Flow &&
		maps.Equal(x.Labels, n.Labels) &&
		reflect.DeepEqual(jsonValue(x.Context), jsonValue(n.Context))
}

// jsonValue decodes valid JSON, so that the order of its members does not matter.
func jsonValue(text json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // Ids that differ in their last digit may be the same float.
	_ = decoder.Decode(&value)
	return value
}

type insertRow struct {
	Job
	State     State     `db:"state"`
	CreatedAt time.Time `db:"created_at"`
	Deadline  time.Time `db:"deadline"`
	CheckAt   time.Time `db:"check_at"`
	Event     int64     `db:"event_id"`
	Statuses  string    `db:"statuses"`
	Labels    string    `db:"labels"`
	Context   string    `db:"context"`
	UID       string    `db:"uid"`
	OwnID     bool      `db:"own_id"`
	Flow      string    `db:"flow"`
	KeyPrefix string    `db:"key_prefix"`
}

// A labelRow is a row of expectation_labels, which is an index of the labels of the expectations that are not met.
type labelRow struct {
	Job
	Name      string    `db:"name"`
	Value     string    `db:"value"`
	CreatedAt time.Time `db:"created_at"`
}

var (
	insertRows   = store.InsertInto[insertRow]("expectations")
	deleteRows   = store.DeleteFrom[Job]("expectations", isJob)
	insertLabels = store.InsertInto[labelRow]("expectation_labels")
	deleteLabels = store.DeleteFrom[labelRow]("expectation_labels",
		`value = :value AND created_at = :created_at AND name = :name AND `+isJob)
)

func labelRows(all []*Row) []labelRow {
	var rows []labelRow
	for _, x := range all {
		for name, value := range x.Labels {
			rows = append(rows, labelRow{Job: x.Job, Name: name, Value: value, CreatedAt: x.CreatedAt})
		}
	}
	return rows
}

// Insert stores new expectations.
func Insert(t *store.Txn, all []*Row) {
	rows := make([]insertRow, len(all))
	for i, x := range all {
		rows[i] = insertRow{
			Job:       x.Job,
			State:     x.State,
			CreatedAt: x.CreatedAt,
			Deadline:  x.Deadline,
			CheckAt:   x.Deadline,
			Statuses:  store.EncodeMap(x.statuses),
			Labels:    store.EncodeMap(x.Labels),
			Context:   string(x.Context),
			UID:       x.UID,
			OwnID:     x.OwnID,
			Flow:      x.Flow,
			KeyPrefix: x.KeyPrefix,
		}
	}
	insertRows.Send(t, rows, nil)
	insertLabels.Send(t, labelRows(all), nil)
}

// Remove deletes expectations.
func Remove(t *store.Txn, all []*Row) {
	deleteRows.Send(t, jobsOfRows(all), nil)
	deleteLabels.Send(t, labelRows(all), nil)
	noteChanged(t, all)
}

// noteChanged has the commit wake those who watch the progress of expectations.
func noteChanged(t *store.Txn, all []*Row) {
	for _, x := range all {
		t.Expectations = append(t.Expectations, x.UID)
	}
}

// Withdraw removes the expectation of a job, and reports whether there was one.
// An event that has met it keeps the labels.
func Withdraw(ctx context.Context, s *store.Store, job Job) (found bool, err error) {
	err = s.Write(ctx, func(t *store.Txn) error {
		all, err := Lock(t, []Job{job})
		found = all[job] != nil
		if found {
			Remove(t, []*Row{all[job]})
		}
		return err
	})
	return found, err
}

// isEndedBy reports whether an event of one of its jobs is final. One with no key of its own is not understood.
func (x *Row) isEndedBy(key string) bool {
	_, status, _ := strings.Cut(key, ":")
	return !event.IsBodyKey(key) && (len(x.statuses) == 0 || x.statuses[status])
}

// meet reports whether an event is the first one that ends a job of the present try. If so,
// it notes that in x, which the caller must pass to [recordMet].
func (x *Row) meet(event store.Ref, now time.Time) bool {
	if x.State == Met || !x.isEndedBy(event.Key) {
		return false
	}
	x.State = Met
	x.event = event.ID
	x.MetAt = now.Truncate(time.Microsecond).UTC()
	return true
}

type metRow struct {
	Job
	Event int64     `db:"event_id"`
	Now   time.Time `db:"now"`
}

var markMet = store.NewStatement[metRow](store.Bulk{
	Kind:  store.Update,
	Table: "expectations",
	Set:   `state = 'met', event_id = :event_id, ended_at = :now, check_at = NULL`,
	Where: isJob,
	Guard: `event_id = 0`,
})

// recordMet stores that expectations have been met.
func recordMet(t *store.Txn, met []*Row) {
	rows := make([]metRow, len(met))
	for i, x := range met {
		rows[i] = metRow{Job: x.Job, Event: x.event, Now: x.MetAt}
		// The event's key is not the job's id, by which someone may be waiting for it.
		if len(x.statuses) > 0 && x.IsByID() {
			t.Arrived = append(t.Arrived, store.Ref{ID: x.event, Name: store.Name{Source: x.Source, Key: x.ID}})
		}
	}
	markMet.Send(t, rows, nil)
	deleteLabels.Send(t, labelRows(met), nil)
	noteChanged(t, met)
}
