package views

import (
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// CountIn returns how many runs are in a state other than done.
func CountIn(v store.View, state store.State) (n int64, err error) {
	_, err = store.Get(v, `SELECT count(*) FROM runs WHERE `+v.StateIn("state", state), nil, &n)
	return n, err
}

// A StepCount counts the runs at one step that are not done or skipped.
type StepCount struct {
	// Waiting includes those that are delayed or held.
	Waiting int64
	Running int64
	Dead    int64
	// Delayed counts the waiting runs that are not due yet, on purpose.
	Delayed int64
	// Held counts the waiting runs that an earlier run of their group is ahead of.
	Held int64
	// WaitingSince is when the unfinished run that has been here longest came to
	// this step. Delayed and held runs do not count.
	WaitingSince time.Time
}

// Backlog returns how many runs are being worked on, or would be if there were room.
func (c StepCount) Backlog() int64 { return c.Waiting + c.Running - c.Delayed - c.Held }

var countQueues = store.NewLookup[store.Queue](`SELECT count(*), count(CASE WHEN since > :clock THEN 1 END),
		min(CASE WHEN since <= :clock THEN since END)
	FROM runs WHERE flow = :flow AND step = :step AND due_at IS NOT NULL`)

// StepCounts counts the runs at each step that has any. Its cost does not grow with finished work.
func StepCounts(v store.View) (map[store.Queue]*StepCount, error) {
	counts := map[store.Queue]*StepCount{}
	at := func(q store.Queue) *StepCount {
		if counts[q] == nil {
			counts[q] = new(StepCount)
		}
		return counts[q]
	}

	queues, err := v.Queues()
	if err != nil {
		return nil, err
	}
	rows := slices.Collect(maps.Keys(queues))
	countQueues.Send(v, rows, func(i int, row store.Row) error {
		c := at(rows[i])
		return row.Scan(&c.Waiting, &c.Delayed, store.Time(&c.WaitingSince))
	})

	err = countByStep(v, store.Running, func(q store.Queue, running int64) {
		at(q).Running = running
		at(q).Waiting -= running // A queue holds its running runs too.
	})
	if err != nil {
		return nil, err
	}
	if err := countByStep(v, store.Dead, func(q store.Queue, dead int64) { at(q).Dead = dead }); err != nil {
		return nil, err
	}

	// With a join, PostgreSQL may choose to read every run that there has ever been.
	return counts, v.Query(`SELECT t.flow, coalesce((SELECT r.step FROM runs r
			WHERE r.event_id = t.event_id AND r.flow = t.flow AND r.waits_for = 'turn'), ''), count(*)
		FROM turns t GROUP BY 1, 2`, nil, func(row store.Row) error {
		var q store.Queue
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
func countByStep(v store.View, state store.State, each func(q store.Queue, runs int64)) error {
	query := `SELECT flow, step, count(*) FROM runs WHERE ` + v.StateIn("state", state) + ` GROUP BY step, flow`
	return v.Query(query, nil, func(row store.Row) error {
		var q store.Queue
		var runs int64
		err := row.Scan(&q.Flow, &q.Step, &runs)
		each(q, runs)
		return err
	})
}

// A StuckGroup is a group whose first run is dead, with runs held behind it.
type StuckGroup struct {
	Flow  string
	Group string
	// Source and Key name the event of the dead run.
	Source string
	Key    string
	Held   int64
}

// MaxStuckGroups is the most that [StuckGroups] returns.
const MaxStuckGroups = 100

// StuckGroups returns the groups that a dead run holds, the oldest first.
func StuckGroups(v store.View) ([]StuckGroup, error) {
	return store.Select(v, `WITH heads AS MATERIALIZED (
			SELECT flow, grp, held,
				(SELECT event_id FROM turns t WHERE t.flow = g.flow AND t.grp = g.grp AND t.turn = g.turn) AS event_id
			FROM (SELECT flow, grp, min(turn) AS turn, count(*) - 1 AS held FROM turns GROUP BY flow, grp) AS g
			WHERE held > 0
		)
		SELECT h.flow, h.grp, e.source, e.key, h.held FROM heads h CROSS JOIN events e
		WHERE (SELECT state FROM runs r WHERE r.event_id = h.event_id AND r.flow = h.flow) = 'dead' AND e.id = h.event_id
		ORDER BY h.event_id LIMIT ?`, []any{MaxStuckGroups},
		func(g *StuckGroup) []any {
			return []any{&g.Flow, &g.Group, store.SourceInto(&g.Source), &g.Key, &g.Held}
		})
}

// A Sample counts some events, and names a few of the newest.
type Sample struct {
	Count int64
	Keys  []string
}

// Died returns the runs that have died since a time, except those of one source.
// The runs of an overdue job count even in that source.
func Died(v store.View, since time.Time, exceptSource string) (Sample, error) {
	return sample(v, "runs", v.StateIn("x.state", store.Dead), "x.since", since, exceptSource)
}

// Conflicted returns the conflicts that have come since a time, except those of one source.
func Conflicted(v store.View, since time.Time, exceptSource string) (Sample, error) {
	return sample(v, "conflicts", "x.deliveries > 0", "x.received_at", since, exceptSource)
}

func sample(v store.View, table, condition, timeColumn string, since time.Time, exceptSource string) (Sample, error) {
	from := `FROM ` + table + ` x JOIN events e ON e.id = x.event_id WHERE ` + condition +
		` AND ` + timeColumn + ` > ? AND ` + timeColumn + ` <= ? AND (e.source <> ? OR e.type = ?)`
	args := []any{since.UnixMicro(), v.Now().Add(store.ClockSlack).UnixMicro(), exceptSource, expectations.OverdueType}
	var s Sample
	_, err := store.Get(v, `SELECT count(*) `+from, args, &s.Count)
	if err != nil || s.Count == 0 {
		return s, err
	}
	s.Keys, err = store.SelectColumn[string](v, `SELECT e.key `+from+` ORDER BY x.event_id DESC LIMIT 10`, args...)
	return s, err
}
