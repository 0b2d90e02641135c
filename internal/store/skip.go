package store

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// CutOffBySkip is the error of an attempt whose run was skipped while it ran.
const CutOffBySkip = "cut off: the run was skipped"

// skip ends the runs. In each of their groups, the run that is then first gets its turn.
func (c *Change) skip(t *txn, targets []*target) error {
	var rows []operatorRow
	var history []historyRow
	var leaving []turnRow
	for _, x := range targets {
		rows = append(rows, operatorRow{RunID: x.RunID, Now: t.Now()})
		history = append(history, c.historyOf(x, t.Now()))
		leaving = append(leaving, turnRow{RunID: x.RunID, Turn: x.now.Turn})
	}
	if err := cutOffRunning(t, targets); err != nil {
		return err
	}
	recordHistory(t, history)
	skipRuns.send(t, rows, nil)
	c.Changed += len(rows)

	next, err := takeOutOfGroups(t, leaving)
	if err != nil {
		return err
	}
	if next, err = c.withoutRunsToSkip(t, next); err != nil {
		return err
	}
	giveTurns(t, next)
	return nil
}

// A skippedLease is the lease of a step that was skipped while it ran. The step may go
// on until the lease ends, so no run of its group is leased before that.
type skippedLease struct {
	GroupHash string    `db:"group_hash"`
	EndsAt    time.Time `db:"ends_at"`
}

var insertSkippedLeases = insertInto[skippedLease]("skipped_leases")

// hash stands for the group in a row that may outlive the erasure of its events.
func (g groupID) hash() string {
	sum := sha256.Sum256([]byte(g.Flow + "/" + g.Group))
	return hex.EncodeToString(sum[:16])
}

// cutOffRunning records the attempts of those targets that are running, and the leases that their groups wait out.
func cutOffRunning(t *txn, targets []*target) error {
	var attempts []attemptRow
	var leases []skippedLease
	for _, x := range targets {
		if x.now.state != Running {
			continue
		}
		attempt := Attempt{
			Outcome:   AttemptCutOff,
			Step:      x.now.step,
			Number:    x.now.attempts,
			StartedAt: x.now.triedAt,
			Duration:  max(t.Now().Sub(x.now.triedAt), 0),
			Error:     CutOffBySkip,
			Worker:    x.now.worker,
		}
		attempts = append(attempts, attemptRow{Lease: Lease{RunID: x.RunID, Token: x.now.token}, Attempt: attempt})
		if x.now.Group != "" {
			group := groupID{Flow: x.Flow, Group: x.now.Group}
			leases = append(leases, skippedLease{GroupHash: group.hash(), EndsAt: x.now.dueAt})
		}
	}
	insertAttempts.send(t, attempts, nil)
	if len(leases) == 0 {
		return nil
	}
	_, err := t.Exec(`DELETE FROM skipped_leases WHERE ends_at < ?`, t.Now().UnixMicro())
	insertSkippedLeases.send(t, leases, nil)
	return err
}

// sendForSkippedLeases asks when each group's last skipped lease ends. The answer is
// ready once the transaction is flushed.
func sendForSkippedLeases(t *txn) map[string]time.Time {
	ends := map[string]time.Time{}
	t.SendQuery(`SELECT group_hash, ends_at FROM skipped_leases ORDER BY group_hash, ends_at`, func(row Row) error {
		var lease skippedLease
		err := row.Scan(&lease.GroupHash, Time(&lease.EndsAt))
		ends[lease.GroupHash] = lease.EndsAt
		return err
	})
	return ends
}

// findUnfinishedCounted finds the runs that a skip is sure to take if they stay held.
var findUnfinishedCounted = lookup[countedRow](`SELECT event_id FROM change_runs
	WHERE change_id = :change_id AND event_id = :event_id AND flow = :flow AND state IN ('waiting', 'running')`)

// withoutRunsToSkip leaves out the runs that a later page of c will skip. If such a
// run got its turn, a worker would start it first.
func (c *Change) withoutRunsToSkip(t *txn, runs []heldRun) ([]heldRun, error) {
	rows := make([]countedRow, len(runs))
	for i, run := range runs {
		rows[i].Change = c.ID
		rows[i].RunID = run.RunID
	}
	isCounted := findUnfinishedCounted.sendAndMark(t, rows)
	if err := t.Flush(); err != nil {
		return nil, err
	}
	var staying []heldRun
	for i, run := range runs {
		if !isCounted[i] {
			staying = append(staying, run)
		}
	}
	return staying, nil
}
