package runs

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// Unrenewed holds the leases that [Renew] could not extend.
type Unrenewed struct {
	Lost   []Lease // Their runs have passed to someone else, or have ended.
	Locked []Lease // Another session has their runs locked. They end when they would have.
}

// A renewCall is a call of [Renew], and its result.
type renewCall struct {
	leases    []Lease
	term      time.Duration
	unrenewed Unrenewed
}

var renewing = store.Operation[renewCall]{Kind: store.Renewals, Apply: renewAll}

// Renew makes leases last for term from now.
func Renew(ctx context.Context, s *store.Store, leases []Lease, term time.Duration) (Unrenewed, error) {
	call := &renewCall{leases: leases, term: term}
	if err := renewing.Submit(ctx, s, call); err != nil {
		return Unrenewed{}, err
	}
	return call.unrenewed, nil
}

func renewAll(t *store.Txn, calls []*renewCall) error {
	for _, call := range calls {
		if err := call.apply(t); err != nil {
			return err
		}
	}
	return nil
}

var findLeasedRuns = store.NewLookup[Lease](`SELECT token FROM runs WHERE ` + isRun + ` AND ` + hasThisLease)

func (call *renewCall) apply(t *store.Txn) error {
	rows := make([]renewRow, len(call.leases))
	for i, l := range call.leases {
		rows[i] = renewRow{Lease: l, Until: t.Now().Add(call.term)}
	}
	renewed, err := renewRuns.Match(t, rows)
	if err != nil {
		return err
	}
	var missed []Lease
	for i, l := range call.leases {
		if !renewed[i] {
			missed = append(missed, l)
		}
	}

	stillHeld, err := findLeasedRuns.Match(t, missed)
	if err != nil {
		return err
	}
	call.unrenewed = Unrenewed{}
	for i, l := range missed {
		if stillHeld[i] {
			call.unrenewed.Locked = append(call.unrenewed.Locked, l)
		} else {
			call.unrenewed.Lost = append(call.unrenewed.Lost, l)
		}
	}
	return nil
}
