package store

import "time"

// A Pick says which of a queue's due runs a lease takes.
type Pick int

// The picks.
const (
	LongestDue Pick = iota
	OneRun          // The run of the request's event.
	lapsedOnly      // Runs whose leases have lapsed.
	picks
)

// A candidate is a due run, locked and not yet leased.
type candidate struct {
	Task
	state    State
	waitsFor Wait
	triedAt  time.Time
	// lastWorker is the worker that pulled the run's last lease, if one did.
	lastWorker string
}

type pickRow struct {
	Flow  string `db:"flow"`
	Step  string `db:"step"`
	From  int64  `db:"from"`
	Limit int    `db:"limit"`
	Event int64  `db:"event"`
}

const (
	candidateColumns = `r.event_id, r.token, r.state, r.due_at, r.waits_for, r.tried_at, r.cutoffs, r.nonce,
		r.attempts, r.failures, r.spent, r.grp, r.turn, r.worker, r.passed_over, r.reached`

	isDue = `r.flow = :flow AND r.step = :step AND r.due_at BETWEEN :from AND :clock`
)

func pickQuery(pick Pick, loaded bool) statement[pickRow] {
	columns := candidateColumns
	from := `runs r`
	where := isDue
	switch pick {
	case lapsedOnly:
		where += ` AND r.state = 'running'`
	case OneRun:
		where += ` AND r.event_id = :event`
	}
	if loaded {
		columns += `, ` + contentColumns(inlineContent)
		from += contentTables
	}
	return lookup[pickRow](`SELECT ` + columns + ` FROM ` + from + ` WHERE ` + where +
		` ORDER BY r.due_at LIMIT :limit FOR UPDATE OF r SKIP LOCKED`)
}

type pickKind struct {
	pick   Pick
	loaded bool
}

var pickQueries = func() map[pickKind]statement[pickRow] {
	all := map[pickKind]statement[pickRow]{}
	for pick := range picks {
		for _, loaded := range []bool{true, false} {
			all[pickKind{pick: pick, loaded: loaded}] = pickQuery(pick, loaded)
		}
	}
	return all
}()

// sendForCandidates asks for each request's candidates, with one statement for
// all the requests of a kind.
func sendForCandidates(t *txn, all []*leasing) {
	byKind := map[pickKind][]*leasing{}
	asked := map[Queue]int{}
	rows := map[pickKind][]pickRow{}
	for _, l := range all {
		asked[l.Queue] += l.limit // An earlier request for the queue takes the first ones.
		row := pickRow{Flow: l.Flow, Step: l.Step, Limit: asked[l.Queue], Event: l.Event}
		if !l.From.IsZero() {
			row.From = l.From.UnixMicro()
		}
		kind := pickKind{pick: l.Pick, loaded: !l.Unloaded}
		byKind[kind] = append(byKind[kind], l)
		rows[kind] = append(rows[kind], row)
	}
	for kind, ofKind := range byKind {
		pickQueries[kind].send(t, rows[kind], func(i int, row Row) error { return ofKind[i].addCandidate(row) })
	}
}

func (l *leasing) addCandidate(row Row) error {
	var c candidate
	c.Flow = l.Flow
	c.Step = l.Step
	var passedOver string
	fields := []any{
		&c.RunID.Event, &c.Token, &c.state, Time(&c.DueAt), &c.waitsFor, Time(&c.triedAt), &c.CutOffs, &c.Nonce,
		&c.Attempts, &c.Failures, (*int64)(&c.Spent), &c.Group, &c.Position, &c.lastWorker, &passedOver, &c.Reached,
	}
	var content content
	if !l.Unloaded {
		fields = append(fields, content.fields()...)
	}
	if err := row.Scan(fields...); err != nil {
		return err
	}
	c.PassedOver = splitSteps(passedOver)
	c.ContextIsLate = c.waitsFor == ForContext
	if !l.Unloaded {
		// A task whose content is damaged stays unloaded, and [Store.Load] says why.
		_ = content.fill(&c.Task)
	}
	l.candidates = append(l.candidates, c)
	return nil
}
