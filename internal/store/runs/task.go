package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// A Task is a leased run, with all that its step needs.
type Task struct {
	Lease
	Turn
	Progress  // Attempts includes this one.
	Step      string
	Nonce     string    // Random for a replay, and otherwise empty.
	DueAt     time.Time // When it became due.
	StartedAt time.Time
	// Idle is the time since the last failed attempt began, or 0 if the retry window has had none.
	Idle    time.Duration
	CutOffs int    // How many attempts in a row have ended without a result.
	Worker  string // The worker that has pulled it. It is empty if a node works on it.
	// ContextIsLate says that the run has waited for its expectation, and its time is up.
	ContextIsLate bool

	// Loaded says whether Event and Outputs are filled in. Large ones are not read
	// in the commit that leases the run, but afterwards by [Load].
	Loaded bool
	Size   int64 // Of the body and the outputs, in bytes.
	Event  store.Event
	routing.Place
	// HasFiles says whether the event had the row of any file when the task was read.
	HasFiles bool
	// Expectation is that of the event's job. It is zero if there was none when the task was read.
	Expectation Expected

	// The idempotency key is made of these names, where a rename has left them different from the present ones.
	keySource string
	KeyStep   string
}

// Expected names the expectation of a task's event, and the try that its job was submitted for.
type Expected struct {
	ID             string
	Try            int
	IdempotencyKey string
}

// Ref returns the task's event.
func (t *Task) Ref() store.Ref { return store.Ref{ID: t.ID.Event, Name: t.Event.Name()} }

// SetExpectation fills in t.Expectation, if there is a match.
func (t *Task) SetExpectation(x expectations.Match) {
	if x.Row != nil {
		t.Expectation = Expected{ID: x.ID, Try: x.JobTry, IdempotencyKey: x.IdempotencyKey(x.JobTry)}
	}
}

// readExpectations sets the expectations of those of the tasks that are loaded.
func readExpectations(tx store.Tx, tasks ...*Task) error {
	var events []store.Ref
	for _, t := range tasks {
		if t.Loaded {
			events = append(events, t.Ref())
		}
	}
	matches := expectations.RequestMatches(tx, events)
	if err := tx.Flush(); err != nil {
		return err
	}
	for _, t := range tasks {
		t.SetExpectation(matches.Of(t.Ref()))
	}
	return nil
}

// IdempotencyKey returns the key that every attempt of t's step shares. Its formula must
// never change, because runs that wait through an upgrade rely on it.
func (t *Task) IdempotencyKey() string {
	source := cmp.Or(t.keySource, t.Event.Source)
	step := cmp.Or(t.KeyStep, t.Step)
	parts := []string{source, t.Event.Key, t.Flow, step, t.Nonce}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// IsSuspect reports whether t has been cut off so often that it may be what crashes its node.
func (t *Task) IsSuspect() bool { return t.CutOffs >= cutOffsToSuspect }

// Result returns a result with the given outcome that changes nothing else about the run.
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

// taskColumns is the columns of the run r that every task has.
const taskColumns = `r.event_id, r.flow, r.token, r.step, r.cutoffs, r.nonce, r.attempts, r.failures, r.spent,
	r.grp, r.turn, r.passed_over, r.reached`

func (t *Task) fields() []any {
	return []any{
		&t.ID.Event, &t.Flow, &t.Token, &t.Step, &t.CutOffs, &t.Nonce, &t.Attempts, &t.Failures, (*int64)(&t.Spent),
		&t.Group, &t.Position, store.Words(&t.PassedOver), &t.Reached,
	}
}

const (
	contentSize = `octet_length(b.body) + octet_length(r.outputs)`

	// isSmall is true for the contents that are read together with their lease.
	isSmall = contentSize + ` <= 16384`

	// The joins are outer ones, so that a run which has lost its event is still found, and dies with an error.
	contentTables = ` LEFT JOIN events e ON e.id = r.event_id LEFT JOIN bodies b ON b.event_id = r.event_id`
)

// contentColumns returns the columns of a [content]. The body and the outputs are
// NULL unless the condition is true.
func contentColumns(condition string) string {
	return `coalesce(e.source, ''), e.source, e.key, e.type, e.origin, e.labels, e.received_at,
		b.content_type, b.headers, EXISTS (SELECT 1 FROM files f WHERE f.event_id = r.event_id), ` + contentSize + `,
		CASE WHEN ` + condition + ` THEN r.outputs END, CASE WHEN ` + condition + ` THEN b.body END`
}

// A content is the event and the outputs of a run, as they are stored.
type content struct {
	source                                       string // Under its present name.
	storedSource, key, eventType, origin, labels sql.NullString
	receivedAt                                   time.Time
	contentType, headers, outputs                sql.NullString
	size                                         sql.NullInt64
	hasFiles                                     bool
	body                                         []byte
}

func (c *content) fields() []any {
	return []any{
		store.SourceInto(&c.source), &c.storedSource, &c.key, &c.eventType, &c.origin, &c.labels,
		store.Time(&c.receivedAt), &c.contentType, &c.headers, &c.hasFiles, &c.size, &c.outputs, &c.body,
	}
}

// fill gives t as much of the content as was read. It returns an error unless that was all of it.
func (c *content) fill(t *Task) error {
	t.Size = c.size.Int64
	t.HasFiles = c.hasFiles
	t.keySource = c.storedSource.String
	t.Event = store.Event{
		Source:      c.source,
		Key:         c.key.String,
		Type:        c.eventType.String,
		Origin:      store.Origin(c.origin.String),
		ReceivedAt:  c.receivedAt,
		ContentType: c.contentType.String,
		Body:        c.body,
	}
	if !c.key.Valid || !c.outputs.Valid {
		return fmt.Errorf("%w: its key or its body is missing", store.ErrBadData)
	}
	err := cmp.Or(
		decodeMap(c.labels.String, &t.Event.Labels),
		decodeMap(c.headers.String, &t.Event.Headers),
		decodeMap(c.outputs.String, &t.Outputs),
	)
	t.Loaded = err == nil
	return err
}

// decodeMap is a quicker [store.Decode] for a map that is often empty.
func decodeMap[V any](text string, into *map[string]V) error {
	*into = map[string]V{}
	if text == "{}" {
		return nil
	}
	return store.Decode(text, into)
}

// Load reads the event and the outputs of a task that came without them, or returns
// [store.ErrLeaseLost]. If they are damaged the error is a [store.ErrBadData], and the
// task has the event's key if that much can be read.
func Load(ctx context.Context, s *store.Store, t *Task) error {
	const ofLease = ` WHERE r.event_id = ? AND r.flow = ? AND r.token = ?`
	lease := []any{t.ID.Event, t.Flow, t.Token}
	return s.Read(ctx, func(v store.View) error {
		if t.Event.Key == "" {
			_, err := store.Get(v, `SELECT e.source, e.key FROM runs r JOIN events e ON e.id = r.event_id`+ofLease,
				lease, store.SourceInto(&t.Event.Source), &t.Event.Key)
			if err != nil {
				return err
			}
		}
		var c content
		query := `SELECT ` + contentColumns(`b.event_id IS NOT NULL`) + ` FROM runs r` + contentTables + ofLease
		found, err := store.Get(v, query, lease, c.fields()...)
		if err != nil {
			return err
		}
		if !found {
			return store.ErrLeaseLost
		}
		if err := c.fill(t); err != nil {
			return err
		}
		return readExpectations(v, t)
	})
}
