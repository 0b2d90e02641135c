package runs

import (
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// A Pick says which of a queue's due runs a lease takes.
type Pick int

// The picks.
const (
	LongestDue  Pick = iota
	OneRun           // The run of the request's event.
	expiredOnly      // Runs whose leases have expired.
	picks
)

// A candidate is a due run that is locked, and not yet leased.
type candidate struct {
	Task
	state    store.State
	waitsFor routing.Wait
	triedAt  time.Time
	// lastWorker is the worker that pulled the run's last lease, if one did.
	lastWorker string
}

const candidateColumns = taskColumns + `, r.state, r.due_at, r.waits_for, r.tried_at, r.worker`

// scanCandidate reads a row of candidateColumns, which is followed by its content if withContent is set.
func scanCandidate(row store.Row, withContent bool) (*candidate, error) {
	c := new(candidate)
	var content content
	fields := append(c.fields(), &c.state, store.Time(&c.DueAt), &c.waitsFor, store.Time(&c.triedAt), &c.lastWorker)
	if withContent {
		fields = append(fields, content.fields()...)
	}
	err := row.Scan(fields...)
	c.ContextIsLate = c.waitsFor == routing.ForContext
	if withContent {
		// A task whose content is large or damaged stays unloaded. [Load] reads it, or says what is wrong.
		_ = content.fill(&c.Task)
	}
	return c, err
}

func (call *leaseCall) addCandidate(row store.Row) error {
	c, err := scanCandidate(row, !call.Unloaded)
	call.candidates = append(call.candidates, c)
	return err
}

type pickRow struct {
	store.Queue
	From  int64 `db:"from"`
	Limit int   `db:"limit"`
	Event int64 `db:"event"`
}

// A pickKind is what decides the text of the query for candidates.
type pickKind struct {
	pick        Pick
	withContent bool
}

func (kind pickKind) query() store.Statement[pickRow] {
	columns := candidateColumns
	from := `runs r`
	where := `r.flow = :flow AND r.step = :step AND r.due_at BETWEEN :from AND :clock`
	switch kind.pick {
	case expiredOnly:
		where += ` AND r.state = 'running'`
	case OneRun:
		where += ` AND r.event_id = :event`
	}
	if kind.withContent {
		columns += `, ` + contentColumns(isSmall)
		from += contentTables
	}
	return store.NewLookup[pickRow](`SELECT ` + columns + ` FROM ` + from + ` WHERE ` + where +
		` ORDER BY r.due_at LIMIT :limit FOR UPDATE OF r SKIP LOCKED`)
}

var pickQueries = func() map[pickKind]store.Statement[pickRow] {
	all := map[pickKind]store.Statement[pickRow]{}
	for pick := range picks {
		for _, withContent := range []bool{true, false} {
			kind := pickKind{pick: pick, withContent: withContent}
			all[kind] = kind.query()
		}
	}
	return all
}()

// requestCandidates asks for the candidates of each call, with one statement for all the
// calls of a kind. They are there once the transaction is flushed.
func requestCandidates(t *store.Txn, calls []*leaseCall) {
	byKind := map[pickKind][]*leaseCall{}
	rows := map[pickKind][]pickRow{}
	asked := map[store.Queue]int{}
	for _, call := range calls {
		asked[call.Queue] += call.limit // An earlier call for the same queue takes the first ones.
		row := pickRow{Queue: call.Queue, Limit: asked[call.Queue], Event: call.Event}
		if !call.From.IsZero() {
			row.From = call.From.UnixMicro()
		}
		kind := pickKind{pick: call.Pick, withContent: !call.Unloaded}
		byKind[kind] = append(byKind[kind], call)
		rows[kind] = append(rows[kind], row)
	}
	for kind, ofKind := range byKind {
		pickQueries[kind].Send(t, rows[kind], func(i int, row store.Row) error { return ofKind[i].addCandidate(row) })
	}
}

// DueAfter returns some due runs of q as tasks, without leasing them. Small ones are loaded. They are
// in the order of their due times and events, and begin after the given task, which may be zero.
func DueAfter(v store.View, q store.Queue, after *Task, dueBy time.Time) (tasks []Task, err error) {
	due := max(after.DueAt.UnixMicro(), 0)
	err = v.Query(`SELECT `+candidateColumns+`, `+contentColumns(isSmall)+` FROM runs r`+contentTables+`
		WHERE r.flow = ? AND r.step = ? AND r.due_at BETWEEN ? AND ? AND (r.due_at > ? OR r.event_id > ?)
		ORDER BY r.due_at, r.event_id LIMIT 128`,
		[]any{q.Flow, q.Step, due, dueBy.UnixMicro(), due, after.ID.Event}, func(row store.Row) error {
			c, err := scanCandidate(row, true)
			tasks = append(tasks, c.Task)
			return err
		})
	if err != nil {
		return tasks, err
	}
	each := make([]*Task, len(tasks))
	for i := range tasks {
		each[i] = &tasks[i]
	}
	return tasks, readExpectations(v, each...)
}

// FreshFrom divides a queue in two. The runs of a large retry or replay get due times
// before it, so that a node can tell them from other runs, and work on the others first.
var FreshFrom = time.Date(1971, time.January, 1, 0, 0, 0, 0, time.UTC)

// BackgroundDue returns the due time of an event's run in a large retry or replay.
// It is before [FreshFrom], and keeps such runs in the order of their events.
func BackgroundDue(event int64) time.Time { return time.UnixMicro(event) }
