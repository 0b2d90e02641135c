package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"regexp"
	"time"
)

// A change of many runs lives in the store, and not in whoever asked for it. It is
// first counted: its runs are listed as they stand. Once it is confirmed, the
// caller and every node work through that list, and each run leaves the list in
// the commit that changes it. So no other run is changed, and none twice.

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

// A ChangeState says how far a change has got.
type ChangeState string

// The states of a change, in order.
const (
	ChangeCounting  ChangeState = "counting"
	ChangeCounted   ChangeState = "counted"
	ChangeConfirmed ChangeState = "confirmed"
	ChangeFinished  ChangeState = "finished"
	ChangeReported  ChangeState = "reported" // Whoever asked for it has seen its end.
)

// keepChanges is how long a change is remembered after it was counted, unless it is under way.
const keepChanges = 24 * time.Hour

// ErrNoChange is returned for a change that has been forgotten, or never was.
var ErrNoChange = errors.New("there is no such change; it may have been counted over a day ago")

// A Change is a retry, replay or skip of some runs.
type Change struct {
	ID        string
	Verb      Verb
	State     ChangeState
	CountedAt time.Time
	Request   string // What was asked for, in the caller's own words.
	Plan      Flow   // The flow of a replay.

	Runs       int            // How many were counted.
	Left       int            // How many of them are still to be looked at.
	Changed    int            // How many have been changed.
	PassedOver map[string]int // What was left alone, by reason.
}

const changeColumns = `id, verb, state, counted_at, request, plan, runs, runs_left, changed, passed_over`

func (c *Change) fields() []any {
	return []any{
		&c.ID, &c.Verb, &c.State, Time(&c.CountedAt), &c.Request, JSON(&c.Plan),
		&c.Runs, &c.Left, &c.Changed, JSON(&c.PassedOver),
	}
}

// A CountedRun is a run as it stood when a change was counted. That of a replay
// has no state if the flow has never run for the event.
type CountedRun struct {
	Lease
	Of    Name   // Its event.
	State State  `db:"state"`
	Group string `db:"grp"` // For a replay: the group that the run will join.
}

type countedRow struct {
	Change string `db:"change_id"`
	CountedRun
}

var (
	insertCounted = insertInto[countedRow]("change_runs")
	deleteCounted = newStatement[countedRow](Bulk{
		Kind: Delete, Table: "change_runs", Where: `change_id = :change_id AND event_id = :event_id AND flow = :flow`,
	})
)

var changeID = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// IsChangeID reports whether text has the form of the ids that [Store.OpenChange] gives.
func IsChangeID(text string) bool { return changeID.MatchString(text) }

// OpenChange stores a change with no runs yet, and returns its id.
func (s *Store) OpenChange(ctx context.Context, verb Verb, request string, plan Flow) (id string, err error) {
	id, _, err = s.OpenNamedChange(ctx, rand.Text(), verb, request, plan)
	return id, err
}

// OpenNamedChange is like OpenChange, but stores nothing if there is a change of that name.
func (s *Store) OpenNamedChange(
	ctx context.Context, name string, verb Verb, request string, plan Flow,
) (id string, isNew bool, err error) {
	if err := s.forgetOldChanges(ctx); err != nil {
		return "", false, err
	}
	sum := sha256.Sum256([]byte(name))
	id = base32.StdEncoding.EncodeToString(sum[:])[:26]
	err = s.write(ctx, func(t *txn) error {
		inserted, err := t.Exec(`INSERT INTO changes (`+changeColumns+`)
			VALUES (?, ?, 'counting', ?, ?, ?, 0, 0, 0, '{}') ON CONFLICT DO NOTHING`,
			id, string(verb), t.Now().UnixMicro(), request, encode(plan))
		isNew = inserted > 0
		return err
	})
	return id, isNew, err
}

func (s *Store) forgetOldChanges(ctx context.Context) error {
	old, err := Read(ctx, s, func(v View) ([]string, error) {
		return SelectColumn[string](v.tx, `SELECT id FROM changes WHERE state <> 'confirmed' AND counted_at < ?`,
			v.Now().Add(-keepChanges).UnixMicro())
	})
	for _, id := range old {
		err = errors.Join(err, s.DropChange(ctx, id))
	}
	return err
}

// DropChange forgets a change, unless it is under way.
func (s *Store) DropChange(ctx context.Context, id string) error {
	return s.write(ctx, func(t *txn) error {
		dropped, err := t.Exec(`DELETE FROM changes WHERE id = ? AND state <> 'confirmed'`, id)
		if err != nil || dropped == 0 {
			return err
		}
		_, err = t.Exec(`DELETE FROM change_runs WHERE change_id = ?`, id)
		return err
	})
}

