package storetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	saveaction "github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/names"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

var eraseTests = []test{
	eraseLeavesNothingInAnyTable,
	erasedKeyStoresNothingAnew,
	lateResultOfAnErasedRunLeavesNoError,
	eraseGivesTheTurnToTheNextRunThatStays,
	eraseFindsAJobThatHasNoEvent,
	eraseFindsAnAlertThatHasOutlivedItsJob,
	eraseRefusesToGuess,
}

// private is what a customer wants forgotten.
const private = "ada@example.com"

func (n *node) erase(f api.Filter) api.EraseReport {
	n.t.Helper()
	forecast, err := n.ops().Erase(n.t.Context(), api.EraseRequest{Filter: f, DryRun: true})
	n.check(err)
	report, err := n.ops().Erase(n.t.Context(), api.EraseRequest{Filter: f, Yes: true, Selection: forecast.Selection})
	n.check(err)
	forecast.DryRun, forecast.Selection = false, ""
	forecast.FilesRemoved, forecast.FilesPending, forecast.Files = forecast.FilesRemoved+forecast.FilesPending, 0, []string{}
	equal(n.t, "the report against the forecast", report, forecast)
	return report
}

// columnsHolding returns each column of the store in which some row holds text.
func (n *node) columnsHolding(text string) (columns []string) {
	n.t.Helper()
	n.check(n.db().Read(n.t.Context(), func(tx store.Tx) error {
		for _, table := range store.Tables {
			for _, column := range table.Columns {
				values, err := store.SelectColumn[any](tx, `SELECT `+column.Name+` FROM `+table.Table)
				if err != nil {
					return err
				}
				if strings.Contains(fmt.Sprintf("%s", values), text) {
					columns = append(columns, table.Table+"."+column.Name)
				}
			}
		}
		return nil
	}))
	return columns
}

var byCustomer = routing.Flow{
	Name: save.Flow, Source: "sume", Events: []string{"job.completed"},
	Steps: []string{save.Step, tell.Step}, Serial: event.Selectors{{Path: "customer"}},
}

// orderOf returns a delivery that names a customer wherever it can.
func orderOf(key, customer string) intake.NewEvent {
	e := webhook(key).Event
	e.Body = fmt.Appendf(nil, `{"customer": %q}`, customer)
	e.Headers = map[string]string{"X-Customer": customer}
	e.Labels = map[string]string{"customer": customer}
	return intake.WithFlows(routing.Flows{byCustomer}, e)
}

func (n *node) expectFor(id, customer string) {
	n.t.Helper()
	_, _, err := intake.Expect(n.t.Context(), n.Store, expectations.New{
		Job:     expectations.Job{Source: "sume", ID: id},
		Context: fmt.Appendf(nil, `{"email": %q}`, customer),
		Labels:  map[string]string{"customer": customer},
		Within:  term,
	})
	n.check(err)
}

func (n *node) makeOverdue(id string) {
	n.t.Helper()
	alert := func(x expectations.Expectation) intake.NewEvent {
		body, _ := json.Marshal(x)
		return intake.NewEvent{Event: store.Event{
			Source: store.AlertSource, Key: x.AlertKey(), Type: expectations.OverdueType, Origin: store.Alert,
			Labels: x.Labels, Body: body,
		}}
	}
	marked, err := intake.MarkOverdue(n.t.Context(), n.after(2*term).Store, []expectations.Job{{Source: "sume", ID: id}}, alert)
	n.check(err)
	equal(n.t, "the jobs that became overdue", len(marked), 1)
}

// saveFile has the run at the step save make a file in dir, and go on to the next step.
func (n *node) saveFile(dir, name string) {
	n.t.Helper()
	task := n.claimOnly(save)
	saver, err := saveaction.NewSaver(saveaction.Config{To: dir})
	n.check(err)
	ctx := saved.WithAttempt(n.t.Context(), saved.In(n.Store).For(task))
	attempt := &hookonce.Attempt{Event: hookonce.Event{Source: task.Event.Source, Key: task.Event.Key}}
	n.check(saver.SaveFile(ctx, attempt, name, strings.NewReader("hello"), -1))
	n.finish(advanced(task, strconv.Quote(name), tell.Step))
}

