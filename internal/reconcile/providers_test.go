package reconcile_test

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/testbed/fakeapi"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

func TestMissedWebhookIsStoredAsItWouldHaveBeen(t *testing.T) {
	eachProvider(t, func(t *testing.T, a *account) {
		r := a.started(30*time.Minute, reconcile.Config{})
		a.miss("earlier", 31*time.Minute)
		webhook := a.add("missed", a.eventType, ago(10*time.Minute))
		a.miss("recent", 0)
		a.pass(r)
		if report := a.pass(r).Report; report.Error != "" || report.Seen != 3 || report.Pending != 1 {
			t.Errorf("the report is %+v", report)
		}

		identity := a.provider.Identify(webhook)
		want := store.Event{
			Source: "s", Key: identity.Key, Type: a.eventType, Origin: store.Reconcile,
			ContentType: "application/json", Body: webhook.Body,
		}
		if names := a.provider.Profile().Headers; names != nil {
			want.Headers = map[string]string{}
			for _, name := range names {
				want.Headers[http.CanonicalHeaderKey(name)] = webhook.Header.Get(name)
			}
		}
		if p, ok := a.provider.(hookonce.StatusProvider); ok {
			want.Siblings = expectations.NewStatuses(p.Statuses()).SiblingsOf(want.Key)
		}
		if identity.Type != a.eventType || !reflect.DeepEqual(a.accepted, []store.Event{want}) {
			t.Errorf("it accepted %+v; want %+v", a.accepted, want)
		}
	})
}

func TestManyPagesAreAcceptedOldestFirst(t *testing.T) {
	eachProvider(t, func(_ *testing.T, a *account) {
		r := a.started(50*time.Minute, reconcile.Config{})
		var keys []string
		for i := range 210 {
			keys = append(keys, a.miss(fmt.Sprint("id", i), 40*time.Minute-time.Duration(i/3)*time.Second))
		}
		a.pass(r)
		a.wantAccepted(keys...)
	})
}

func TestNoProvidersFailedPassMovesTheMark(t *testing.T) {
	eachProvider(t, func(t *testing.T, a *account) {
		r := a.started(50*time.Minute, reconcile.Config{Lookback: time.Second})
		var keys []string
		for i := range 101 {
			keys = append(keys, a.miss(fmt.Sprint("id", i), 40*time.Minute))
		}
		a.Break(&fakeapi.Fault{Match: a.nextPage, Status: http.StatusInternalServerError, Message: "Oops."})
		if poll := a.pass(r); poll.Report.Failures != 1 || !poll.Mark.At.IsZero() || !strings.Contains(poll.Report.Error, "Oops") {
			t.Errorf("the pass left %+v", poll)
		}
		a.Break(nil)
		a.pass(r)
		a.wantAccepted(keys...)
	})
}

func TestFirstStartGoesByTheProvidersClock(t *testing.T) {
	eachProvider(t, func(_ *testing.T, a *account) {
		const behind = 3 * time.Hour
		a.SetSkew(-behind)
		r := a.started(30*time.Minute, reconcile.Config{})
		a.miss("earlier", behind+31*time.Minute)
		key := a.miss("missed", behind+29*time.Minute)
		a.pass(r)
		a.wantAccepted(key)
	})
}

func TestFirstStartIsPutBackWithAClockThatWasAhead(t *testing.T) {
	eachProvider(t, func(_ *testing.T, a *account) {
		a.SetSkew(day)
		r := a.started(30*time.Minute, reconcile.Config{})
		a.pass(r)
		a.pass(r)
		a.SetSkew(0)
		a.miss("earlier", 31*time.Minute)
		key := a.miss("missed", 29*time.Minute)
		a.pass(r)
		a.wantAccepted(key)
	})
}

func TestWrongKeyIsNamedAndNotShown(t *testing.T) {
	eachProvider(t, func(t *testing.T, a *account) {
		report := a.pass(a.started(0, reconcile.Config{APIKey: "wrong_s3cret"})).Report
		if !strings.Contains(report.Error, "the API key is wrong") || strings.Contains(report.Error, "s3cret") || a.Asked("") != 1 {
			t.Errorf("after %d requests the report is %+v", a.Asked(""), report)
		}
	})
}

func TestRedirectIsNotFollowed(t *testing.T) {
	eachProvider(t, func(t *testing.T, a *account) {
		other := fakeapi.NewStripe(t)
		a.Break(&fakeapi.Fault{Status: http.StatusFound, Header: http.Header{"Location": {other.URL + "/v1/events"}}})
		if report := a.pass(a.started(0, reconcile.Config{})).Report; !strings.Contains(report.Error, "redirect") || other.Asked("") > 0 {
			t.Errorf("the report is %+v", report)
		}
	})
}

