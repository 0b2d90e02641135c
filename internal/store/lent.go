package store

import (
	"context"
	"slices"
	"time"
)

// A LentTask is a task that a worker holds.
type LentTask struct {
	Task
	Until  time.Time // When its lease ends.
	ReadAt time.Time // By the store's clock, as the other times are.
}

// HeldFor returns how long the worker has had the task, up to the end of its lease.
func (t *LentTask) HeldFor() time.Duration {
	return max(min(t.ReadAt.Sub(t.StartedAt), t.Until.Sub(t.StartedAt)), 0)
}

const lentColumns = `r.event_id, r.flow, r.token, r.step, r.worker, r.tried_at, r.due_at, r.cutoffs, r.nonce,
	r.attempts, r.failures, r.spent, r.grp, r.turn`

func (t *LentTask) fields() []any {
	return []any{
		&t.RunID.Event, &t.Flow, &t.Token, &t.Step, &t.Worker, Time(&t.StartedAt), Time(&t.Until), &t.CutOffs, &t.Nonce,
		&t.Attempts, &t.Failures, (*int64)(&t.Spent), &t.Group, &t.Position,
	}
}

// LentTasks returns every task that a worker holds, with none of them loaded.
func (v View) LentTasks() ([]LentTask, error) {
	return Select(v.tx, `SELECT `+lentColumns+` FROM runs r
		WHERE `+v.tx.StateIn("r.state", Running)+` AND r.worker <> ''`, nil, func(t *LentTask) []any {
		t.ReadAt = v.Now()
		return t.fields()
	})
}

// An inquiry is a call of Lent on its way through a transaction.
type inquiry struct {
	lease Lease
	task  LentTask
	held  bool
}

// Lent returns the task of a worker's lease, and reports false if the lease is lost.
// The task is loaded if it is small.
//
// On a database server it goes with the renewals. Many calls then share one round
// trip, and no lease lapses because slow reads have taken the connections.
func (s *Store) Lent(ctx context.Context, l Lease) (t LentTask, held bool, err error) {
	q := &inquiry{lease: l}
	if s.db.OneWriter() {
		err = s.read(ctx, func(v View) error { return answerInquiries(v.tx, []*inquiry{q}) })
	} else {
		err = s.submit(ctx, s.writers.renewals, &write{inquiry: q})
	}
	if err != nil {
		return LentTask{}, false, err
	}
	return q.task, q.held, nil
}

func inquireAll(t *txn, writes []*write) error {
	return answerInquiries(t, requests(writes, func(w *write) *inquiry { return w.inquiry }))
}

var findLentRuns = lookup[Lease](`SELECT ` + lentColumns + `, r.passed_over, r.reached, ` + contentColumns(inlineContent) +
	` FROM runs r` + contentTables +
	` WHERE r.event_id = :event_id AND r.flow = :flow AND r.token = :token AND r.state = 'running' AND r.worker <> ''`)

func answerInquiries(tx Tx, all []*inquiry) error {
	if len(all) == 0 {
		return nil
	}
	leases := make([]Lease, len(all))
	for i, q := range all {
		*q = inquiry{lease: q.lease, task: LentTask{ReadAt: tx.Now()}}
		leases[i] = q.lease
	}
	findLentRuns.send(tx, leases, func(i int, row Row) error {
		t := &all[i].task
		var c content
		var passedOver string
		if err := row.Scan(slices.Concat(t.fields(), []any{&passedOver, &t.Reached}, c.fields())...); err != nil {
			return err
		}
		t.PassedOver = splitSteps(passedOver)
		_ = c.fill(&t.Task) // As for a lease, [Store.Load] says what is wrong.
		all[i].held = true
		return nil
	})
	return tx.Flush()
}

// WasDone reports whether a lease has ended with this output standing as its step's.
func (s *Store) WasDone(ctx context.Context, l Lease, step string, output []byte) (bool, error) {
	return Read(ctx, s, func(v View) (bool, error) {
		var outputs Outputs
		_, err := Get(v.tx, `SELECT r.outputs FROM attempts a JOIN runs r ON r.event_id = a.event_id AND r.flow = a.flow
			WHERE a.event_id = ? AND a.flow = ? AND a.token = ? AND a.step = ? AND a.outcome = 'done'`,
			[]any{l.Event, l.Flow, l.Token, step}, JSON(&outputs))
		stored, ok := outputs[step]
		return ok && encode(Outputs{step: stored}) == encode(Outputs{step: output}), err
	})
}