func eraseLeavesNothingInAnyTable(t *testing.T, n *node) {
	n.expectFor("late", private)
	n.makeOverdue("late")
	n.expectFor("open", private)
	n.accept(orderOf("late", private), orderOf("held", private))
	conflict := orderOf("late", private)
	conflict.Type = "job.failed"
	n.accept(conflict)

	// The first run saves a file, dies, is replayed, saves another and fails. The second is counted for a replay.
	dir := t.TempDir()
	n.saveFile(dir, "first/"+private)
	n.finish(ended(n.claimOnly(tell), runs.AttemptDead, "no mailbox "+private))
	n.replayIn(byCustomer, "late", private, true)
	n.saveFile(dir, "second/"+private)
	n.finish(ended(n.claimOnly(tell), runs.AttemptFailed, "no mailbox "+private))
	n.replayIn(byCustomer, "held", private, false)
	_, err := n.ops().CountChange(t.Context(), api.CountRequest{Verb: api.Retry, Filter: api.Filter{Error: private}})
	n.check(err)
	n.expectFor("other", "bob")
	n.accept(orderOf("other", "bob"))

	are(t, "what holds the address at first", n.columnsHolding(private),
		"events.labels", "bodies.headers", "bodies.body", "labels.value", "conflicts.body", "runs.outputs", "runs.grp",
		"attempts.error", "turns.grp", "changes.request", "change_runs.grp", "run_history.outputs",
		"expectations.labels", "expectations.context", "expectation_labels.value", "files.details")
	bobs := n.columnsHolding("bob")

	report := n.erase(api.Filter{Labels: map[string]string{"customer": private}})
	equal(t, "the report", report, api.EraseReport{
		Events: 3, Expectations: 2, SkippedRuns: 2, FilesRemoved: 2, Files: []string{},
	})
	are(t, "what still holds the address", n.columnsHolding(private))
	are(t, "what holds the other customer", n.columnsHolding("bob"), bobs...)
	are(t, "the runs", n.runs("late"), "deliver/tell skipped")
	are(t, "the errors", n.errorsOf("late"), "", runs.ErasedError, "", runs.ErasedError)
	if late := n.show("late"); late.ErasedAt.IsZero() || late.Type != "job.completed" || late.HasBody {
		t.Errorf("the erased event is %+v", late)
	}
	equal(t, "the events that a second filter takes", n.erase(api.Filter{Type: expectations.OverdueType}).Events, 0)
}

// replayIn counts a replay of an event's run in a group and, if it is to be made, makes it.
func (n *node) replayIn(flow routing.Flow, key, group string, confirm bool) {
	n.t.Helper()
	ctx := n.t.Context()
	e := n.summary(key)
	run := changes.CountedRun{State: e.Runs[0].State, Group: group}
	run.Of = store.Name{Source: e.Source, Key: e.Key}
	run.Lease = runs.Lease{ID: runs.ID{Event: e.ID, Flow: flow.Name}, Token: e.Runs[0].Token}
	id, err := changes.Open(ctx, n.Store, changes.Replay, "{}", flow)
	n.check(err)
	n.check(changes.AddRuns(ctx, n.Store, id, []changes.CountedRun{run}, nil))
	n.check(changes.EndCount(ctx, n.Store, id))
	if confirm {
		_, err = n.ops().ConfirmChange(ctx, api.ConfirmRequest{ID: id})
		n.check(err)
	}
}

func erasedKeyStoresNothingAnew(t *testing.T, n *node) {
	found := orderOf("job", private)
	found.Origin = store.Reconcile // Its first webhook would bring labels.
	n.accept(found)
	n.erase(api.Filter{Keys: []string{"job"}})

	conflict := orderOf("job", private)
	conflict.Type = "job.failed"
	for _, again := range []intake.NewEvent{orderOf("job", private), orderOf("job", private), conflict, found} {
		are(t, "a redelivery", n.accept(again), store.Duplicate)
	}
	if _, err := events.Refresh(t.Context(), n.Store, found.Event, false); err == nil || !strings.Contains(err.Error(), "erased") {
		t.Errorf("a refresh gave %v", err)
	}
	are(t, "what holds the address", n.columnsHolding(private))
	are(t, "the runs", n.runs("job"), "deliver/save skipped")
	equal(t, "the deliveries", n.show("job").Deliveries, 3)
}

