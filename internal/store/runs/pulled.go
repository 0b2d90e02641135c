package runs

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// A PulledTask is a task that a worker holds.
type PulledTask struct {
	Task
	Until  time.Time // When its lease ends.
	ReadAt time.Time // When it was read. Like the other times, this is by the store's clock.
}

// HeldFor returns how long the worker has had the task, up to the end of its lease.
func (t *PulledTask) HeldFor() time.Duration {
	return max(min(t.ReadAt.Sub(t.StartedAt), t.Until.Sub(t.StartedAt)), 0)
}

const pulledColumns = taskColumns + `, r.worker, r.tried_at, r.due_at`

func (t *PulledTask) fields() []any {
	return append(t.Task.fields(), &t.Worker, store.Time(&t.StartedAt), store.Time(&t.Until))
}

// PulledTasks returns every task that a worker holds. None of them is loaded.
func PulledTasks(v store.View) ([]PulledTask, error) {
	query := `SELECT ` + pulledColumns + ` FROM runs r
		WHERE ` + v.StateIn("r.state", store.Running) + ` AND r.worker <> ''`
	return store.Select(v, query, nil, func(t *PulledTask) []any {
		t.ReadAt = v.Now()
		return t.fields()
	})
}

// A leaseCheck is a call of [FindPulled], and its result.
type leaseCheck struct {
	lease Lease
	task  PulledTask
	held  bool
}

var checkingLeases = store.Operation[leaseCheck]{
	Kind:  store.LeaseChecks,
	Apply: func(t *store.Txn, checks []*leaseCheck) error { return checkLeases(t.View, checks) },
}

// FindPulled returns the task of a worker's lease, and reports false if the lease is lost.
// The task is loaded if it is small.
func FindPulled(ctx context.Context, s *store.Store, l Lease) (t PulledTask, held bool, err error) {
	check := &leaseCheck{lease: l}
	if store.DriverOf(s).OneWriter() {
		err = s.Read(ctx, func(v store.View) error { return checkLeases(v, []*leaseCheck{check}) })
	} else {
		// On a database server this read shares the transactions of the renewals. Many calls then
		// take one round trip, and no lease expires because slow reads hold all the connections.
		err = checkingLeases.Submit(ctx, s, check)
	}
	if err != nil {
		return PulledTask{}, false, err
	}
	return check.task, check.held, nil
}

var findPulledRuns = store.NewLookup[Lease](`SELECT ` + pulledColumns + `, ` + contentColumns(isSmall) +
	` FROM runs r` + contentTables +
	` WHERE r.event_id = :event_id AND r.flow = :flow AND r.token = :token AND r.state = 'running' AND r.worker <> ''`)

func checkLeases(v store.View, checks []*leaseCheck) error {
	leases := make([]Lease, len(checks))
	for i, check := range checks {
		*check = leaseCheck{lease: check.lease, task: PulledTask{ReadAt: v.Now()}}
		leases[i] = check.lease
	}
	var tasks []*Task
	findPulledRuns.Send(v, leases, func(i int, row store.Row) error {
		t := &checks[i].task
		var c content
		if err := row.Scan(append(t.fields(), c.fields()...)...); err != nil {
			return err
		}
		_ = c.fill(&t.Task) // If the content is large or damaged, the caller uses [Load].
		checks[i].held = true
		tasks = append(tasks, &t.Task)
		return nil
	})
	if err := v.Flush(); err != nil {
		return err
	}
	return readExpectations(v, tasks...)
}

// WasDone reports whether a lease has ended with its step done, and with this output.
func WasDone(ctx context.Context, s *store.Store, l Lease, step string, output []byte) (bool, error) {
	return store.Read(ctx, s, func(v store.View) (bool, error) {
		var outputs store.Outputs
		_, err := store.Get(v, `SELECT r.outputs FROM attempts a JOIN runs r ON r.event_id = a.event_id AND r.flow = a.flow
			WHERE a.event_id = ? AND a.flow = ? AND a.token = ? AND a.step = ? AND a.outcome = 'done'`,
			[]any{l.Event, l.Flow, l.Token, step}, store.JSON(&outputs))
		stored, ok := outputs[step]
		return ok && store.Encode(stored) == store.Encode(json.RawMessage(output)), err
	})
}
