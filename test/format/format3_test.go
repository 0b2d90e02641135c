package format

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/names"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// The rows that came with format 3 belong to one source, which is renamed when all of them have been made.
const (
	formerName  = "prints"
	presentName = "gallery"
)

// films is the flow of that source, until its first step is renamed and its last replaced.
var films = routing.Flow{
	Name:   "films",
	Source: formerName,
	Events: []string{"job.completed"},
	Serial: must(event.ParseSerial([]string{"label:customer"})),
	Steps:  []string{"store", "notify", "publish"},
}

var oncall = login.Operator{Name: "oncall", Token: "the-token-of-oncall"}

// A maker adds the rows that came with format 3.
type maker struct {
	ctx context.Context // Its caller is oncall.
	s   *store.Store
	o   ops.Ops
}

// populateFormat3 adds every kind of row that came with format 3.
func populateFormat3(t *testing.T, s *store.Store) {
	m := maker{ctx: caller.With(t.Context(), caller.Caller{Name: oncall.Name}), s: s, o: ops.New(s)}
	m.declare(rename.Source{Name: formerName}, []rename.Step{{Name: "store"}, {Name: "notify"}, {Name: "publish"}}, "shop")
	m.addExpiredOutputs()
	m.addOrders()
	m.addGroups()
	m.addFiles()
	m.addDeaths()
	m.addUnusedColumns()
	m.addAudit()
	m.addRenames()
	m.addBlockTotals()
	check(stats.Record(m.ctx, s, stats.Report{Tallies: stats.TakeUngrouped(s)}))
	check(s.Write(m.ctx, upkeep.MarkScrubDue))
}

// declare gives the store a configuration, as a node that starts and stops would. It returns its version of films.
// The other source has no flow, and takes the place of any that the last call named.
func (m maker) declare(source rename.Source, steps []rename.Step, otherSource string) routing.Flow {
	source.Provider = "hmac"
	source.Key = "body:id"
	other := rename.Source{Name: otherSource, Provider: "stripe", Was: rename.None}
	history, refusals, err := names.Declare(m.ctx, m.s, "fixture", rename.Config{
		Sources: []rename.Source{{Name: "sume"}, {Name: "studio"}, source, other},
		Flows:   []rename.Flow{{Name: films.Name, Steps: steps}},
	})
	if err != nil || refusals != nil {
		panic(fmt.Sprint(err, refusals))
	}

	flow := films
	flow.Source = source.Name
	flow.Earlier = history.Steps(flow.Name)
	flow.Steps = nil
	for _, step := range steps {
		flow.Steps = append(flow.Steps, step.Name)
	}
	must(nodes.Announce(m.ctx, m.s, nodes.Node{
		ID:      "fixture",
		Sources: []string{"sume", "studio", source.Name},
		Flows:   routing.Flows{deliver, orders, flow},
		Stopped: true,
		Process: nodes.Process{Host: "fixture", PID: 1, Instance: "first"},
		Expectable: expectations.Sources{source.Name: {
			Failed: []string{"job.failed"}, ErrorCode: "error.code", KeyPrefix: "prod-",
			URL: "https://hooks.example.com/jobs", StatusURL: "https://hooks.example.com/_status",
		}},
	}))
	return flow
}

// accept delivers a job to the webhook URL of an order, or to the source's own if that is the zero value.
func (m maker) accept(key, eventType string, order api.Expected) {
	must(intake.Accept(m.ctx, m.s, intake.WithFlows(routing.Flows{films}, store.Event{
		Source: formerName, Key: key, Type: eventType, Origin: store.Webhook,
		ContentType: "application/json", Body: []byte(`{"error":{"code":"timeout"}}`),
		Ticket: expectations.TicketOfKey(order.IdempotencyKey),
	})))
}

// start accepts a completed job, and leases its first step.
func (m maker) start(key string, order api.Expected) runs.Task {
	m.accept(key, "job.completed", order)
	return m.lease("store")
}

// lease takes the one run that is due at a step.
func (m maker) lease(step string) runs.Task {
	request := runs.LeaseRequest{Queue: store.Queue{Flow: films.Name, Step: step}, Limit: 1, Term: century}
	return must(runs.Acquire(m.s, request))[0]
}

// finish gives the same output to a task's step, and to any later steps that are named.
func (m maker) finish(task runs.Task, output string, laterSteps ...string) {
	r := task.Result(runs.AttemptDone)
	r.Plan = films
	for _, step := range append(laterSteps, task.Step) {
		r.Outputs[step] = []byte(output)
	}
	must(runs.Finish(m.ctx, m.s, r))
}

// complete ends a run that is at its first step.
func (m maker) complete(task runs.Task) { m.finish(task, `true`, "notify", "publish") }

