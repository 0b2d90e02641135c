package store

import "time"

// Totals counts all that a store holds.
type Totals struct {
	Events, Duplicates, Conflicts int64
	Runs, SkippedRuns             int64
}

// Totals counts everything, which takes a pass over all keys.
func (v View) Totals() (Totals, error) {
	var t Totals
	var repeats, conflictingRepeats int64
	_, err := Get(v.tx, `SELECT
			(SELECT count(*) FROM events),
			(SELECT coalesce(sum(deliveries - CASE WHEN origin = 'webhook' THEN 1 ELSE 0 END), 0) FROM events),
			(SELECT count(*) FROM conflicts WHERE deliveries > 0),
			(SELECT coalesce(sum(deliveries), 0) FROM conflicts),
			(SELECT count(*) FROM runs),
			(SELECT count(*) FROM runs WHERE `+v.tx.StateIn("state", Skipped)+`)`,
		nil, &t.Events, &repeats, &t.Conflicts, &conflictingRepeats, &t.Runs, &t.SkippedRuns)
	t.Duplicates = repeats - conflictingRepeats
	return t, err
}

// A StepCount counts the runs at one step that are not done or skipped.
type StepCount struct {
	// Waiting includes those that are delayed or held.
	Waiting int64 `json:"waiting"`
	Running int64 `json:"running"`
	Dead    int64 `json:"dead"`
	// Delayed counts the waiting runs that are not due yet, on purpose.
	Delayed int64 `json:"delayed"`
	// Held counts the waiting runs that an earlier run of their group is ahead of.
	Held int64 `json:"held"`
	// WaitingSince is when the unfinished run that has been here longest came to
	// this step. Delayed and held runs do not count.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
}

// Backlog returns how many runs are being worked on, or would be if there were room.
func (c StepCount) Backlog() int64 { return c.Waiting + c.Running - c.Delayed - c.Held }

var countQueues = lookup[pickRow](`SELECT count(*), count(CASE WHEN since > :clock THEN 1 END),
		min(CASE WHEN since <= :clock THEN since END)
	FROM runs WHERE flow = :flow AND step = :step AND due_at IS NOT NULL`)

// StepCounts counts the runs at each step that has any. Its cost does not grow with finished work.
func (v View) StepCounts() (map[Queue]*StepCount, error) {
	counts := map[Queue]*StepCount{}
	at := func(q Queue) *StepCount {
		if counts[q] == nil {
			counts[q] = new(StepCount)
		}
		return counts[q]
	}

	queues, err := v.tx.Queues()
	if err != nil {
		return nil, err
	}
	var rows []pickRow
	for q := range queues {
		rows = append(rows, pickRow{Flow: q.Flow, Step: q.Step})
	}
	countQueues.send(v.tx, rows, func(i int, row Row) error {
		c := at(Queue{Flow: rows[i].Flow, Step: rows[i].Step})
		return row.Scan(&c.Waiting, &c.Delayed, Time(&c.WaitingSince))
	})

	err = v.countByStep(Running, func(q Queue, running int64) {
		at(q).Running = running
		at(q).Waiting -= running // A queue holds its running runs too.
	})
	if err != nil {
		return nil, err
	}
	if err := v.countByStep(Dead, func(q Queue, dead int64) { at(q).Dead = dead }); err != nil {
		return nil, err
	}

	// With a join, PostgreSQL may choose to read every run that there has ever been.
	return counts, v.tx.Query(`SELECT t.flow, coalesce((SELECT r.step FROM runs r
			WHERE r.event_id = t.event_id AND r.flow = t.flow AND r.waits_for = 'turn'), ''), count(*)
		FROM turns t GROUP BY 1, 2`, nil, func(row Row) error {
		var q Queue
		var held int64
		if err := row.Scan(&q.Flow, &q.Step, &held); err != nil || q.Step == "" {
			return err
		}
		c := at(q)
		c.Held = held
		c.Waiting += held
		return nil
	})
}

