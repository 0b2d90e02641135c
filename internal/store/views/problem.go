package views

import (
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/errorkind"
)

const (
	// A problem names up to sampleKeys of its newest events, among the last sampleSpan ids.
	sampleKeys = 5
	sampleSpan = 1000
)

// hasProblem names the states too, so that PostgreSQL finds the runs by its index of those that are not done.
const hasProblem = `problem <> '' AND state IN ('waiting', 'running', 'dead')`

// A Problem is the unfinished or dead runs of one step that have one kind of error.
type Problem struct {
	ID string
	store.Queue
	// Error is that of the newest run.
	Error string
	Runs  int64
	// Dead is how many of the runs are dead. The others will be tried again.
	Dead int64
	// Since and LastAt are when the first and the last of its attempts began.
	Since  time.Time
	LastAt time.Time
	// RetriedAt is like LastAt, for the runs that are not dead.
	RetriedAt time.Time
	// Keys names a few of the newest events.
	Keys []string

	oldest, newest int64 // Event ids.
}

// Problems returns up to limit problems, those with the most runs first.
func Problems(v store.View, limit int) ([]Problem, error) {
	problems, err := store.Select(v, `SELECT problem, count(*), count(CASE WHEN state = 'dead' THEN 1 END),
			min(tried_at), max(tried_at), max(CASE WHEN state <> 'dead' THEN tried_at END), min(event_id), max(event_id)
		FROM runs WHERE `+hasProblem+` GROUP BY problem ORDER BY 2 DESC, 1 LIMIT ?`, []any{limit},
		func(p *Problem) []any {
			return []any{
				&p.ID, &p.Runs, &p.Dead, store.Time(&p.Since), store.Time(&p.LastAt), store.Time(&p.RetriedAt),
				&p.oldest, &p.newest,
			}
		})
	if err != nil {
		return nil, err
	}
	return problems, describeProblems(v, problems)
}

type problemLookup struct {
	ID     string `db:"problem"`
	Oldest int64  `db:"oldest"`
	From   int64  `db:"sample_from"`
	Newest int64  `db:"newest"`
	Keys   int    `db:"keys"`
}

var (
	findProblemError = store.NewLookup[problemLookup](`SELECT flow, step, coalesce((SELECT a.error FROM attempts a
			WHERE a.event_id = r.event_id AND a.flow = r.flow AND a.error <> '' AND a.outcome <> 'cut_off'
			ORDER BY a.token DESC LIMIT 1), '') AS error
		FROM runs r WHERE event_id = :newest AND problem = :problem`)
	findProblemKeys = store.NewLookup[problemLookup](`SELECT (SELECT key FROM events WHERE id = event_id) AS key FROM runs
		WHERE problem = :problem AND ` + hasProblem + ` AND event_id BETWEEN :sample_from AND :newest
		ORDER BY event_id DESC LIMIT :keys`)
	// The attempts of a run's present stay at its step begin with its last attempt number 1.
	findFirstFailures = store.NewLookup[problemLookup](`SELECT a.error, a.started_at
		FROM runs r JOIN attempts a ON a.event_id = r.event_id AND a.flow = r.flow
		WHERE r.event_id = :oldest AND r.problem = :problem AND a.token >= (SELECT max(first.token)
			FROM attempts first WHERE first.event_id = r.event_id AND first.flow = r.flow AND first.number = 1)
		ORDER BY a.token LIMIT 3`)
)

// describeProblems fills in what is read from a problem's newest and oldest runs.
func describeProblems(v store.View, problems []Problem) error {
	rows := make([]problemLookup, len(problems))
	for i, p := range problems {
		rows[i] = problemLookup{ID: p.ID, Oldest: p.oldest, From: p.newest - sampleSpan, Newest: p.newest, Keys: sampleKeys}
	}
	findProblemError.Send(v, rows, func(i int, row store.Row) error {
		return row.Scan(&problems[i].Flow, &problems[i].Step, &problems[i].Error)
	})
	findProblemKeys.Send(v, rows, func(i int, row store.Row) error {
		var key string
		err := row.Scan(&key)
		problems[i].Keys = append(problems[i].Keys, key)
		return err
	})
	findFirstFailures.Send(v, rows, func(i int, row store.Row) error {
		var errorText string
		var at time.Time
		err := row.Scan(&errorText, store.Time(&at))
		// The id is not worked out again, because a stored one may come from an earlier rule.
		if p := &problems[i]; at.Before(p.Since) && errorkind.Of(errorText) == errorkind.Of(p.Error) {
			p.Since = at
		}
		return err
	})
	return v.Flush()
}

// NewestOfProblem returns the event and the flow of a problem's newest run. The flow is empty if it has none.
func NewestOfProblem(v store.View, id string) (event store.Name, flow string, err error) {
	_, err = store.Get(v, `SELECT e.source, e.key, r.flow
		FROM (SELECT event_id, flow FROM runs WHERE problem = ? AND `+hasProblem+` ORDER BY event_id DESC LIMIT 1) AS r
		JOIN events e ON e.id = r.event_id`,
		[]any{safetext.Storable(id)}, store.SourceInto(&event.Source), &event.Key, &flow)
	return event, flow, err
}

// ErrorAsOf returns the last error that a run had at a time, or "".
func ErrorAsOf(v store.View, event int64, flow string, at time.Time) (errorText string, err error) {
	_, err = store.Get(v, `SELECT error FROM attempts
		WHERE event_id = ? AND flow = ? AND started_at <= ? AND error <> '' AND outcome <> 'cut_off'
		ORDER BY token DESC LIMIT 1`, []any{event, flow, at.UnixMicro()}, &errorText)
	return errorText, err
}