func TestRateLimitIsHonoured(t *testing.T) {
	const limited = "API rate limit exceeded"
	reset := fmt.Sprint(time.Now().Add(50 * time.Minute).Unix())
	for name, test := range map[string]struct {
		open  func(*testing.T) *account
		fault fakeapi.Fault
	}{
		"by Retry-After": {stripeAccount, fakeapi.Fault{Status: 429, Header: http.Header{"Retry-After": {"3000"}}}},
		"by GitHub's reset": {githubAccount, fakeapi.Fault{
			Status: 403, Message: limited, Header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {reset}},
		}},
		"by Replicate's words": {
			func(t *testing.T) *account { a, _ := replicateAccount(t); return a },
			fakeapi.Fault{Status: 429, Message: "Request was throttled. Your rate limit resets in ~3000s."},
		},
		"by Replicate's older words": {
			func(t *testing.T) *account { a, _ := replicateAccount(t); return a },
			fakeapi.Fault{Status: 429, Message: "Request was throttled. Expected available in 3000 seconds."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := test.open(t)
			a.Break(&test.fault)
			r := a.started(0, reconcile.Config{})
			a.pass(r)
			report := a.pass(r).Report
			if a.Asked("") != 1 || r.HoldOff() < 40*time.Minute || !strings.Contains(report.Error, "asked not to be called") {
				t.Errorf("after %d requests the hold-off is %v and the report %+v", a.Asked(""), r.HoldOff(), report)
			}
		})
	}
}

func TestOneIsTakenByItsKey(t *testing.T) {
	eachProvider(t, func(t *testing.T, a *account) {
		r := a.started(0, reconcile.Config{})
		key := a.miss("missed", 20*time.Minute)
		var outcomes []reconcile.Outcome
		request := reconcile.Request{NoFlows: true, Each: func(f reconcile.Found) { outcomes = append(outcomes, f.Outcome) }}
		a.check(r.Job(t.Context(), key, false, request))
		a.check(r.Job(t.Context(), "missed", false, request))
		if !slices.Equal(outcomes, []reconcile.Outcome{reconcile.Accepted, reconcile.Duplicate}) {
			t.Errorf("the outcomes are %q", outcomes)
		}
		if err := r.Job(t.Context(), "none", false, request); !errors.Is(err, reconcile.ErrNoJob) || strings.Contains(err.Error(), "job") {
			t.Errorf("an unknown key gave %v", err)
		}
	})
}

func TestOutageLongerThanTheProviderRemembersIsReported(t *testing.T) {
	for name, test := range map[string]struct {
		open   func(*testing.T) *account
		memory time.Duration
		want   string
	}{
		"stripe": {stripeAccount, 30 * day, "Stripe keeps each event for 30d"},
		"github": {githubAccount, 3 * day, "GitHub keeps each delivery for 3d"},
	} {
		t.Run(name+", within its memory", func(t *testing.T) {
			a := test.open(t)
			if report := a.pass(a.started(test.memory-time.Hour, reconcile.Config{})).Report; report.Error != "" {
				t.Errorf("the report is %+v", report)
			}
		})
		t.Run(name, func(t *testing.T) {
			a := test.open(t)
			r := a.started(test.memory+day, reconcile.Config{})
			a.miss("forgotten", test.memory+time.Hour)
			key := a.miss("remembered", test.memory-time.Hour)
			a.pass(r)
			a.wantAccepted(key)
			// A later pass that goes well still shows it, and does not log it again.
			report := a.pass(r).Report
			from := "between " + ago(test.memory+day).UTC().Format(time.DateOnly)
			if report.Failures > 0 || strings.Count(report.Error, test.want) != 1 || !strings.Contains(report.Error, from) ||
				strings.Count(a.log.String(), test.want) != 1 {
				t.Errorf("the report is %+v, and the log:\n%s", report, &a.log)
			}
		})
	}
}

func TestPredictionWhoseOutputIsGoneIsTakenAndReported(t *testing.T) {
	a, _ := replicateAccount(t)
	r := a.started(3*time.Hour, reconcile.Config{})
	gone := a.miss("gone", 2*time.Hour)
	a.add("nothing_to_lose", "failed", ago(90*time.Minute))
	kept := a.miss("kept", 30*time.Minute)
	a.pass(r)
	a.wantAccepted(gone, "nothing_to_lose:failed", kept)
	if report := a.pass(r).Report; !strings.Contains(report.Error, "that of 1 prediction cannot be recovered") ||
		!strings.Contains(a.log.String(), "key="+gone) {
		t.Errorf("the report is %+v, and the log:\n%s", report, &a.log)
	}
}