// countByStep calls each for every step that has runs in a state.
func (v View) countByStep(state State, each func(q Queue, runs int64)) error {
	query := `SELECT flow, step, count(*) FROM runs WHERE ` + v.tx.StateIn("state", state) + ` GROUP BY step, flow`
	return v.tx.Query(query, nil, func(row Row) error {
		var q Queue
		var runs int64
		err := row.Scan(&q.Flow, &q.Step, &runs)
		each(q, runs)
		return err
	})
}

// A StuckGroup is a group whose first run is dead, with runs held behind it.
type StuckGroup struct {
	Flow  string `json:"flow"`
	Group string `json:"group"`
	// Source and Key name the event of the dead run.
	Source string `json:"source"`
	Key    string `json:"key"`
	Held   int64  `json:"held"`
}

// MaxStuckGroups is the most that [View.StuckGroups] returns.
const MaxStuckGroups = 100

// StuckGroups returns the groups that a dead run holds, the oldest first.
func (v View) StuckGroups() ([]StuckGroup, error) {
	return Select(v.tx, `WITH heads AS MATERIALIZED (
			SELECT flow, grp, held,
				(SELECT event_id FROM turns t WHERE t.flow = g.flow AND t.grp = g.grp AND t.turn = g.turn) AS event_id
			FROM (SELECT flow, grp, min(turn) AS turn, count(*) - 1 AS held FROM turns GROUP BY flow, grp) AS g
			WHERE held > 0
		)
		SELECT h.flow, h.grp, e.source, e.key, h.held FROM heads h CROSS JOIN events e
		WHERE (SELECT state FROM runs r WHERE r.event_id = h.event_id AND r.flow = h.flow) = 'dead' AND e.id = h.event_id
		ORDER BY h.event_id LIMIT ?`, []any{MaxStuckGroups},
		func(g *StuckGroup) []any { return []any{&g.Flow, &g.Group, SourceInto(&g.Source), &g.Key, &g.Held} })
}

// A Sample counts some events, and names a few of the newest.
type Sample struct {
	Count int64
	Keys  []string
}

// Died returns the runs that have died since a time, but for those of one source.
// The runs of an overdue job count even there.
func (v View) Died(since time.Time, exceptSource string) (Sample, error) {
	return v.sample("runs", v.tx.StateIn("x.state", Dead), "x.since", since, exceptSource)
}

// Conflicted returns the conflicts that have come since a time, but for those of one source.
func (v View) Conflicted(since time.Time, exceptSource string) (Sample, error) {
	return v.sample("conflicts", "x.deliveries > 0", "x.received_at", since, exceptSource)
}

func (v View) sample(table, condition, timeColumn string, since time.Time, exceptSource string) (Sample, error) {
	from := `FROM ` + table + ` x JOIN events e ON e.id = x.event_id WHERE ` + condition +
		` AND ` + timeColumn + ` > ? AND ` + timeColumn + ` <= ? AND (e.source <> ? OR e.type = ?)`
	args := []any{since.UnixMicro(), v.Now().Add(clockSlack).UnixMicro(), exceptSource, OverdueType}
	var s Sample
	_, err := Get(v.tx, `SELECT count(*) `+from, args, &s.Count)
	if err != nil || s.Count == 0 {
		return s, err
	}
	s.Keys, err = SelectColumn[string](v.tx, `SELECT e.key `+from+` ORDER BY x.event_id DESC LIMIT 10`, args...)
	return s, err
}

// ReceivedAt returns when each of the keys that a source has was first received.
func (v View) ReceivedAt(source string, keys ...string) (map[string]time.Time, error) {
	ids, err := findIn(v.tx, source, keys...)
	if err != nil {
		return nil, err
	}
	times := map[string]time.Time{}
	for key, id := range ids {
		var at time.Time
		if _, err := Get(v.tx, `SELECT received_at FROM events WHERE id = ?`, []any{id}, Time(&at)); err != nil {
			return nil, err
		}
		times[key] = at
	}
	return times, nil
}
