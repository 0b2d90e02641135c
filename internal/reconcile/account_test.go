package reconcile_test

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/testbed/fakeapi"
	"github.com/hookonce/hookonce/provider/github"
	"github.com/hookonce/hookonce/provider/replicate"
	"github.com/hookonce/hookonce/provider/stripe"
	"github.com/hookonce/hookonce/store/sqlite"
)

// An account is a fake of one provider, and a store with the source "s" that is reconciled from it.
type account struct {
	*fakeapi.Server
	t        *testing.T
	provider interface {
		hookonce.Provider
		reconcile.Provider
	}
	options   map[string]string
	add       func(id, eventType string, at time.Time) hookonce.Delivery
	eventType string // One that the provider has.
	nextPage  string // What a request for a later page contains.

	store    *store.Store
	flows    routing.Flows
	log      strings.Builder
	accepted []store.Event // In order.
}

func newAccount(t *testing.T) *account {
	t.Parallel()
	a := &account{t: t, flows: flowWanting("all", "*")}
	h, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	a.check(err)
	t.Cleanup(func() { a.check(h.Close()) })
	a.store = store.Unwrap(h)
	return a
}

func flowWanting(name string, types ...string) routing.Flows {
	return routing.Flows{{Name: name, Source: "s", Events: types, Steps: []string{"work"}}}
}

func stripeAccount(t *testing.T) *account {
	a := newAccount(t)
	fake := fakeapi.NewStripe(t)
	a.Server = fake.Server
	a.provider = stripe.Provider{}
	a.add = fake.Add
	a.eventType = "invoice.paid"
	a.nextPage = "ending_before"
	return a
}

func githubAccount(t *testing.T) *account {
	a := newAccount(t)
	fake := fakeapi.NewGitHub(t)
	a.Server = fake.Server
	a.provider = github.Provider{}
	a.options = map[string]string{"hook": fakeapi.RepoHook}
	a.add = fake.Add
	a.eventType = "issues.opened"
	a.nextPage = "cursor"
	return a
}

func replicateAccount(t *testing.T) (*account, *fakeapi.Replicate) {
	a := newAccount(t)
	fake := fakeapi.NewReplicate(t)
	a.Server = fake.Server
	a.provider = replicate.Provider{}
	a.add = fake.Add
	a.eventType = "succeeded"
	a.nextPage = "cursor"
	return a, fake
}

func eachProvider(t *testing.T, test func(*testing.T, *account)) {
	t.Parallel()
	t.Run("stripe", func(t *testing.T) { test(t, stripeAccount(t)) })
	t.Run("github", func(t *testing.T) { test(t, githubAccount(t)) })
	t.Run("replicate", func(t *testing.T) {
		a, _ := replicateAccount(t)
		test(t, a)
	})
}

func (a *account) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// started returns a reconciler that is in a hurry, has the lease, and first started a while ago.
func (a *account) started(since time.Duration, c reconcile.Config) *reconcile.Reconciler {
	c.BaseURL = a.URL
	c.APIKey = cmp.Or(c.APIKey, a.Key)
	c.Options = a.options
	client, err := reconcile.NewClient(a.provider, c)
	a.check(err)
	client.Pacer().Pace = rate.NewLimiter(rate.Inf, 0)
	client.Pacer().FirstRetry = time.Microsecond
	r := reconcile.New(a.store, "s", client, slog.New(slog.NewTextHandler(&a.log, nil)))
	_, err = polls.Hold(a.t.Context(), a.store, r.Lease(), time.Hour, ago(since))
	a.check(err)
	return r
}

func (a *account) inbox(r *reconcile.Reconciler) reconcile.Inbox {
	inbox := r.InboxWith(a.flows)
	accept := inbox.Accept
	inbox.Accept = func(ctx context.Context, events ...store.Event) ([]store.Outcome, error) {
		a.accepted = append(a.accepted, events...)
		return accept(ctx, events...)
	}
	return inbox
}

// pass makes one pass, and returns what it left in the store.
func (a *account) pass(r *reconcile.Reconciler) polls.Poll {
	a.t.Helper()
	_, err := r.PollInto(a.t.Context(), a.inbox(r))
	a.check(err)
	poll, err := polls.Load(a.t.Context(), a.store, "s")
	a.check(err)
	return poll
}

// miss adds something whose webhook never came, and returns the key that the webhook has.
func (a *account) miss(id string, age time.Duration) string {
	return a.provider.Identify(a.add(id, a.eventType, ago(age))).Key
}

func (a *account) wantAccepted(keys ...string) {
	a.t.Helper()
	var got []string
	for _, e := range a.accepted {
		got = append(got, e.Key)
	}
	if !slices.Equal(got, keys) {
		a.t.Errorf("it accepted %q; want %q\n%s", got, keys, &a.log)
	}
}