func TestPredictionIsFollowedThoughAProgressUpdateCame(t *testing.T) {
	a, fake := replicateAccount(t)
	r := a.started(30*time.Minute, reconcile.Config{Lookback: time.Second})
	slow := fakeapi.Prediction{ID: "slow", Status: "processing", CreatedAt: ago(20 * time.Minute)}
	update := store.Event{Source: "s", Key: a.provider.Identify(fake.Put(slow)).Key, Origin: store.Webhook}
	_, err := r.InboxWith(nil).Accept(t.Context(), update)
	a.check(err)
	fake.Put(fakeapi.Prediction{ID: "by_hand", Status: "succeeded", Source: "web", CreatedAt: ago(time.Minute)})
	a.pass(r)
	a.wantAccepted()

	slow.Status = "succeeded"
	slow.CompletedAt = new(ago(time.Minute))
	fake.Put(slow) // By now it is older than the list is read.
	a.pass(r)
	a.wantAccepted("slow:succeeded")
}

func TestPredictionWithAnotherDeploymentsWebhookIsPassedOver(t *testing.T) {
	a, fake := replicateAccount(t)
	r := a.started(30*time.Minute, reconcile.Config{WebhookURL: "https://hooks.example.com/images"})
	for i, p := range []fakeapi.Prediction{
		{ID: "ours", Webhook: "https://Hooks.example.com:443/images/?order=17%"},
		{ID: "staging", Webhook: "https://staging.example.com/images"},
		{ID: "other_source", Webhook: "https://hooks.example.com/images2"},
		{ID: "below", Webhook: "https://hooks.example.com/images/17"},
		{ID: "none"},
	} {
		p.Status = "succeeded"
		p.CreatedAt = ago(time.Duration(20-i) * time.Minute)
		fake.Put(p)
	}
	a.pass(r)
	a.wantAccepted("ours:succeeded", "below:succeeded", "none:succeeded")
}

func TestRedeliveryIsTheSameEvent(t *testing.T) {
	a := githubAccount(t)
	a.options["hook"] = fakeapi.OrgHook
	r := a.started(time.Hour, reconcile.Config{})
	a.add("guid", "push", ago(20*time.Minute))
	a.add("guid", "push", ago(10*time.Minute))
	a.pass(r)
	a.wantAccepted("guid")
}

func TestStripeGivesOnlyTypesThatARunningNodeWants(t *testing.T) {
	for name, test := range map[string]struct {
		elsewhere   string
		stripeSifts bool
	}{
		"a name":    {elsewhere: "customer.created", stripeSifts: true},
		"a pattern": {elsewhere: "customer.*"},
	} {
		t.Run(name, func(t *testing.T) {
			a := stripeAccount(t)
			a.flows = flowWanting("here", "invoice.paid")
			a.flows = append(a.flows, routing.Flow{Name: "other", Source: "other", Events: []string{"*"}, Steps: []string{"work"}})
			for _, node := range []nodes.Node{
				{ID: "running", Flows: flowWanting("there", test.elsewhere)},
				{ID: "stopped", Flows: flowWanting("gone", "charge.failed"), Stopped: true},
			} {
				_, err := nodes.Announce(t.Context(), a.store, node)
				a.check(err)
			}
			for _, eventType := range []string{"invoice.paid", "charge.failed", "customer.created"} {
				a.add(eventType, eventType, ago(10*time.Minute))
			}
			a.pass(a.started(time.Hour, reconcile.Config{}))
			a.wantAccepted("invoice.paid", "customer.created")
			if (a.Asked("types") > 0) != test.stripeSifts {
				t.Errorf("%d requests named the types", a.Asked("types"))
			}
		})
	}
}

func TestStripesMarkWaitsForAFlow(t *testing.T) {
	a := stripeAccount(t)
	r := a.started(3*time.Hour, reconcile.Config{})
	key := a.miss("missed", 2*time.Hour)
	a.flows = nil
	if report := a.pass(r).Report; report.Failures != 1 || !strings.Contains(report.Error, "no running node has a flow") {
		t.Errorf("the report is %+v", report)
	}
	a.flows = flowWanting("back", a.eventType)
	a.pass(r)
	a.wantAccepted(key)
}

func TestAcceptIfEndedSaysWhetherItHad(t *testing.T) {
	w := newWorld(t)
	r := w.node(reconcile.Config{IdempotencyKeyPrefix: "other-"})
	w.submit(sumetest.Job{ID: "running"})
	w.lost("ended", day, day)
	ask := func(id, want string) {
		t.Helper()
		if answer, err := r.AcceptIfEnded(t.Context(), r.InboxWith(flows), id); !strings.Contains(answer.Sentence, want) || err != nil {
			t.Errorf("%s: got %q, %v; want %q", id, answer.Sentence, err, want)
		}
	}
	ask("running", `its status is "processing"`)
	ask("unknown", "no such job")
	ask("ended", "it has ended")
	ask("ended", "it has ended")
	w.wantKeys("ended")
	if d, _ := w.show("ended"); len(d.Runs) != 1 {
		t.Errorf("the runs are %+v", d.Runs)
	}
	w.Break(sumetest.Fault{})
	ask("running", "Sume could not be asked")
}
