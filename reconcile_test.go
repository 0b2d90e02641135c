package hookonce_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/reconcile/rest"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/provider/github"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

func TestSourceWithNoSecretsOnlyPolls(t *testing.T) {
	t.Parallel()
	fake, err := sumetest.NewServer(sumetest.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fake.Close() })
	reports := make(chan hookonce.ReconcileReport, 10_000)
	p := startProgram(t, hookonce.Config{
		Sources: []hookonce.Source{{
			Name: "sume", Provider: sume.Provider{},
			Reconcile: &hookonce.Reconcile{APIKey: fake.APIKey, BaseURL: fake.URL, Every: 50 * time.Millisecond, AllJobs: true},
		}},
		OnReconcile: func(r hookonce.ReconcileReport) { reports <- r },
	}, "sume")
	if first := receiveFrom(t, reports); first != (hookonce.ReconcileReport{Source: "sume"}) {
		t.Fatalf("the first report is %+v", first)
	}

	// The job's webhook cannot come here, so the job is not put off for the default grace.
	id, err := fake.Submit(sumetest.Job{WebhookURL: "http://127.0.0.1/lost"})
	if err := errors.Join(err, fake.End(id, sumetest.Ending{Lost: true, At: time.Now().Add(time.Second)})); err != nil {
		t.Fatal(err)
	}
	if e := receiveFrom(t, p.events); e.Key != id || e.Type != sume.JobCompleted || e.Origin != "reconcile" {
		t.Errorf("the event is %+v", e)
	}
	for receiveFrom(t, reports).Accepted == 0 {
		t.Log("a pass found nothing")
	}
	wantNoDeliveries(t, p, "sume")
}

func TestPollingSourceThatGainsSecretsGivesWebhooksTheirGrace(t *testing.T) {
	t.Parallel()
	fake, err := sumetest.NewServer(sumetest.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fake.Close() })
	reports := make(chan hookonce.ReconcileReport, 10_000)
	source := hookonce.Source{
		Name: "sume", Provider: sume.Provider{},
		Reconcile: &hookonce.Reconcile{APIKey: fake.APIKey, BaseURL: fake.URL, Every: 50 * time.Millisecond, AllJobs: true},
	}
	p := startProgram(t, hookonce.Config{
		Sources:     []hookonce.Source{source},
		OnReconcile: func(r hookonce.ReconcileReport) { reports <- r },
	}, "sume")
	receiveFrom(t, reports)

	source.Secrets = []string{"s3cret"}
	if err := p.Reconfigure([]hookonce.Source{source}, nil); err != nil {
		t.Fatal(err)
	}
	for len(reports) > 0 {
		<-reports
	}
	receiveFrom(t, reports) // This pass may have begun before the change.
	receiveFrom(t, reports)
	id, err := fake.Submit(sumetest.Job{WebhookURL: "http://127.0.0.1/lost"})
	if err := errors.Join(err, fake.End(id, sumetest.Ending{Lost: true, At: time.Now().Add(time.Second)})); err != nil {
		t.Fatal(err)
	}
	for range 40 { // These passes take longer than the job does to end.
		if r := receiveFrom(t, reports); r.Accepted > 0 {
			t.Fatalf("the job was taken within its grace: %+v", r)
		}
	}
}

// deliveryLog is a provider whose API is unlike Sume's: its list has no bodies,
// an entry's id is not its key, and the type is in a header too.
type deliveryLog struct {
	github.Provider
	queries chan reconcile.Query
}

func (d deliveryLog) JobsAPI(reconcile.Config) (reconcile.API, error) {
	return deliveryLogAPI{queries: d.queries}, nil
}

func (deliveryLog) ReconcileSettings() []string { return nil }

type deliveryLogAPI struct{ queries chan reconcile.Query }

func (deliveryLogAPI) Profile() reconcile.Profile {
	return reconcile.Profile{Every: time.Hour, Lookback: time.Hour, OnlyWantedTypes: true}
}
func (deliveryLogAPI) Name() string        { return "Log" }
func (deliveryLogAPI) Host() string        { return "" }
func (deliveryLogAPI) Pacer() *rest.Pacer  { return new(rest.Pacer) }
func (deliveryLogAPI) Skew() time.Duration { return 0 }

func (a deliveryLogAPI) List(_ context.Context, q reconcile.Query) iter.Seq2[[]reconcile.Job, error] {
	a.queries <- q
	entry := reconcile.Job{ID: "17", Key: "guid", Type: "push", EndedAt: time.Now(), HasWebhook: true, Partial: true}
	return func(yield func([]reconcile.Job, error) bool) { yield([]reconcile.Job{entry}, nil) }
}

func (deliveryLogAPI) Job(_ context.Context, id string) (reconcile.Job, error) {
	return reconcile.Job{
		ID: id, Key: "guid", Type: "push", EndedAt: time.Now(), HasWebhook: true,
		Headers: map[string]string{"X-Github-Event": "push"},
		Body:    func() []byte { return []byte(`{"id":` + id + `}`) },
	}, nil
}

func TestAnyProviderWithAnAPICanBeReconciled(t *testing.T) {
	t.Parallel()
	provider := deliveryLog{queries: make(chan reconcile.Query, 1)}
	source := hookonce.Source{Name: "repo", Provider: provider, Reconcile: &hookonce.Reconcile{}}
	p := startProgram(t, hookonce.Config{Sources: []hookonce.Source{source}}, "repo")
	if q := receiveFrom(t, provider.queries); !slices.Equal(q.Types, []string{"*"}) || time.Since(q.CreatedSince) < time.Hour {
		t.Errorf("the query is %+v", q)
	}
	if e := receiveFrom(t, p.events); e.Key != "guid" || e.Headers["X-Github-Event"] != "push" || string(e.Body) != `{"id":17}` {
		t.Errorf("the event is %+v", e)
	}
}

func TestEachMistakeSaysWhereItIs(t *testing.T) {
	nothing := hookonce.ActionFunc(func(context.Context, *hookonce.Attempt) (any, error) { return nil, nil })
	err := hookonce.Config{
		Sources: []hookonce.Source{
			{Name: "a", Provider: sume.Provider{}, Key: []string{"hash"}, Reconcile: &hookonce.Reconcile{Every: -1}},
			{Name: "b", Provider: timeless{}, Secrets: []string{"s"}, MaxBody: -1},
			{Name: "c", Provider: struct{ hookonce.Provider }{sume.Provider{}}, Reconcile: &hookonce.Reconcile{}},
		},
		Flows: []hookonce.Flow{{
			Name: "f", Source: "d", Events: []string{"*"},
			Steps: []hookonce.Step{{Name: "s", Action: nothing}, {Name: "s", Action: nothing, Rate: -1}},
		}},
	}.Check()
	var got []string
	for _, err := range setting.Split(err) {
		e, ok := errors.AsType[*hookonce.ConfigError](err)
		if !ok {
			t.Fatalf("%v has no place", err)
		}
		got = append(got, fmt.Sprintf("%s/%s/%s/%d %s", e.Source, e.Flow, e.Step, e.StepNumber, e.Setting))
	}
	want := []string{
		"a///0 key", "a///0 reconcile.api_key", "a///0 reconcile.every", "b///0 max_body", "c///0 reconcile",
		"/f//0 source", "/f/s/2 steps", "/f/s/2 rate",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
