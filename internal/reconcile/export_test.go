package reconcile

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/reconcile/rest"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// The tests run against Sume's provider, which imports this package, so they stand outside it.

const MaxFetchFailures = maxFetchFailures

func (c *Client) Profile() *Profile  { return &c.profile }
func (c *Client) Pacer() *rest.Pacer { return c.api.Pacer() }

func (r *Reconciler) Lease() polls.Lease           { return r.lease }
func (r *Reconciler) SetLeaseTerm(d time.Duration) { r.leaseTerm = d }
func (r *Reconciler) StartedAt() time.Time         { return r.startedAt }
func (r *Reconciler) SetStartedAt(t time.Time)     { r.startedAt = t }

func (r *Reconciler) InboxWith(flows routing.Flows) Inbox { return r.inboxWith(flows) }

func (r *Reconciler) Poll(ctx context.Context, flows routing.Flows) (polls.Report, error) {
	return r.poll(ctx, r.inboxWith(flows))
}

func (r *Reconciler) Lead(ctx context.Context, flows routing.Flows, observe func(polls.Report)) {
	r.lead(ctx, r.inboxWith(flows), observe)
}

func (r *Reconciler) PollInto(ctx context.Context, inbox Inbox) (polls.Report, error) {
	return r.poll(ctx, inbox)
}