func lateResultOfAnErasedRunLeavesNoError(t *testing.T, n *node) {
	n.accept(webhook("running", save), webhook("skipped", save))
	tasks := n.claim(save, 2)
	_, err := n.ops().Skip(t.Context(), api.ChangeRequest{Filter: api.Filter{Keys: []string{"skipped"}}})
	n.check(err)
	n.erase(api.Filter{Keys: []string{"running", "skipped"}})

	for _, task := range tasks {
		equal(t, "the lease held", n.finish(ended(task, runs.AttemptFailed, "no mailbox "+private)), false)
		n.finish(advanced(task, strconv.Quote(private), tell.Step))
	}
	are(t, "what holds the address", n.columnsHolding(private))
}

func eraseGivesTheTurnToTheNextRunThatStays(t *testing.T, n *node) {
	n.accept(orderOf("first", "shop"), orderOf("second", "shop"), orderOf("third", "shop"))
	n.finish(dead(n.claimOnly(save)))
	n.erase(api.Filter{Keys: []string{"first", "second"}})
	are(t, "what is due", keysOf(n.after(time.Second).claim(save, 10)), "third")
}

func eraseFindsAJobThatHasNoEvent(t *testing.T, n *node) {
	long := strings.Repeat("x", 128) // The key of its alert is a hash.
	for _, id := range []string{"job", long, "job/2", "withdrawn"} {
		n.expectFor(id, id+private)
		n.makeOverdue(id)
	}
	_, err := expectations.Withdraw(t.Context(), n.Store, expectations.Job{Source: "sume", ID: "withdrawn"})
	n.check(err)
	n.accept(webhook("withdrawn"))

	report := n.erase(api.Filter{Keys: []string{"job", long, "withdrawn"}})
	equal(t, "the report", report, api.EraseReport{Events: 4, Expectations: 2, Files: []string{}})
	equal(t, "the report on the last", n.erase(api.Filter{Keys: []string{"job/2"}}).Events, 1)
	are(t, "what holds the address", n.columnsHolding(private))
}

func eraseFindsAnAlertThatHasOutlivedItsJob(t *testing.T, n *node) {
	for _, id := range []string{"job", "other"} {
		n.expectFor(id, id+private)
		n.makeOverdue(id)
	}
	n.after(4 * term).prune()
	are(t, "what is expected", n.expected(api.Filter{}))
	renamed := rename.Config{Sources: []rename.Source{{Name: "prod", Was: "sume"}}}
	_, _, err := names.Declare(t.Context(), n.Store, "inbox", renamed)
	n.check(err)

	equal(t, "events erased", n.erase(api.Filter{Source: "prod", Keys: []string{"job"}}).Events, 1)
	are(t, "what holds the address", n.columnsHolding("job"+private))
	equal(t, "the other job's address is kept", len(n.columnsHolding("other"+private)) > 0, true)
}

func eraseRefusesToGuess(t *testing.T, n *node) {
	elsewhere := webhook("twice")
	elsewhere.Source = "other"
	n.accept(webhook("job"), webhook("twice"), elsewhere)
	for _, c := range []struct {
		filter api.Filter
		want   error
	}{
		{filter: api.Filter{}, want: api.ErrInvalid},
		{filter: api.Filter{Limit: 1, Keys: []string{}, Labels: map[string]string{}}, want: api.ErrInvalid},
		{filter: api.Filter{Keys: []string{"twice"}}, want: api.ErrInvalid},
		{filter: api.Filter{Keys: []string{"job"}, Type: "job.failed"}, want: api.ErrInvalid},
		{filter: api.Filter{Keys: []string{"job", "misspelt"}}, want: api.ErrNotFound},
		{filter: api.Filter{Keys: []string{"job"}, Source: "other"}, want: api.ErrNotFound},
	} {
		if _, err := n.ops().Erase(t.Context(), api.EraseRequest{Filter: c.filter, Yes: true}); !errors.Is(err, c.want) {
			t.Errorf("%+v gave %v, want %v", c.filter, err, c.want)
		}
	}
	n.erase(api.Filter{Keys: []string{"twice"}, Source: "other"})
	equal(t, "the body in the other source", n.body("twice", nil), "body of twice")
}
