package storetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/logins"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/internal/store/views"
)

func (n *node) problems() []api.Problem {
	n.t.Helper()
	problems, err := n.ops().Problems(n.t.Context())
	n.check(err)
	return problems.Problems
}

// problemCounts returns each problem as "flow/step runs dead".
func (n *node) problemCounts() (counts []string) {
	n.t.Helper()
	for _, p := range n.problems() {
		counts = append(counts, fmt.Sprint(p.Scope, " ", p.Runs, p.Dead))
	}
	return counts
}

func (n *node) changeRuns(verb api.Verb, f api.Filter) int {
	n.t.Helper()
	return n.apply(verb, f).Runs
}

func (n *node) write(statement string) {
	n.t.Helper()
	n.check(n.db().Write(n.t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(statement)
		return err
	}))
}

func problemsGroupRunsByStepAndKindOfError(t *testing.T, n *node) {
	start := n.now().UTC()
	n = n.at(start)
	for i := range 7 {
		n.accept(webhook(fmt.Sprint("job_", i), save))
	}
	n.accept(webhook("audited", audit))
	n.finish(ended(n.claimOnly(audit), runs.AttemptDead, "answered 404: no order 17"))
	for _, task := range n.claim(save, 7) {
		if key := task.Event.Key; key < "job_2" {
			n.finish(ended(task, runs.AttemptDead, "answered 404: no order "+key))
		} else {
			n.finish(ended(task, runs.AttemptFailed, "dial tcp 127.0.0.1:400"+key[4:]+": refused"))
		}
	}
	later := start.Add(time.Minute)
	for _, task := range n.at(later).claim(save, 7) {
		n.finish(ended(task, runs.AttemptFailed, "dial tcp 127.0.0.1:500"+task.Event.Key[4:]+": refused"))
	}

	are(t, "problems", n.problemCounts(), "deliver/save 5 0", "deliver/save 2 2", "audit/log 1 1")
	refused, missing := n.problems()[0], n.problems()[1]
	equal(t, "error", refused.Error, "dial tcp 127.0.0.1:5006: refused")
	are(t, "first and last", []time.Time{refused.Since, refused.LastAt}, start, later)
	are(t, "keys", missing.Keys, "job_1", "job_0")
	are(t, "listed", n.list(api.Filter{Problem: missing.ID}), "job_1", "job_0")

	equal(t, "skipped", n.changeRuns(api.Skip, api.Filter{Problem: missing.ID}), 2)
	equal(t, "retried", n.changeRuns(api.Retry, api.Filter{Step: "log", Error: "no order"}), 1)
	are(t, "problems that are left", n.problemCounts(), "deliver/save 5 0")
}

func changeSaysWhichErrorsItHasSelected(t *testing.T, n *node) {
	n.accept(webhook("a", save), webhook("b", save), webhook("c", save))
	errorOf := map[string]string{"a": "no order 17", "b": "no order 17", "c": "no order 18"}
	for _, task := range n.claim(save, 3) {
		n.finish(ended(task, runs.AttemptDead, errorOf[task.Event.Key]))
	}
	request := api.CountRequest{Verb: api.Skip, Filter: api.Filter{Problem: n.problems()[0].ID}}
	counted, err := n.ops().CountChange(t.Context(), request)
	n.check(err)
	are(t, "errors", counted.Errors, api.ErrorCount{Error: "no order 17", Runs: 2}, api.ErrorCount{Error: "no order 18", Runs: 1})
	finished, err := n.ops().ConfirmChange(t.Context(), api.ConfirmRequest{ID: counted.ID})
	n.check(err)
	equal(t, "the error of the problem, which is gone", finished.ProblemError, "no order 18")
}

func runLeavesItsProblemWhenItGoesOn(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	n.finish(failed(n.claimOnly(save), 0))
	task := n.claimOnly(save)
	n.finish(task.Result(runs.GivenBack))
	task = n.claimOnly(save)
	are(t, "after it was given back and taken again", n.problemCounts(), "deliver/save 1 0")
	n.finish(ended(task, runs.AttemptSnoozed, ""))
	are(t, "snoozed", n.problemCounts())
	n.finish(failed(n.claimOnly(save), 0))
	n.finish(advanced(n.claimOnly(save), "1", "tell"))
	are(t, "at the next step", n.problemCounts())
}

func deadRunsOfFormat1GetTheirProblem(t *testing.T, n *node) {
	n.accept(webhook("a", save), webhook("b", save), webhook("c", save))
	for _, task := range n.claim(save, 3) {
		n.finish(dead(task))
	}
	want := n.problems()
	n.write(`UPDATE runs SET problem = '' WHERE event_id IN (SELECT id FROM events WHERE key <> 'b')`)
	equal(t, "problems", n.problems(), want)
}

