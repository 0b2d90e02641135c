// Package polls stores how far each source's reconciler has got, and which node runs it.
//
// Tables written: polls.
package polls

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// ErrLost is returned when another node has taken over a source's polling.
var ErrLost = errors.New("another node has taken over the polling")

// A Poll is the state of a source's reconciler.
type Poll struct {
	Mark   Mark
	Report Report
}

// A Mark is the cursor that one complete pass leaves for the next.
type Mark struct {
	// Start is when the source was first reconciled. No job that ended earlier is
	// taken. The first complete pass sets it to the provider's clock.
	Start time.Time `json:"start"`
	// Ahead is how far that pass moved Start forward, so that a later one can undo it.
	Ahead time.Duration `json:"ahead,omitempty"`
	// At is when the last complete pass began. It is zero until there has been one.
	At time.Time `json:"at,omitzero"`
	// Pending holds, by the provider's id, the jobs that were seen and need another look.
	Pending map[string]PendingJob `json:"pending,omitempty"`
}

// A PendingJob is what is remembered of a job that was unfinished, postponed or unreadable.
type PendingJob struct {
	UnfinishedAt time.Time `json:"unfinished_at,omitzero"` // When it was last seen unfinished.
	Misses       int       `json:"misses,omitempty"`       // Passes in a row that were told it does not exist.
}

// A Report says how the last pass of a source's reconciler went.
type Report struct {
	Source     string    `json:"source"`
	At         time.Time `json:"at,omitzero"`          // When the pass ended; zero before the first.
	CompleteAt time.Time `json:"complete_at,omitzero"` // When the last complete one did.
	Seen       int       `json:"seen"`                 // Jobs that it read in the list.
	Accepted   int       `json:"accepted"`             // Jobs that became events.
	Pending    int       `json:"pending"`              // Jobs to be looked at again.
	Foreign    int       `json:"foreign"`              // Jobs that were passed over as another deployment's.
	Failures   int       `json:"failures"`             // Passes in a row that have failed.
	// Error says why the pass failed or, if Failures is 0, that it had to leave some jobs unread.
	Error string `json:"error,omitempty"`
}

// Reports returns the report of each source that has been reconciled.
func Reports(v store.View) ([]Report, error) {
	return store.Select(v, `SELECT report, source FROM polls ORDER BY source`, nil,
		func(r *Report) []any { return []any{store.JSON(r), store.SourceInto(&r.Source)} })
}

// Load returns a source's poll, which is zero if it has never been reconciled.
func Load(ctx context.Context, s *store.Store, source string) (Poll, error) {
	return store.Read(ctx, s, func(v store.View) (p Poll, err error) {
		_, err = store.Get(v, `SELECT mark, report FROM polls WHERE source = ?`, []any{store.SourceName(source)},
			store.JSON(&p.Mark), store.JSON(&p.Report))
		return p, err
	})
}

// A Lease is one node's right to do the polling of a source.
type Lease struct{ Source, Holder string }

// Hold takes or renews a lease, for term by the database's clock, and reports
// false if another node has it. The first call for a source records start in its mark.
//
// A lease that ends much later than term from now was written before the clock was
// put back. It counts as expired, or a dead node could keep it until that time.
func Hold(ctx context.Context, s *store.Store, l Lease, term time.Duration, start time.Time) (held bool, err error) {
	var changed int64
	err = s.Write(ctx, func(t *store.Txn) (err error) {
		until := t.Now().Add(term)
		changed, err = t.Exec(`INSERT INTO polls (source, holder, held_until, mark, report) VALUES (?, ?, ?, ?, '{}')
			ON CONFLICT (source) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until
			WHERE polls.holder = excluded.holder OR polls.held_until <= ? OR polls.held_until > ?`,
			store.SourceName(l.Source), l.Holder, until.UnixMicro(), store.Encode(Mark{Start: start}),
			t.Now().UnixMicro(), until.Add(store.ClockSlack).UnixMicro())
		return err
	})
	return err == nil && changed > 0, err
}

// Release lets another node take over at once.
func Release(ctx context.Context, s *store.Store, l Lease) error {
	return s.Write(ctx, func(t *store.Txn) error {
		_, err := t.Exec(`UPDATE polls SET holder = '', held_until = 0 WHERE source = ? AND holder = ?`,
			store.SourceName(l.Source), l.Holder)
		return err
	})
}

// Record stores the end of a pass, or returns [ErrLost].
func Record(ctx context.Context, s *store.Store, l Lease, p Poll) error {
	mark, errMark := json.Marshal(p.Mark) // It holds times from outside, which may not encode.
	report, errReport := json.Marshal(p.Report)
	if err := errors.Join(errMark, errReport); err != nil {
		return err
	}
	return s.Write(ctx, func(t *store.Txn) error {
		changed, err := t.Exec(`UPDATE polls SET mark = ?, report = ? WHERE source = ? AND holder = ?`,
			string(mark), string(report), store.SourceName(l.Source), l.Holder)
		if err == nil && changed == 0 {
			return ErrLost
		}
		return err
	})
}
