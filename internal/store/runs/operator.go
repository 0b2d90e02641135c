package runs

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// This file and skip.go have what an operator can do to runs. Package changes decides which runs.

// A Locked is a run as [Lock] has found it.
type Locked struct {
	Lease
	Turn
	// Exists is false if the flow has never run for the event. IsBusy says that another session has the run locked.
	Exists, IsBusy bool

	Step     string
	State    store.State
	WaitsFor routing.Wait

	dueAt, triedAt time.Time
	attempts       int
	worker         string
}

var (
	findGroups = store.NewLookup[ID](`SELECT grp FROM runs WHERE ` + isRun)
	lockRuns   = store.NewLookup[ID](`SELECT token, step, state, waits_for, due_at, grp, turn, attempts, tried_at, worker
		FROM runs WHERE ` + isRun + ` FOR UPDATE SKIP LOCKED`)
)

// Lock locks runs, and returns them in the same order. It first locks their groups, and
// the groups in joining, which are those that a replay may add them to.
func Lock(t *store.Txn, ids []ID, joining []GroupID) ([]*Locked, error) {
	all := make([]*Locked, len(ids))
	for i, id := range ids {
		all[i] = &Locked{Lease: Lease{ID: id}}
	}
	groups := slices.Clone(joining)
	findGroups.Send(t, ids, func(i int, row store.Row) error {
		group := GroupID{Flow: ids[i].Flow}
		err := row.Scan(&group.Group)
		groups = append(groups, group)
		return err
	})
	if err := t.Flush(); err != nil {
		return nil, err
	}
	lockGroups(t, slices.DeleteFunc(groups, func(g GroupID) bool { return g.Group == "" }))

	// Only with the groups locked is it certain that no other replay has just started one of the runs.
	findGroups.Send(t, ids, func(i int, row store.Row) error {
		all[i].Exists = true
		all[i].IsBusy = true
		return row.Scan(&all[i].Group)
	})
	lockRuns.Send(t, ids, func(i int, row store.Row) error {
		r := all[i]
		r.IsBusy = false
		return row.Scan(&r.Token, &r.Step, &r.State, &r.WaitsFor, store.Time(&r.dueAt), &r.Group, &r.Position,
			&r.attempts, store.Time(&r.triedAt), &r.worker)
	})
	return all, t.Flush()
}

// Retry makes waiting or dead runs due at the times that dueAt gives, with a new retry window.
func Retry(t *store.Txn, all []*Locked, dueAt func(ID) time.Time) {
	rows := make([]operatorRow, len(all))
	for i, r := range all {
		rows[i] = operatorRow{ID: r.ID, Now: t.Now(), DueAt: dueAt(r.ID)}
	}
	retryRuns.Send(t, rows, nil)
}

// A Replayed is a run that is to start from its first step.
type Replayed struct {
	*Locked
	// NewGroup is the group that its event has by the flow's present settings.
	NewGroup string
}

// Replay starts runs of f from the first step, with new idempotency keys. They are due
// at the times that dueAt gives, unless that step has a delay.
func Replay(t *store.Txn, f routing.Flow, all []Replayed, dueAt func(ID) time.Time) error {
	cluster, err := nodes.Cluster(t)
	if err != nil {
		return err
	}
	first := cluster.First(f)
	rows := make([]startRow, len(all))
	for i, r := range all {
		rows[i] = startRow{ID: r.ID, arrival: arriveAt(first, t.Now()), Turn: r.turnIn(f), Nonce: rand.Text()}
		if first.Delay == 0 {
			rows[i].DueAt = dueAt(r.ID)
		}
	}
	if err := enqueue(t, rows); err != nil {
		return err
	}

	var started, restarted []startRow
	for i, row := range rows {
		if all[i].Exists {
			restarted = append(restarted, row)
		} else {
			started = append(started, row)
		}
	}
	startRuns.Send(t, started, nil)
	restartRuns.Send(t, restarted, nil)
	return nil
}

// turnIn returns the run's place in its group. A dead run stays at the head of the
// group that it holds up. Any other run joins the end of its group.
func (r Replayed) turnIn(f routing.Flow) Turn {
	switch {
	case r.State == store.Dead && r.Group != "":
		return r.Turn
	case len(f.Serial) == 0:
		return Turn{}
	default:
		// NewGroup is empty if the group came from a header that was not stored.
		return Turn{Group: cmp.Or(r.NewGroup, r.Group)}
	}
}
