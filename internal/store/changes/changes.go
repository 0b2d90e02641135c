// Package changes stores an operator's retries, replays and skips, and carries them out.
//
// A change of many runs lives in the store, so that it outlasts whoever asked for it. It is
// first counted, which lists its runs as they are at that moment. Once it is confirmed, the
// caller and every node work through that list, and each run leaves the list in the commit
// that changes it. So no other run is changed, and none is changed twice.
//
// Tables written: changes, change_runs, run_history.
package changes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"regexp"
	"time"

	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// A Verb is a change that an operator can make to runs.
type Verb string

// The verbs.
const (
	// Retry sends a dead or waiting run on now, from the step that it is at, with
	// the same idempotency key and a new retry window.
	Retry Verb = "retry"
	// Replay runs a flow from its first step, with new idempotency keys, whether or
	// not it ran before.
	Replay Verb = "replay"
	// Skip ends a run without its remaining steps. One that is running is cancelled.
	Skip Verb = "skip"
)

// A State says how far a change has got.
type State string

// The states of a change, in order.
const (
	Counting  State = "counting"
	Counted   State = "counted"
	Confirmed State = "confirmed"
	Finished  State = "finished"
	Reported  State = "reported" // Whoever asked for it has been told that it is finished.
)

// keepChanges is how long a change is remembered after it was counted, unless it is under way.
const keepChanges = 24 * time.Hour

// ErrNotFound is returned for a change that has been forgotten, or never was.
var ErrNotFound = errors.New("there is no such change; it may have been counted over a day ago")

// A Change is a retry, replay or skip of some runs.
type Change struct {
	ID        string
	Verb      Verb
	State     State
	CountedAt time.Time
	Request   string       // What was asked for, in a form that only the caller reads.
	Plan      routing.Flow // The flow of a replay.
	By        string       // Who confirmed it.
	AuditID   string       // That of its entry in the audit, if it has one.

	Runs       int            // How many were counted.
	Left       int            // How many of them are still to be looked at.
	Changed    int            // How many have been changed.
	PassedOver map[string]int // What was left alone, by reason.
}

const columns = `id, verb, state, counted_at, request, plan, runs, runs_left, changed, passed_over, actor, audit_id`

func (c *Change) fields() []any {
	return []any{
		&c.ID, &c.Verb, &c.State, store.Time(&c.CountedAt), &c.Request, store.JSON(&c.Plan),
		&c.Runs, &c.Left, &c.Changed, store.JSON(&c.PassedOver), &c.By, &c.AuditID,
	}
}

// A CountedRun is a run as it was when a change was counted. For a replay,
// its state is empty if the flow has never run for the event.
type CountedRun struct {
	runs.Lease
	Of    store.Name  // Its event.
	State store.State `db:"state"`
	Group string      `db:"grp"` // For a replay: the group that the run will join.
}

type countedRow struct {
	Change string `db:"change_id"`
	CountedRun
}

var (
	insertCounted = store.InsertInto[countedRow]("change_runs")
	deleteCounted = store.NewStatement[countedRow](store.Bulk{
		Kind: store.Delete, Table: "change_runs", Where: `change_id = :change_id AND event_id = :event_id AND flow = :flow`,
	})
)

var changeID = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// IsID reports whether text has the form of the ids that [Open] gives.
func IsID(text string) bool { return changeID.MatchString(text) }

// Open stores a change with no runs yet, and returns its id.
func Open(ctx context.Context, s *store.Store, verb Verb, request string, plan routing.Flow) (id string, err error) {
	id, _, err = OpenNamed(ctx, s, rand.Text(), verb, request, plan)
	return id, err
}

// OpenNamed is like Open, but stores nothing if there is a change of that name.
func OpenNamed(
	ctx context.Context, s *store.Store, name string, verb Verb, request string, plan routing.Flow,
) (id string, isNew bool, err error) {
	if err := forgetOld(ctx, s); err != nil {
		return "", false, err
	}
	sum := sha256.Sum256([]byte(name))
	id = base32.StdEncoding.EncodeToString(sum[:])[:26]
	err = s.Write(ctx, func(t *store.Txn) error {
		inserted, err := t.Exec(`INSERT INTO changes (`+columns+`)
			VALUES (?, ?, 'counting', ?, ?, ?, 0, 0, 0, '{}', '', '') ON CONFLICT DO NOTHING`,
			id, string(verb), t.Now().UnixMicro(), request, store.Encode(plan))
		isNew = inserted > 0
		return err
	})
	return id, isNew, err
}