func (m maker) kill(task runs.Task) {
	r := task.Result(runs.AttemptDead)
	r.Error = "the disk is full"
	must(runs.Finish(m.ctx, m.s, r))
}

func (m maker) execute(statement string, args ...any) {
	check(store.DriverOf(m.s).Write(m.ctx, func(tx store.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	}))
}

// orderRequest expects a job under the application's own id.
func orderRequest(source, id, customer string, within time.Duration) api.ExpectRequest {
	return api.ExpectRequest{
		Source: source, ID: id, OwnID: true, Flow: films.Name, Within: within,
		Context: json.RawMessage(`{"email":"größe@example.com"}`), Labels: map[string]string{"customer": customer},
	}
}

func (m maker) order(id, customer string) api.Expected {
	return must(m.o.Expect(m.ctx, orderRequest(formerName, id, customer, time.Hour)))
}

func (m maker) again(order api.Expected) api.Expected {
	return must(m.o.Again(m.ctx, api.AgainRequest{Job: order.Job, After: order.IdempotencyKey, Within: 2 * time.Hour}))
}

// addExpiredOutputs leaves outputs as retention does. Retention itself would also take those of the other events.
func (m maker) addExpiredOutputs() {
	m.complete(m.start("forgotten", api.Expected{}))
	const ofEvent = ` WHERE event_id = (SELECT id FROM events WHERE key = 'forgotten')`
	m.execute(`UPDATE runs SET outputs = '{"notify":null,"publish":null,"store":null}'` + ofEvent)
}

func (m maker) addOrders() {
	m.order("order-open", "fay")

	failed := m.order("order-failed", "gus")
	m.accept("failed", "job.failed", failed)

	// Its first try has failed, and its second has ended well.
	retried := m.order("order-retried", "hal")
	m.accept("first-try", "job.failed", retried)
	task := m.start("second-try", m.again(retried))
	m.save(task, folder, video("second-try/video.mp4"))
	m.complete(task)

	// Its first try was overdue, and its second is open.
	late := must(m.o.Expect(m.ctx, orderRequest(formerName, "order-late", "ida", time.Microsecond)))
	jobs := []expectations.Job{{Source: formerName, ID: late.ID}}
	must(intake.MarkOverdue(m.ctx, m.s, jobs, func(x expectations.Expectation) intake.NewEvent {
		alert := store.Event{Source: store.AlertSource, Key: x.AlertKey(), Type: expectations.OverdueType, Origin: store.Alert}
		return intake.NewEvent{Event: alert}
	}))
	m.again(late)

	// A binding outlives its expectation.
	withdrawn := m.order("order-withdrawn", "jon")
	m.accept("unclaimed", "job.failed", withdrawn)
	check(m.o.Withdraw(m.ctx, withdrawn.Job))

	// An expectation from an earlier format has no random id until it is read.
	must(m.o.Expect(m.ctx, api.ExpectRequest{Source: formerName, ID: "unread"}))
	m.execute(`UPDATE expectations SET uid = NULL, key_prefix = '' WHERE id = 'unread'`)
}

// addGroups leaves a run that has had to wait for its turn, and a group that waits out a skipped lease.
func (m maker) addGroups() {
	first := m.start("first-in-line", m.order("order-first", "kim"))
	m.accept("second-in-line", "job.completed", m.order("order-second", "kim"))
	m.complete(first)
	m.lease("store")

	m.start("cut-off", m.order("order-cut-off", "lou"))
	must(m.o.Skip(m.ctx, api.ChangeRequest{Filter: api.Filter{Keys: []string{"cut-off"}}}))
}

// addDeaths leaves dead runs that have their job.stuck events, an order that was erased with
// that event, and a dead run whose event is still to be made.
func (m maker) addDeaths() {
	m.kill(m.start("stuck", m.order("order-stuck", "max")))
	m.kill(m.start("withheld", m.order("order-erased", "oda")))
	check(expect.ReportDeaths(m.ctx, m.s, func() routing.Flows { return nil }))
	must(m.o.Erase(m.ctx, api.EraseRequest{Filter: api.Filter{Keys: []string{"order-erased"}}}))
	m.kill(m.start("unreported", m.order("order-unreported", "ned")))
}

