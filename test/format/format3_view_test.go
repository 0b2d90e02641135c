package format

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/internal/store/upkeep"
	"github.com/hookonce/hookonce/test/rig"
)

// A format3View is what can be read of the rows that came with format 3.
type format3View struct {
	Events           map[string]json.RawMessage // Each is an api.EventDetail.
	Files            map[string][]files.File    // By event.
	Destinations     files.Destinations
	Orders           map[string]json.RawMessage // Each is an api.Expected.
	Stuck            []api.Event
	StuckBodies      []json.RawMessage
	Overdue          api.EventPage
	Skipped          []api.PastChange
	Audit            []api.AuditEntry
	Names            *rename.History
	Ungrouped        []stats.UngroupedCount
	Grant            string
	Replay           api.Change
	Poll             polls.Poll
	SkippedLeaseEnds []int64
	// A link and a status URL that were given out must stay good, so they must be signed in the same way.
	LinkSignature, StatusToken string
}

// inFormat3 reports whether a store is the fixture of format 3 or later.
func inFormat3(ctx context.Context, o ops.Ops) bool {
	return must(o.Setting(ctx, "idempotency key")) != ""
}

// lookAtFormat3 returns nil for a fixture of an earlier format.
func lookAtFormat3(ctx context.Context, s *store.Store) *format3View {
	o := ops.New(s)
	if !inFormat3(ctx, o) {
		return nil
	}
	v := &format3View{
		Events:  map[string]json.RawMessage{},
		Files:   map[string][]files.File{},
		Orders:  map[string]json.RawMessage{},
		Overdue: must(o.Events(ctx, api.ListRequest{Filter: api.Filter{Type: "job.overdue"}})),
		Skipped: must(o.Story(ctx, api.StoryRequest{Key: "cut-off"})).History,
		Audit:   must(o.Audit(ctx, api.AuditRequest{})).Entries,
		Grant:   must(o.Setting(ctx, oncall.GrantSetting())),
		Replay:  must(o.Change(ctx, api.ChangeID{ID: must(o.Setting(ctx, "counted replay"))})),
		Poll:    must(polls.Load(ctx, s, presentName)),
	}
	for _, eventType := range []string{"job.completed", "job.failed"} {
		for e, err := range api.AllEvents(ctx, o, api.Filter{Source: presentName, Type: eventType}) {
			check(err)
			v.Events[e.Key] = withoutSignatures(must(o.Event(ctx, api.EventRequest{Source: e.Source, Key: e.Key})))
		}
	}
	for _, id := range []string{"open", "failed", "retried", "late", "first", "second", "cut-off", "stuck", "unreported"} {
		v.Orders[id] = withoutSignatures(orderOf(ctx, o, "order-"+id))
	}
	for e, err := range api.AllEvents(ctx, o, api.Filter{Type: store.StuckType}) {
		check(err)
		v.Stuck = append(v.Stuck, e)
		if e.ErasedAt.IsZero() {
			v.StuckBodies = append(v.StuckBodies, must(o.Body(ctx, api.BodyRequest{Source: e.Source, Key: e.Key})))
		}
	}

	expires := time.Unix(4_000_000_000, 0)
	v.StatusToken = must(expectations.LoadSigner(ctx, s)).StatusToken("an id", expires)
	check(s.Read(ctx, func(rows store.View) error {
		for _, ref := range must(rows.Find(slices.Collect(maps.Keys(v.Events))...)) {
			if all := must(files.Of(rows, ref.ID)); len(all) > 0 {
				v.Files[ref.Key] = all
			}
		}
		signer := must(files.ReadSigner(rows))
		v.Destinations = signer.Destinations
		v.LinkSignature = saved.Signature(signer.Key, "an id/video.mp4", expires.Unix())
		v.SkippedLeaseEnds = must(store.SelectColumn[int64](rows, `SELECT ends_at FROM skipped_leases`))
		v.Names = must(rows.History())
		v.Ungrouped = must(stats.UngroupedSince(rows, time.Unix(0, 0)))
		return nil
	}))
	return v
}

func orderOf(ctx context.Context, o ops.Ops, id string) api.Expected {
	return must(o.Expectation(ctx, api.ExpectationRequest{Job: api.Job{Source: presentName, ID: id}}))
}

// signedPart matches what changes with the time in the JSON of a link or a status URL.
var signedPart = regexp.MustCompile(`(\?expires=|/_status/\w+\.)[^"]+`)