func historyKeepsWhatAReplayRemoves(t *testing.T, n *node) {
	flow := deliver("save", "tell")
	flow.Match = nil
	n.announce(nodes.Node{ID: "node", Flows: routing.Flows{flow}})
	n.accept(webhook("job", save))
	n.finish(advanced(n.claimOnly(save), `"first"`, "tell"))
	n.finish(dead(n.claimOnly(tell)))
	for i, verb := range []api.Verb{api.Retry, api.Skip, api.Replay} {
		n.after(time.Duration(i)*time.Second).changeRuns(verb, api.Filter{Keys: []string{"job"}, Flow: "deliver"})
	}
	id := n.summary("job").ID
	history, err := store.Read(t.Context(), n.Store, func(v store.View) ([]changes.PastChange, error) { return changes.History(v, id) })
	n.check(err)
	var got []string
	for _, c := range history {
		got = append(got, fmt.Sprintf("%s at %s %s", c.Verb, c.Step, c.Outputs["save"]))
	}
	are(t, "history", got, "retry at tell ", "skip at tell ", `replay at tell "first"`)
}

func searchPassesOverBlocksAndMissesNothing(t *testing.T, n *node) {
	now := n.now()
	hoursAgo := func(h time.Duration) time.Time { return now.Add(-h * time.Hour) }
	n.at(hoursAgo(9)).accept(conflicting("old", "job.failed"), webhook("refreshed"))
	n.check(n.Write(t.Context(), func(tx *store.Txn) error {
		for i, at := range []time.Time{hoursAgo(7), hoursAgo(5), hoursAgo(3), now} {
			_, err := tx.Exec(`INSERT INTO events (id, source, key, type, origin, labels, deliveries, received_at, last_delivery_at)
				VALUES (?, ?, ?, 'job.completed', 'webhook', '{}', 1, ?, 0)`, 300_000*(i+1), store.SourceName("sume"), fmt.Sprint(i), at.UnixMicro())
			if err != nil {
				return err
			}
		}
		return nil
	}))
	n.check(events.SummarizeBlocks(t.Context(), n.Store))
	_, err := events.Refresh(t.Context(), n.Store, conflicting("refreshed", "job.canceled").Event, false)
	n.check(err)

	are(t, "a rare type", n.list(api.Filter{Type: "job.failed"}), "old")
	are(t, "a type that a refresh gave", n.list(api.Filter{Type: "job.canceled"}), "refreshed")
	are(t, "a common type", n.list(api.Filter{Type: "job.completed", Source: "sume"}), "3", "2", "1", "0")
	are(t, "by time", n.list(api.Filter{Since: hoursAgo(7), Until: hoursAgo(4)}), "1", "0")
	span, err := store.Read(t.Context(), n.Store, func(v store.View) (events.Span, error) {
		return views.SpanBefore(v, views.Search{Type: "job.failed"}, 600_001)
	})
	n.check(err)
	equal(t, "one page reaches the oldest event", span.From, 0)
}

func ticketIsSpentOnceOnAllNodes(t *testing.T, n *node) {
	var firsts []bool
	for _, on := range []*node{n, n.another()} {
		first, err := logins.SpendTicket(t.Context(), on.Store, "ticket", n.now().Add(term))
		n.check(err)
		firsts = append(firsts, first)
	}
	are(t, "first", firsts, true, false)
}

func paceComesFromAStepsLatestMinutes(t *testing.T, n *node) {
	now := n.now()
	record := func(minutesAgo int, q store.Queue, tally stats.StepTally) {
		then := n.at(now.Add(-time.Duration(minutesAgo) * time.Minute))
		n.check(stats.Record(t.Context(), then.Store, stats.Report{Steps: map[store.Queue]stats.StepTally{q: tally}}))
	}
	record(500, audit, stats.StepTally{Done: 2, Duration: time.Minute})
	record(2, save, stats.StepTally{Done: 1, Duration: time.Hour})
	record(1, save, stats.StepTally{Done: 2, Duration: 2 * time.Second})
	record(0, save, stats.StepTally{Done: 3, Failed: 1, Duration: time.Second})
	record(0, save, stats.StepTally{Failed: 4, Done: 1, Duration: time.Second})
	paces, err := n.at(now).ops().Paces(t.Context())
	n.check(err)
	equal(t, "paces", paces.Paces, []api.Pace{
		{Scope: api.Scope(audit), UsualMS: 30_000},
		{Scope: api.Scope(save), Done: 7, Failed: 5, UsualMS: 1000},
	})
}