func forgetOld(ctx context.Context, s *store.Store) error {
	old, err := store.Read(ctx, s, func(v store.View) ([]string, error) {
		return store.SelectColumn[string](v, `SELECT id FROM changes WHERE state <> 'confirmed' AND counted_at < ?`,
			v.Now().Add(-keepChanges).UnixMicro())
	})
	for _, id := range old {
		err = errors.Join(err, Drop(ctx, s, id))
	}
	return err
}

// Drop forgets a change, unless it is under way.
func Drop(ctx context.Context, s *store.Store, id string) error {
	return s.Write(ctx, func(t *store.Txn) error {
		dropped, err := t.Exec(`DELETE FROM changes WHERE id = ? AND state <> 'confirmed'`, id)
		if err != nil || dropped == 0 {
			return err
		}
		_, err = t.Exec(`DELETE FROM change_runs WHERE change_id = ?`, id)
		return err
	})
}

// AddRuns adds runs to a change that is not yet confirmed. PassedOver is all
// that has been left out of it so far.
func AddRuns(ctx context.Context, s *store.Store, id string, counted []CountedRun, passedOver map[string]int) error {
	rows := make([]countedRow, len(counted))
	refs := make([]store.Ref, len(counted))
	for i, run := range counted {
		rows[i] = countedRow{Change: id, CountedRun: run}
		refs[i] = store.Ref{ID: run.Event, Name: run.Of}
	}
	return s.Write(ctx, func(t *store.Txn) error {
		if err := events.CheckRefs(t, refs); err != nil {
			return err
		}
		insertCounted.Send(t, rows, nil)
		updated, err := t.Exec(`UPDATE changes SET runs = runs + ?, runs_left = runs_left + ?, passed_over = ? WHERE id = ?`,
			len(counted), len(counted), store.EncodeMap(passedOver), id)
		if err == nil && updated == 0 {
			return ErrNotFound
		}
		return err
	})
}

// EndCount says that a change has all its runs, and may be confirmed.
func EndCount(ctx context.Context, s *store.Store, id string) error {
	return moveState(ctx, s, id, Counting, Counted)
}

// Confirm starts a counted change in the name of the caller of ctx. Confirming it again does nothing.
// The same commit records it in the audit as entry, which is nil if the change is part of an erasure.
func Confirm(ctx context.Context, s *store.Store, id string, entry *audit.Entry) error {
	var auditID string
	if entry != nil {
		auditID = entry.ID
	}
	return s.Write(ctx, func(t *store.Txn) error {
		confirmed, err := t.Exec(`UPDATE changes SET state = 'confirmed', actor = ?, audit_id = ?
			WHERE id = ? AND state = 'counted'`, caller.Of(ctx).Name, auditID, id)
		if err != nil || confirmed == 0 || entry == nil {
			return err
		}
		return audit.Record(t, *entry, 0)
	})
}

// MarkReported notes that whoever asked for a change has been told that it is finished.
func MarkReported(ctx context.Context, s *store.Store, id string) error {
	return moveState(ctx, s, id, Finished, Reported)
}

func moveState(ctx context.Context, s *store.Store, id string, from, to State) error {
	return s.Write(ctx, func(t *store.Txn) error {
		_, err := t.Exec(`UPDATE changes SET state = ? WHERE id = ? AND state = ?`, string(to), id, string(from))
		return err
	})
}

// Find returns one change, or [ErrNotFound].
func Find(v store.View, id string) (Change, error) {
	var c Change
	found, err := store.Get(v, `SELECT `+columns+` FROM changes WHERE id = ?`, []any{id}, c.fields()...)
	if err == nil && !found {
		err = ErrNotFound
	}
	return c, err
}

// A ListedRun is a run on the list of a change. It has no state if its flow has never run for the event.
type ListedRun struct {
	Source, Key, Flow string
	State             store.State
}

// ListedRuns returns the newest of the runs that a change has yet to look at.
func ListedRuns(v store.View, id string, limit int) ([]ListedRun, error) {
	return store.Select(v, `SELECT e.source, e.key, c.flow, c.state
		FROM (SELECT event_id, flow, state FROM change_runs WHERE change_id = ? ORDER BY event_id DESC LIMIT ?) AS c
		JOIN events e ON e.id = c.event_id ORDER BY c.event_id DESC, c.flow`, []any{id, limit},
		func(r *ListedRun) []any { return []any{store.SourceInto(&r.Source), &r.Key, &r.Flow, &r.State} })
}

// Unreported returns the confirmed changes that are not yet reported, oldest first.
func Unreported(v store.View) ([]Change, error) {
	return store.Select(v, `SELECT `+columns+` FROM changes
		WHERE state = 'confirmed' OR state = 'finished' AND counted_at >= ? ORDER BY counted_at`,
		[]any{v.Now().Add(-keepChanges).UnixMicro()}, (*Change).fields)
}