func withoutSignatures(v any) json.RawMessage {
	return signedPart.ReplaceAll(must(json.Marshal(v)), []byte("$1"))
}

// checkFormat3GoesOn checks the rows that no view shows, by having them do their work.
func checkFormat3GoesOn(t *testing.T, s *store.Store) {
	ctx, o := t.Context(), ops.New(s)
	if !inFormat3(ctx, o) {
		return
	}
	want := func(what string, got, want any) {
		t.Helper()
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s is %v; want %v", what, got, want)
		}
	}
	send := func(key string, ticket store.Ticket) store.Outcome {
		e := store.Event{Source: presentName, Key: key, Type: "job.failed", Origin: store.Webhook, Ticket: ticket}
		return must(intake.Accept(ctx, s, intake.NewEvent{Event: e}))[0]
	}

	want("the step of an order that was skipped before its rename", orderOf(ctx, o, "order-cut-off").Progress.Step, "archive")
	open := orderOf(ctx, o, "order-open")
	want("a known key of the renamed source", send("unclaimed", expectations.TicketOfKey(open.IdempotencyKey)), store.Duplicate)
	want("an order after the duplicate of another's job", orderOf(ctx, o, "order-open").State, api.Open)
	repeat := must(o.Expect(ctx, orderRequest(presentName, "order-retried", "hal", time.Hour)))
	want("the try of an order whose first request is repeated", repeat.Progress.Try, 2)
	want("that an old expectation has got a key", orderOf(ctx, o, "unread").IdempotencyKey != "", true)

	send("prediction:processing", store.Ticket{})
	want("a job's expectation after a status that is not final", orderOf(ctx, o, "prediction").State, api.Open)
	send("prediction:succeeded", store.Ticket{})
	want("a job's expectation after a final status", orderOf(ctx, o, "prediction").State, api.Met)

	// The new run is first in its group, which waits out a skipped lease. So only the renamed run is leased.
	flow, _ := must(o.Published(ctx)).Flows().Find(films.Name)
	next := must(o.Expect(ctx, orderRequest(presentName, "order-next", "lou", time.Hour)))
	must(intake.Accept(ctx, s, intake.WithFlows(routing.Flows{flow}, store.Event{
		Source: presentName, Key: "next", Type: "job.completed", Origin: store.Webhook,
		Ticket: expectations.TicketOfKey(next.IdempotencyKey),
	})))
	var keys []string
	for _, task := range must(runs.Acquire(s, runs.LeaseRequest{Queue: store.Queue{Flow: films.Name, Step: "archive"}, Limit: 10, Term: century})) {
		task.KeyStep = flow.KeyName(task.Step, task.Place)
		keys = append(keys, task.Event.Key+" from "+task.Reached+" "+task.IdempotencyKey())
	}
	want("what is leased", keys, []string{"renamed from store " + must(o.Setting(ctx, "idempotency key"))})

	check(expect.ReportDeaths(ctx, s, func() routing.Flows { return nil }))
	alerts := must(o.Events(ctx, api.ListRequest{Filter: api.Filter{Labels: map[string]string{"customer": "ned"}, Type: store.StuckType}}))
	want("the number of alerts about the unreported death", len(alerts.Events), 1)

	var unlogged []audit.Action
	rig.Eventually(t, "the entries that are not logged", func() bool {
		for _, entry := range must(audit.TakeUnlogged(ctx, s)) {
			unlogged = append(unlogged, entry.Action)
		}
		return len(unlogged) >= 2
	})
	want("what is logged", unlogged, []string{"retry", "import"})

	must(changes.CarryOut(ctx, s, must(o.Status(ctx)).Changes[0].ID, func(changes.Change) {}))
	want("who has retried the run", must(o.Story(ctx, api.StoryRequest{Key: "stuck"})).History[0].By, oncall.Name)
	entries := must(o.Audit(ctx, api.AuditRequest{})).Entries
	retry := slices.IndexFunc(entries, func(e api.AuditEntry) bool { return e.Action == api.AuditRetry })
	want("the retry's count in the audit", entries[retry].Changed, 1)

	check(saved.In(s).Backfill(ctx))
	want("the number of files of the last old event", len(must(o.Event(ctx, api.EventRequest{Key: "rowless"})).Files), 1)
	_, isSQLite := store.DriverOf(s).(upkeep.Scrubber)
	want("that erased bytes are still to be cleared", must(o.Status(ctx)).ClearingPending, isSQLite)
}
