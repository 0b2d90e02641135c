package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// ErrPollLost is returned when another node has taken over a source's polling.
var ErrPollLost = errors.New("another node has taken over the polling")

// A Poll is where a source's reconciler has got to.
type Poll struct {
	Mark   Mark
	Report PollReport
}

// A Mark is what one complete pass leaves for the next.
type Mark struct {
	// Start is when the source was first reconciled. No job that ended earlier is
	// taken. The first complete pass sets it to the provider's clock.
	Start time.Time `json:"start"`
	// Ahead is how far that pass moved Start forward, so that a later one can undo it.
	Ahead time.Duration `json:"ahead,omitempty"`
	// At is when the last complete pass began. It is zero until there has been one.
	At time.Time `json:"at,omitzero"`
	// Pending holds, by the provider's id, the jobs that were seen and not settled.
	Pending map[string]PendingJob `json:"pending,omitempty"`
}

// A PendingJob is what is remembered of a job that was unfinished, put off or unreadable.
type PendingJob struct {
	UnfinishedAt time.Time `json:"unfinished_at,omitzero"` // When it was last seen so.
	Misses       int       `json:"misses,omitempty"`       // Passes in a row that were told it does not exist.
}

// A PollReport says how the last pass of a source's reconciler went.
type PollReport struct {
	Source     string    `json:"source"`
	At         time.Time `json:"at,omitzero"`          // When the pass ended; zero before the first.
	CompleteAt time.Time `json:"complete_at,omitzero"` // When the last complete one did.
	Seen       int       `json:"seen"`                 // Jobs that it read in the list.
	Accepted   int       `json:"accepted"`             // Jobs that became events.
	Pending    int       `json:"pending"`              // Jobs to be looked at again.
	Failures   int       `json:"failures"`             // Passes in a row that have failed.
	// Error says why the pass failed or, if Failures is 0, that it had to leave some jobs unread.
	Error string `json:"error,omitempty"`
}

// PollReports returns the report of each source that has been reconciled.
func (v View) PollReports() ([]PollReport, error) {
	return Select(v.tx, `SELECT report, source FROM polls ORDER BY source`, nil,
		func(r *PollReport) []any { return []any{JSON(r), SourceInto(&r.Source)} })
}

// Poll returns a source's poll, which is zero if it has never been reconciled.
func (s *Store) Poll(ctx context.Context, source string) (Poll, error) {
	return Read(ctx, s, func(v View) (p Poll, err error) {
		_, err = Get(v.tx, `SELECT mark, report FROM polls WHERE source = ?`, []any{SourceName(source)},
			JSON(&p.Mark), JSON(&p.Report))
		return p, err
	})
}

// A PollLease is one node's right to do the polling of a source.
type PollLease struct{ Source, Holder string }

// HoldPoll takes or renews a lease, for term by the database's clock, and reports
// false if another node has it. The first call for a source records start.
//
// A lease that ends much later than term from now was written before the clock was
// put back. It counts as lapsed, or a dead node could keep it for as long.
func (s *Store) HoldPoll(ctx context.Context, l PollLease, term time.Duration, start time.Time) (held bool, err error) {
	var changed int64
	err = s.write(ctx, func(t *txn) (err error) {
		until := t.Now().Add(term)
		changed, err = t.Exec(`INSERT INTO polls (source, holder, held_until, mark, report) VALUES (?, ?, ?, ?, '{}')
			ON CONFLICT (source) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until
			WHERE polls.holder = excluded.holder OR polls.held_until <= ? OR polls.held_until > ?`,
			SourceName(l.Source), l.Holder, until.UnixMicro(), encode(Mark{Start: start}),
			t.Now().UnixMicro(), until.Add(clockSlack).UnixMicro())
		return err
	})
	return err == nil && changed > 0, err
}

// ReleasePoll lets another node take over at once.
func (s *Store) ReleasePoll(ctx context.Context, l PollLease) error {
	return s.write(ctx, func(t *txn) error {
		_, err := t.Exec(`UPDATE polls SET holder = '', held_until = 0 WHERE source = ? AND holder = ?`,
			SourceName(l.Source), l.Holder)
		return err
	})
}

// RecordPoll stores the end of a pass, or returns [ErrPollLost].
func (s *Store) RecordPoll(ctx context.Context, l PollLease, p Poll) error {
	mark, errMark := json.Marshal(p.Mark) // It holds times from outside, which may not encode.
	report, errReport := json.Marshal(p.Report)
	if err := errors.Join(errMark, errReport); err != nil {
		return err
	}
	return s.write(ctx, func(t *txn) error {
		changed, err := t.Exec(`UPDATE polls SET mark = ?, report = ? WHERE source = ? AND holder = ?`,
			string(mark), string(report), SourceName(l.Source), l.Holder)
		if err == nil && changed == 0 {
			return ErrPollLost
		}
		return err
	})
}