// CountRuns adds runs to a change that is not yet confirmed. PassedOver is all
// that has been left out of it so far.
func (s *Store) CountRuns(ctx context.Context, id string, runs []CountedRun, passedOver map[string]int) error {
	rows := make([]countedRow, len(runs))
	events := make([]Ref, len(runs))
	for i, run := range runs {
		rows[i] = countedRow{Change: id, CountedRun: run}
		events[i] = Ref{ID: run.Event, Name: run.Of}
	}
	return s.write(ctx, func(t *txn) error {
		if err := checkRefs(t, events); err != nil {
			return err
		}
		insertCounted.send(t, rows, nil)
		updated, err := t.Exec(`UPDATE changes SET runs = runs + ?, runs_left = runs_left + ?, passed_over = ? WHERE id = ?`,
			len(runs), len(runs), object(passedOver), id)
		if err == nil && updated == 0 {
			return ErrNoChange
		}
		return err
	})
}

// EndCount says that a change has all its runs, and may be confirmed.
func (s *Store) EndCount(ctx context.Context, id string) error {
	return s.moveChange(ctx, id, ChangeCounting, ChangeCounted)
}

// ConfirmChange sets a counted change going. To confirm it again does nothing.
func (s *Store) ConfirmChange(ctx context.Context, id string) error {
	return s.moveChange(ctx, id, ChangeCounted, ChangeConfirmed)
}

// MarkChangeReported notes that whoever asked for a change has seen its end.
func (s *Store) MarkChangeReported(ctx context.Context, id string) error {
	return s.moveChange(ctx, id, ChangeFinished, ChangeReported)
}

func (s *Store) moveChange(ctx context.Context, id string, from, to ChangeState) error {
	return s.write(ctx, func(t *txn) error {
		_, err := t.Exec(`UPDATE changes SET state = ? WHERE id = ? AND state = ?`, string(to), id, string(from))
		return err
	})
}

// Change returns one change, or [ErrNoChange].
func (v View) Change(id string) (Change, error) {
	var c Change
	found, err := Get(v.tx, `SELECT `+changeColumns+` FROM changes WHERE id = ?`, []any{id}, c.fields()...)
	if err == nil && !found {
		err = ErrNoChange
	}
	return c, err
}

// A ListedRun is a run on the list of a change. It has no state if its flow has never run for the event.
type ListedRun struct {
	Source, Key, Flow string
	State             State
}

// ListedRuns returns the newest of the runs that a change has yet to look at.
func (v View) ListedRuns(id string, limit int) ([]ListedRun, error) {
	return Select(v.tx, `SELECT e.source, e.key, c.flow, c.state
		FROM (SELECT event_id, flow, state FROM change_runs WHERE change_id = ? ORDER BY event_id DESC LIMIT ?) AS c
		JOIN events e ON e.id = c.event_id ORDER BY c.event_id DESC, c.flow`, []any{id, limit},
		func(r *ListedRun) []any { return []any{SourceInto(&r.Source), &r.Key, &r.Flow, &r.State} })
}

// UnreportedChanges returns the confirmed changes whose end nobody has seen, oldest first.
func (v View) UnreportedChanges() ([]Change, error) {
	return Select(v.tx, `SELECT `+changeColumns+` FROM changes
		WHERE state = 'confirmed' OR state = 'finished' AND counted_at >= ? ORDER BY counted_at`,
		[]any{v.Now().Add(-keepChanges).UnixMicro()}, (*Change).fields)
}

// CarryOut works on a confirmed change until it is finished, and returns it as it
// then stands. Any number of callers may do so at once. Progress may be nil.
func (s *Store) CarryOut(ctx context.Context, id string, progress func(Change)) (Change, error) {
	var last Change
	for {
		start := time.Now()
		if err := s.submit(ctx, s.writers.results, &write{change: &changeStep{id: id}}); err != nil {
			return last, err
		}
		now, err := Read(ctx, s, func(v View) (Change, error) { return v.Change(id) })
		if err != nil {
			return last, err
		}
		if now.State != ChangeConfirmed {
			return now, nil
		}
		if progress != nil {
			progress(now)
		}
		if now.Left == last.Left { // Its remaining runs are locked.
			sleep(ctx, 100*time.Millisecond)
		}
		last = now
		Yield(ctx, start)
	}
}
