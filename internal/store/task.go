package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// A Task is a leased run, with all that its step needs.
type Task struct {
	Lease
	Turn
	Progress  // Attempts includes this one.
	Step      string
	Nonce     string    // Random for a replay, otherwise empty.
	DueAt     time.Time // When it came due.
	StartedAt time.Time
	Idle      time.Duration // Since the start of the window's last attempt; 0 if none.
	CutOffs   int           // How many attempts in a row have never reported back.
	Worker    string        // The worker that has pulled it; empty if a node works on it.
	// ContextIsLate says that the run has waited for its expectation, and its time is up.
	ContextIsLate bool

	// Loaded says whether the event and the outputs are here. Those that are large
	// are not read inside a commit, but by [Store.Load].
	Loaded bool
	Size   int64 // Of the body and the outputs, in bytes.
	Event  Event
	Place

	// The idempotency key is made of these names, where a rename has left them different from the present ones.
	keySource string
	KeyStep   string
}

// IsSuspect reports whether t has been cut off so often that it may be the cause.
func (t *Task) IsSuspect() bool { return t.CutOffs >= cutOffsToSuspect }

// Result returns a result that leaves everything about t as it is.
func (t *Task) Result(outcome AttemptOutcome) Result {
	attempt := Attempt{Outcome: outcome, Step: t.Step, Number: t.Attempts, StartedAt: t.StartedAt, Worker: t.Worker}
	return Result{
		Lease:         t.Lease,
		Turn:          t.Turn,
		Attempt:       attempt,
		Progress:      t.Progress,
		Place:         t.Place,
		dueAt:         t.DueAt,
		cutOffs:       t.CutOffs,
		contextIsLate: t.ContextIsLate,
	}
}

const (
	contentSize = `octet_length(b.body) + octet_length(r.outputs)`

	// inlineContent says which contents are small enough to come with their lease.
	inlineContent = contentSize + ` <= 16384`

	// The joins are outer, so that a run which has lost its event is found, and dies.
	contentTables = ` LEFT JOIN events e ON e.id = r.event_id LEFT JOIN bodies b ON b.event_id = r.event_id`
)

// contentColumns returns the columns of a [content]. The body and the outputs are
// NULL unless the condition holds.
func contentColumns(condition string) string {
	return `coalesce(e.source, ''), e.source, e.key, e.type, e.origin, e.labels, e.received_at,
		b.content_type, b.headers, ` + contentSize +
		`, CASE WHEN ` + condition + ` THEN r.outputs END, CASE WHEN ` + condition + ` THEN b.body END`
}

// A content is the event and the outputs of a run, as they are stored.
type content struct {
	source                                       string
	storedSource, key, eventType, origin, labels sql.NullString
	receivedAt                                   time.Time
	contentType, headers, outputs                sql.NullString
	size                                         sql.NullInt64
	body                                         []byte
}

func (c *content) fields() []any {
	return []any{
		SourceInto(&c.source), &c.storedSource, &c.key, &c.eventType, &c.origin, &c.labels, Time(&c.receivedAt),
		&c.contentType, &c.headers, &c.size, &c.outputs, &c.body,
	}
}

// fill gives t as much of the content as is there.
func (c *content) fill(t *Task) error {
	t.Size = c.size.Int64
	t.keySource = c.storedSource.String
	t.Event = Event{
		Source:      c.source,
		Key:         c.key.String,
		Type:        c.eventType.String,
		Origin:      Origin(c.origin.String),
		ReceivedAt:  c.receivedAt,
		ContentType: c.contentType.String,
		Body:        c.body,
	}
	if !c.key.Valid || !c.outputs.Valid {
		return fmt.Errorf("%w: its key or its body is missing", ErrBadData)
	}
	err := cmp.Or(
		decodeObject(c.labels.String, &t.Event.Labels),
		decodeObject(c.headers.String, &t.Event.Headers),
		decodeObject(c.outputs.String, &t.Outputs),
	)
	t.Loaded = err == nil
	return err
}

// decodeObject is a quicker decode for a map that is often empty.
func decodeObject[V any](text string, into *map[string]V) error {
	*into = map[string]V{}
	if text == "{}" {
		return nil
	}
	return decode(text, into)
}

// ErrLeaseLost is returned for a task whose run has passed to someone else.
var ErrLeaseLost = errors.New("the lease is lost: the task has timed out, ended, been skipped or passed to another worker")

// Load reads the event and the outputs of a task that came without them, or returns
// [ErrLeaseLost]. If they are damaged the error is an [ErrBadData], and the task has
// the event's key if that much can be read.
func (s *Store) Load(ctx context.Context, t *Task) error {
	const ofLease = ` WHERE r.event_id = ? AND r.flow = ? AND r.token = ?`
	lease := []any{t.RunID.Event, t.Flow, t.Token}
	return s.read(ctx, func(v View) error {
		tx := v.tx
		if t.Event.Key == "" {
			_, err := Get(tx, `SELECT e.source, e.key FROM runs r JOIN events e ON e.id = r.event_id`+ofLease,
				lease, SourceInto(&t.Event.Source), &t.Event.Key)
			if err != nil {
				return err
			}
		}
		var c content
		query := `SELECT ` + contentColumns(`b.event_id IS NOT NULL`) + ` FROM runs r` + contentTables + ofLease
		found, err := Get(tx, query, lease, c.fields()...)
		if err != nil {
			return err
		}
		if !found {
			return ErrLeaseLost
		}
		return c.fill(t)
	})
}
