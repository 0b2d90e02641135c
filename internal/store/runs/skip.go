package runs

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// Skip ends runs without their remaining steps. In each of their groups the next run then gets
// its turn, unless toBeSkipped reports that the caller will skip it in a later commit.
func Skip(t *store.Txn, all []*Locked, toBeSkipped func([]ID) ([]bool, error)) error {
	if err := cutOffRunning(t, all); err != nil {
		return err
	}
	rows := make([]operatorRow, len(all))
	leaving := make([]turnRow, len(all))
	for i, r := range all {
		rows[i] = operatorRow{ID: r.ID, Now: t.Now()}
		leaving[i] = turnRow{ID: r.ID, Turn: r.Turn}
	}
	skipRuns.Send(t, rows, nil)

	next, err := takeOutOfGroups(t, leaving)
	if err != nil {
		return err
	}
	ids := make([]ID, len(next))
	for i, run := range next {
		ids[i] = run.ID
	}
	skipped, err := toBeSkipped(ids)
	if err != nil {
		return err
	}
	var staying []heldRun
	for i, run := range next {
		if !skipped[i] {
			staying = append(staying, run)
		}
	}
	giveTurns(t, staying)
	return nil
}

// A skippedLease is the lease of a step that was skipped while it ran. The step may go
// on until the lease ends, so no run of its group is leased before that.
type skippedLease struct {
	GroupHash string    `db:"group_hash"`
	EndsAt    time.Time `db:"ends_at"`
}

var insertSkippedLeases = store.InsertInto[skippedLease]("skipped_leases")

// hash stands for the group in a row that may outlive the erasure of its events.
func (g GroupID) hash() string {
	sum := sha256.Sum256([]byte(g.Flow + "/" + g.Group))
	return hex.EncodeToString(sum[:16])
}

// cutOffRunning records the attempts of those runs that are running, and the leases that their groups must wait out.
func cutOffRunning(t *store.Txn, all []*Locked) error {
	var attempts []attemptRow
	var leases []skippedLease
	for _, r := range all {
		if r.State != store.Running {
			continue
		}
		attempts = append(attempts, attemptRow{Lease: r.Lease, Attempt: Attempt{
			Outcome:   AttemptCutOff,
			Step:      r.Step,
			Number:    r.attempts,
			StartedAt: r.triedAt,
			Duration:  max(t.Now().Sub(r.triedAt), 0),
			Error:     CutOffBySkip,
			Worker:    r.worker,
		}})
		if r.Group != "" {
			group := GroupID{Flow: r.Flow, Group: r.Group}
			leases = append(leases, skippedLease{GroupHash: group.hash(), EndsAt: r.dueAt})
		}
	}
	insertAttempts.Send(t, attempts, nil)
	if len(leases) == 0 {
		return nil
	}
	_, err := t.Exec(`DELETE FROM skipped_leases WHERE ends_at < ?`, t.Now().UnixMicro())
	insertSkippedLeases.Send(t, leases, nil)
	return err
}

// requestSkippedLeases asks when each group's last skipped lease ends. The answer is
// ready once the transaction is flushed.
func requestSkippedLeases(t *store.Txn) map[string]time.Time {
	ends := map[string]time.Time{}
	t.SendQuery(`SELECT group_hash, ends_at FROM skipped_leases ORDER BY group_hash, ends_at`, func(row store.Row) error {
		var lease skippedLease
		err := row.Scan(&lease.GroupHash, store.Time(&lease.EndsAt))
		ends[lease.GroupHash] = lease.EndsAt
		return err
	})
	return ends
}
