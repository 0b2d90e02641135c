package hookonce

import (
	"context"
	"errors"
	"time"

	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/polls"
)

// Reconcile says how to ask a provider's API for the jobs whose webhooks never
// came. Each is accepted as its webhook would have been, unless it ended before
// the source was first reconciled. Of the nodes on one store, one does the asking.
//
// Sume, Stripe, GitHub and Replicate can be reconciled. A job is whatever the provider
// lists: a job, an event, a delivery or a prediction. APIKey is required, and for
// GitHub an option. The defaults are the provider's; those given here are Sume's.
type Reconcile struct {
	// APIKey is sent to BaseURL and nowhere else.
	APIKey string
	// BaseURL is where the API is. Plain HTTP is for loopback only.
	BaseURL string
	// Every is the time from the end of one pass to the start of the next. The default is 5 minutes.
	Every time.Duration
	// Grace is how long after a job's end its webhook has the first chance. The default is 2 minutes.
	// A source with no secrets gets no webhooks, and so gives none.
	Grace time.Duration
	// Lookback is how long before the last complete pass a job may have been created
	// and still be found in the provider's list. The default is 24 hours.
	Lookback time.Duration
	// AllJobs takes the jobs that were submitted without a webhook too. It is for Sume and Replicate.
	AllJobs bool
	// IdempotencyKeyPrefix, if set, takes only the jobs that were submitted with an
	// idempotency key that starts with it. Set it where deployments share a Sume workspace.
	IdempotencyKeyPrefix string
	// WebhookURL, if set, is where the world reaches this source. A job whose webhook goes to
	// another host or path is then passed over. Of the providers, only Replicate says where it goes.
	WebhookURL string
	// Options holds the provider's own settings, named as in a configuration file. GitHub
	// needs "hook", the webhook's path in its API: "repos/acme/site/hooks/123".
	Options map[string]string
}

// compileReconcile returns the client that reconciles s, or nil if s is not reconciled.
func (s Source) compileReconcile(check checker) *reconcile.Client {
	if s.Reconcile == nil {
		return nil
	}
	const workedTwice = "a source that is reconciled cannot set key or type: " +
		"what came both ways would be worked twice"
	if len(s.Key) > 0 {
		check.addf("key", workedTwice)
	}
	if len(s.Type) > 0 {
		check.addf("type", workedTwice)
	}
	provider, ok := s.Provider.(reconcile.Provider)
	if !ok {
		check.addf("reconcile", "its provider cannot be reconciled")
		return nil
	}
	client, err := reconcile.NewClient(provider, reconcile.Config(*s.Reconcile))
	for _, err := range setting.Split(err) {
		name := "reconcile"
		if wrong, ok := errors.AsType[*setting.Error](err); ok {
			name += "." + wrong.Name
		}
		check.add(name, err)
	}
	if client != nil && len(s.Secrets) == 0 {
		client.ExpectNoWebhooks()
	}
	return client
}

// reconcile looks for the missed webhooks of s until ctx ends.
func (in *Inbox) reconcile(ctx context.Context, s *source) {
	inbox := reconcile.Inbox{
		Flows:  in.flows,
		Accept: in.accept,
	}
	reconcile.New(in.store, s.name, s.jobs, in.log).Run(ctx, inbox, func(r polls.Report) {
		if in.onReconcile != nil {
			in.onReconcile(reconcileReport(r))
		}
	})
}

// A ReconcileReport describes a reconciler's pass that has ended.
type ReconcileReport struct {
	Source string
	// Seen counts the jobs in the provider's list, Accepted those that became
	// events, and Pending those that a later pass will look at again.
	Seen, Accepted, Pending int
	// Cause is why the pass failed, or left some jobs unread. It holds no secret.
	Cause error
}

func reconcileReport(r polls.Report) ReconcileReport {
	report := ReconcileReport{Source: r.Source, Seen: r.Seen, Accepted: r.Accepted, Pending: r.Pending}
	if r.Error != "" {
		report.Cause = errors.New(r.Error)
	}
	return report
}