// addUnusedColumns fills the older columns that the fixtures of formats 1 and 2 leave empty.
func (m maker) addUnusedColumns() {
	m.execute(`UPDATE runs SET cutoffs = 1 WHERE state = 'running' AND flow = ?`, films.Name)
	must(m.o.Pause(m.ctx, api.PauseRequest{Scope: api.Scope{Flow: orders.Name, Step: "remind"}, Reason: "holidays"}))

	filter := api.Filter{Keys: []string{"first-in-line", "second-in-line"}, Flow: films.Name}
	replay := must(m.o.CountChange(m.ctx, api.CountRequest{Verb: api.Replay, Filter: filter}))
	check(m.o.SetSetting(m.ctx, "counted replay", replay.ID))

	_, _, err := intake.Expect(m.ctx, m.s, expectations.New{
		Job: expectations.Job{Source: formerName, ID: "prediction"}, Context: []byte(`{}`), Within: century,
		Statuses: expectations.NewStatuses([]string{"processing"}, []string{"succeeded"}),
	})
	check(err)

	now := time.Now()
	lease := polls.Lease{Source: formerName, Holder: "fixture"}
	must(polls.Hold(m.ctx, m.s, lease, century, now))
	check(polls.Record(m.ctx, m.s, lease, polls.Poll{
		Mark:   polls.Mark{Start: now, Ahead: time.Second, At: now, Pending: map[string]polls.PendingJob{"slow": {Misses: 1}}},
		Report: polls.Report{At: now, CompleteAt: now, Seen: 5, Accepted: 1, Pending: 1, Foreign: 2},
	}))
	check(stats.Record(m.ctx, m.s, stats.Report{
		Steps:      map[store.Queue]stats.StepTally{{Flow: films.Name, Step: "store"}: {Failed: 1}},
		Rejections: []stats.Rejection{{At: now, Status: 404, Cause: "no source has its path", Sender: "192.0.2.1", Count: 1}},
		Matched:    []stats.SecretID{{Source: formerName, Fingerprint: "a secret's"}},
		Secrets:    map[string][]string{formerName: {"a secret's"}},
	}))
}

// addAudit adds the actions that nothing else here takes, and marks all entries so far as logged.
func (m maker) addAudit() {
	scope := api.Scope{Flow: films.Name, Step: "publish"}
	must(m.o.Pause(m.ctx, api.PauseRequest{Scope: scope}))
	must(m.o.Resume(m.ctx, api.ResumeRequest{Scope: scope}))
	for _, action := range []audit.Action{audit.Backup, audit.Reload, audit.Login} {
		m.o.Record(m.ctx, action)
	}
	must(m.o.InitSetting(m.ctx, oncall.GrantSetting(), "a grant"))
	m.execute(`UPDATE audit SET log_at = NULL`)
}

// addRenames renames the source and a step, replaces another step, and retires a source.
func (m maker) addRenames() {
	renamed := m.start("renamed", api.Expected{})
	check(m.o.SetSetting(m.ctx, "idempotency key", renamed.IdempotencyKey()))
	m.finish(m.start("undecided", api.Expected{}), `true`, "publish")
	notifying := m.lease("notify")
	failure := renamed.Result(runs.AttemptFailed)
	failure.Error = "the bucket is down"
	must(runs.Finish(m.ctx, m.s, failure))

	steps := []rename.Step{{Name: "archive", Was: "store"}, {Name: "notify"}, {Name: "release"}}
	edited := m.declare(rename.Source{Name: presentName, Was: formerName}, steps, "payments")
	must(runs.Redirect(m.ctx, m.s, edited, "store"))
	notified := notifying.Result(runs.AttemptDone)
	notified.Plan = edited
	notified.Outputs["notify"] = []byte(`true`)
	must(runs.Finish(m.ctx, m.s, notified))

	// This retry is confirmed, and no node has carried it out.
	retry := must(m.o.CountChange(m.ctx, api.CountRequest{Verb: api.Retry, Filter: api.Filter{Keys: []string{"stuck"}}}))
	entry := audit.New(m.ctx, audit.Action(api.Retry), audit.Selection{Keys: []string{"stuck"}})
	check(changes.Confirm(m.ctx, m.s, retry.ID, &entry))
}

// addBlockTotals fills a second block of event ids. The totals of the first are then right, and its own are stale.
func (m maker) addBlockTotals() {
	var keys []string
	for i := range 3000 {
		keys = append(keys, fmt.Sprint("imported_", i))
	}
	must(intake.Import(m.ctx, m.s, presentName, keys))
	conflict := delivered("pruned")
	conflict.Type = "job.failed"
	must(intake.Accept(m.ctx, m.s, intake.NewEvent{Event: delivered("pruned")}, intake.NewEvent{Event: conflict}))
	m.execute(`UPDATE events SET received_at = received_at - ? WHERE key LIKE 'imported_%'`, time.Hour.Microseconds())
	check(events.SummarizeBlocks(m.ctx, m.s))
	must(intake.Accept(m.ctx, m.s, intake.NewEvent{Event: delivered("done")}))
}
