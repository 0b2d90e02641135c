package format

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/logins"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// century keeps what waits in a fixture waiting, whenever the test is run.
const century = 100 * 365 * 24 * time.Hour

// orders takes the events of the source "studio", one at a time for each customer.
var orders = routing.Flow{
	Name:   "orders",
	Source: "studio",
	Events: []string{"*"},
	Serial: must(event.ParseSelectors([]string{"body:customer"})),
	Steps:  []string{"upscale", "watermark", "remind"},
	Delays: map[string]time.Duration{"remind": century},
}

var upscale = store.Queue{Flow: "orders", Step: "upscale"}

func ordered(key, customer string) intake.NewEvent {
	return intake.WithFlows(routing.Flows{orders}, store.Event{
		Source:      "studio",
		Key:         key,
		Type:        "order.placed",
		Origin:      store.App,
		Labels:      map[string]string{"customer": customer},
		ContentType: "application/json",
		Body:        []byte(`{"customer":"` + customer + `"}`),
	})
}

// populateFormat2 adds every kind of row that came with format 2.
func populateFormat2(t *testing.T, s *store.Store) {
	ctx, o := asAdmin(t), ops.New(s)
	expect := func(id string, within time.Duration) expectations.Job {
		n := expectations.New{Within: within, Labels: map[string]string{"expected": id}}
		n.Job = expectations.Job{Source: "studio", ID: id}
		n.Context = json.RawMessage(`{"email":"größe@example.com"}`)
		_, _, err := intake.Expect(ctx, s, n)
		check(err)
		return n.Job
	}
	// pull accepts an event, and lends its run to a worker.
	pull := func(key, customer string) *runs.Task {
		must(intake.Accept(ctx, s, ordered(key, customer)))
		loan := &runs.Pull{Workers: []string{"gpu-1"}, MaxOut: 10}
		return &must(runs.Acquire(s, runs.LeaseRequest{Queue: upscale, Limit: 1, Term: century, Pull: loan}))[0]
	}

	expect("open", century)
	must(intake.MarkOverdue(ctx, s, []expectations.Job{expect("overdue", time.Microsecond)}, func(x expectations.Expectation) intake.NewEvent {
		alert := store.Event{Source: store.AlertSource, Key: x.AlertKey(), Type: expectations.OverdueType, Origin: store.Alert}
		return intake.NewEvent{Event: alert}
	}))

	expect("delayed", century)
	delayed := pull("delayed", "ann").Result(runs.AttemptDone)
	delayed.Plan = orders
	delayed.Outputs = store.Outputs{"upscale": []byte(`{"width":4096}`), "watermark": []byte(`null`)}
	delayed.PassedOver = []string{"watermark"}
	must(runs.Finish(ctx, s, delayed))

	blocking := pull("blocking", "bob").Result(runs.AttemptDead)
	blocking.Error = "out of memory on card 3"
	must(runs.Finish(ctx, s, blocking))
	must(intake.Accept(ctx, s, ordered("held", "bob")))

	awaiting := pull("awaiting", "cat").Result(runs.AttemptSnoozed)
	awaiting.AwaitsContext = store.Name{Source: "studio", Key: "awaiting"}
	awaiting.Delay = century
	must(runs.Finish(ctx, s, awaiting))

	pull("lent", "dan")
	check(runs.RecordContact(ctx, s, upscale, "gpu-1", time.Hour))

	must(intake.Accept(ctx, s, ordered("erased", "eve")))
	must(o.Erase(ctx, api.EraseRequest{Filter: api.Filter{Keys: []string{"erased"}}}))

	counted := must(o.CountChange(ctx, api.CountRequest{Verb: api.Retry, Filter: api.Filter{Keys: []string{"blocking"}}}))
	check(o.SetSetting(ctx, "counted", counted.ID))
	must(logins.SpendTicket(ctx, s, "a used link", time.Now().Add(century)))

	// A block is summed up only some time after it is full.
	check(store.DriverOf(s).Write(ctx, func(tx store.Tx) error {
		_, err := tx.Exec(`UPDATE events SET received_at = received_at - ? WHERE origin = 'import'`, time.Hour.Microseconds())
		return err
	}))
	check(events.SummarizeBlocks(ctx, s))
}

// A format2View is what an operator can see of the rows that came with format 2.
type format2View struct {
	Events       map[string]*api.EventDetail
	Expectations map[string]api.Expectation
	ByLabel      api.ExpectationPage
	ByType       api.EventPage
	Problems     []api.Problem
	History      []pastChange
	Counted      []listedRun
	LinkIsSpent  bool
}

// The fixture's view has these two under the names of their Go fields.
type (
	pastChange struct {
		Flow, Change string
		At           time.Time
		Verb         api.Verb
		Step         string
		Outputs      map[string]json.RawMessage
	}
	listedRun struct {
		Source, Key, Flow, Step string
		State                   api.State
	}
)

// lookAtFormat2 returns nil for a fixture of an earlier format.
func lookAtFormat2(ctx context.Context, o ops.Ops) *format2View {
	change := must(o.Setting(ctx, "counted"))
	if change == "" {
		return nil
	}
	v := &format2View{Events: map[string]*api.EventDetail{}, Expectations: map[string]api.Expectation{}}
	for _, key := range []string{"delayed", "blocking", "held", "awaiting", "lent", "erased"} {
		v.Events[key] = must(o.Event(ctx, api.EventRequest{Source: "studio", Key: key}))
	}
	for _, id := range []string{"open", "overdue", "delayed"} {
		v.Expectations[id] = must(o.Expectation(ctx, api.ExpectationRequest{Job: api.Job{Source: "studio", ID: id}})).Expectation
	}
	v.ByLabel = must(o.Expectations(ctx, api.ListRequest{Filter: api.Filter{Labels: map[string]string{"expected": "open"}}}))
	v.ByType = must(o.Events(ctx, api.ListRequest{Filter: api.Filter{Type: "job.completed"}}))
	v.Problems = must(o.Problems(ctx)).Problems
	for _, c := range must(o.Story(ctx, api.StoryRequest{Source: "sume", Key: "replayed"})).History {
		v.History = append(v.History, pastChange{Flow: c.Flow, Change: c.Change, At: c.At, Verb: c.Verb, Step: c.Step, Outputs: c.Outputs})
	}
	for _, run := range must(o.Change(ctx, api.ChangeID{ID: change})).Listed {
		v.Counted = append(v.Counted, listedRun(run))
	}
	v.LinkIsSpent = must(o.IsSpent(ctx, login.Ticket{ID: "a used link"}))
	return v
}
