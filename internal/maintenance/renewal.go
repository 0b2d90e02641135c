package maintenance

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/timing"
)

// renewalJob renews all the leases that the node holds, and cancels the tasks whose leases are lost.
func (n *NodeJobs) renewalJob() *Job {
	return newJob(func(ctx context.Context) time.Duration {
		if leases := n.node.Leases.All(); len(leases) > 0 {
			n.node.Health.Observe(ctx, n.renew(ctx, leases))
		}
		return timing.RenewEvery
	})
}

// renew renews leases. If the row of one is damaged, it halves the list until that one fails alone.
func (n *NodeJobs) renew(ctx context.Context, leases []runs.Lease) error {
	// The new term counts from before the request, so that it ends here before it does in the store.
	askedAt := time.Now()
	missed, err := runs.Renew(ctx, n.node.Store, leases, timing.LeaseTerm)
	if errors.Is(err, store.ErrBadData) && len(leases) > 1 {
		half := len(leases) / 2
		return errors.Join(n.renew(ctx, leases[:half]), n.renew(ctx, leases[half:]))
	}
	if err != nil {
		return err
	}
	renewed := slices.DeleteFunc(slices.Clone(leases), func(l runs.Lease) bool {
		return slices.Contains(missed.Locked, l)
	})
	n.node.Leases.SetExpiry(renewed, askedAt.Add(timing.LeaseTerm))
	n.node.Leases.SetExpiry(missed.Lost, askedAt)
	return nil
}
