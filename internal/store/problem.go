package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// A run that fails is given the id of its problem, and loses it when it goes on or
// an operator changes it. So problems are counted without reading any error.

const (
	// A problem names up to sampleKeys of its newest events, among the last sampleSpan ids.
	sampleKeys = 5
	sampleSpan = 1000

	classifyPage = 500
)

// lastError is the error of run r's last attempt, if the run has not got past it.
const lastError = `coalesce((SELECT a.error FROM attempts a
	WHERE a.event_id = r.event_id AND a.flow = r.flow AND r.attempts > 0 ORDER BY a.token DESC LIMIT 1), '')`

// hasProblem names the states too, so that PostgreSQL finds the runs by its index of those that are not done.
const hasProblem = `problem <> '' AND state IN ('waiting', 'running', 'dead')`

// A Problem is the unfinished or dead runs of one step that have one kind of error.
type Problem struct {
	ID string `json:"id"`
	Queue
	// Error is that of the newest run.
	Error string `json:"error"`
	Runs  int64  `json:"runs"`
	// Dead is how many of the runs are dead. The others will be tried again.
	Dead int64 `json:"dead"`
	// Since and LastAt are when the first and the last of its attempts began.
	Since  time.Time `json:"since"`
	LastAt time.Time `json:"last_at"`
	// Keys names a few of the newest events.
	Keys []string `json:"keys"`

	oldest, newest int64 // Event ids.
}

func problemID(q Queue, errorText string) string {
	sum := sha256.Sum256([]byte(q.String() + " " + kindOf(errorText)))
	return hex.EncodeToString(sum[:6])
}

// Problems returns up to limit problems, those with the most runs first.
func (v View) Problems(limit int) ([]Problem, error) {
	problems, err := Select(v.tx, `SELECT problem, count(*), count(CASE WHEN state = 'dead' THEN 1 END),
			min(tried_at), max(tried_at), min(event_id), max(event_id)
		FROM runs WHERE `+hasProblem+` GROUP BY problem ORDER BY 2 DESC, 1 LIMIT ?`, []any{limit},
		func(p *Problem) []any {
			return []any{&p.ID, &p.Runs, &p.Dead, Time(&p.Since), Time(&p.LastAt), &p.oldest, &p.newest}
		})
	if err != nil {
		return nil, err
	}
	return problems, v.describeProblems(problems)
}

type problemLookup struct {
	ID     string `db:"problem"`
	Oldest int64  `db:"oldest"`
	From   int64  `db:"sample_from"`
	Newest int64  `db:"newest"`
	Keys   int    `db:"keys"`
}

var (
	findProblemError = lookup[problemLookup](`SELECT flow, step, coalesce((SELECT a.error FROM attempts a
			WHERE a.event_id = r.event_id AND a.flow = r.flow AND a.error <> '' AND a.outcome <> 'cut_off'
			ORDER BY a.token DESC LIMIT 1), '') AS error
		FROM runs r WHERE event_id = :newest AND problem = :problem`)
	findProblemKeys = lookup[problemLookup](`SELECT (SELECT key FROM events WHERE id = event_id) AS key FROM runs
		WHERE problem = :problem AND ` + hasProblem + ` AND event_id BETWEEN :sample_from AND :newest
		ORDER BY event_id DESC LIMIT :keys`)
	// The attempts of a run's present stay at its step begin with its last attempt number 1.
	findFirstFailures = lookup[problemLookup](`SELECT a.flow, a.step, a.error, a.started_at
		FROM runs r JOIN attempts a ON a.event_id = r.event_id AND a.flow = r.flow
		WHERE r.event_id = :oldest AND r.problem = :problem AND a.token >= (SELECT max(first.token)
			FROM attempts first WHERE first.event_id = r.event_id AND first.flow = r.flow AND first.number = 1)
		ORDER BY a.token LIMIT 3`)
)

// describeProblems fills in what is read from a problem's newest and oldest runs.
func (v View) describeProblems(problems []Problem) error {
	rows := make([]problemLookup, len(problems))
	for i, p := range problems {
		rows[i] = problemLookup{ID: p.ID, Oldest: p.oldest, From: p.newest - sampleSpan, Newest: p.newest, Keys: sampleKeys}
	}
	findProblemError.send(v.tx, rows, func(i int, row Row) error {
		return row.Scan(&problems[i].Flow, &problems[i].Step, &problems[i].Error)
	})
	findProblemKeys.send(v.tx, rows, func(i int, row Row) error {
		var key string
		err := row.Scan(&key)
		problems[i].Keys = append(problems[i].Keys, key)
		return err
	})
	findFirstFailures.send(v.tx, rows, func(i int, row Row) error {
		var q Queue
		var errorText string
		var at time.Time
		err := row.Scan(&q.Flow, &q.Step, &errorText, Time(&at))
		if p := &problems[i]; at.Before(p.Since) && problemID(q, errorText) == p.ID {
			p.Since = at
		}
		return err
	})
	return v.tx.Flush()
}

// CountDead returns how many runs are dead.
func (v View) CountDead() (n int64, err error) {
	_, err = Get(v.tx, `SELECT count(*) FROM runs WHERE `+v.tx.StateIn("state", Dead), nil, &n)
	return n, err
}

// ClassifyDead gives a problem to the dead runs that have none, and returns how many
// it found. They died in format 1, or without a result from their step.
func (s *Store) ClassifyDead(ctx context.Context) (found int, err error) {
	for after := int64(0); ; {
		rows, err := Read(ctx, s, func(v View) ([]problemRow, error) { return v.unclassified(after) })
		if err != nil || len(rows) == 0 {
			return found, err
		}
		found += len(rows)
		err = s.write(ctx, func(t *txn) error {
			classifyRuns.send(t, rows, nil)
			return nil
		})
		if err != nil {
			return found, err
		}
		after = rows[len(rows)-1].Event // Another run of that event may be left for the next call.
	}
}

func (v View) unclassified(after int64) (rows []problemRow, err error) {
	err = v.tx.Query(`SELECT event_id, flow, token, step, `+lastError+` FROM runs r
		WHERE `+v.tx.StateIn("state", Dead)+` AND problem = '' AND event_id > ? ORDER BY event_id LIMIT ?`,
		[]any{after, classifyPage}, func(row Row) error {
			var r problemRow
			var step, errorText string
			err := row.Scan(&r.Event, &r.Flow, &r.Token, &step, &errorText)
			r.Problem = problemID(Queue{Flow: r.Flow, Step: step}, errorText)
			rows = append(rows, r)
			return err
		})
	return rows, err
}
