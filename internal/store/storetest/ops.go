package storetest

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

var opsTests = []test{
	problemsGroupRunsByStepAndKindOfError,
	changeSaysWhichErrorsItHasSelected,
	runLeavesItsProblemWhenItGoesOn,
	deadRunsOfFormat1GetTheirProblem,
	historyKeepsWhatAReplayRemoves,
	searchPassesOverBlocksAndMissesNothing,
	ticketIsSpentOnceOnAllNodes,
	paceComesFromAStepsLatestMinutes,
	filtersSelectEventsNewestFirst,
	wrongRequestsSayWhichKindTheyAre,
	pagesHoldEachEventOnce,
	rareMatchIsFoundBeyondWhatOnePageLooksThrough,
	statusCountsEventsAndRuns,
	statusCountsAWebhookInTheCommitOfItsReconciledEvent,
	backlogSaysWhatHoldsEachStepUp,
}

func filtersSelectEventsNewestFirst(t *testing.T, n *node) {
	a, b, c, d := webhook("a", save, audit), conflicting("b", "job.failed", tell), webhook("c"), webhook("d")
	a.Labels = map[string]string{"order": "17", "shop": "x", "copy": "17"}
	b.Labels = map[string]string{"order": "18", "shop": "x", "empty": ""}
	c.Labels = map[string]string{"parent": "a", "shop": "17"}
	d.Source = "stripe"
	start := n.now().Add(-term)
	minute := func(i int) time.Time { return start.Add(time.Duration(i) * time.Minute) }
	for i, e := range []intake.NewEvent{a, b, c, d} {
		n.at(minute(i)).accept(e)
	}
	n.finish(done(n.claimOnly(save)))
	n.finish(dead(n.claimOnly(audit)))

	for _, c := range []struct {
		filter api.Filter
		want   []string
	}{
		{api.Filter{}, []string{"d", "c", "b", "a"}},
		{api.Filter{Limit: 2}, []string{"d", "c"}},
		{api.Filter{Source: "stripe"}, []string{"d"}},
		{api.Filter{Type: "job.failed"}, []string{"b"}},
		{api.Filter{Type: "\x00\xff"}, nil},
		{api.Filter{Since: minute(1), Until: minute(3)}, []string{"c", "b"}},
		{api.Filter{Flow: "deliver"}, []string{"b", "a"}},
		{api.Filter{State: api.Waiting}, []string{"b"}},
		{api.Filter{State: api.Done}, []string{"a"}},
		{api.Filter{Flow: "deliver", Type: "job.failed"}, []string{"b"}},
		{api.Filter{Flow: "audit", State: api.Dead}, []string{"a"}},
		{api.Filter{Flow: "deliver", State: api.Dead}, nil},
		{api.Filter{Labels: map[string]string{"shop": "x"}}, []string{"b", "a"}},
		{api.Filter{Labels: map[string]string{"shop": "x", "order": "17"}}, []string{"a"}},
		{api.Filter{Labels: map[string]string{"shop": "x"}, State: api.Waiting}, []string{"b"}},
		{api.Filter{Keys: []string{"a", "c", "a"}}, []string{"c", "a"}},
		{api.Filter{Keys: []string{"a", "b"}, State: api.Dead}, []string{"a"}},
		{api.Filter{Search: "a"}, []string{"c", "a"}}, // A key hides no label.
		{api.Filter{Search: "a", Flow: "audit"}, []string{"a"}},
		{api.Filter{Search: "order=17"}, []string{"a"}},
		{api.Filter{Search: "?order=17"}, []string{"a"}},
		{api.Filter{Search: "order 17"}, []string{"a"}},
		{api.Filter{Search: "order: 17", Labels: map[string]string{"order": "18"}}, nil},
		{api.Filter{LabelValues: []string{"17", "x"}}, []string{"a"}},
		{api.Filter{Events: []string{"sume/a", "stripe/d"}}, []string{"d", "a"}},
		{api.Filter{Step: "tell"}, []string{"b"}},
		{api.Filter{Step: "save"}, nil},
		{api.Filter{Error: "on"}, []string{"a"}},
		{api.Filter{Error: "g%e"}, nil},
		{api.Filter{Error: "gone", Flow: "deliver"}, nil},
		{api.Filter{Search: "17"}, []string{"c", "a"}},
		{api.Filter{Search: "%"}, nil},
	} {
		are(t, fmt.Sprintf("%+v", c.filter), n.list(c.filter), c.want...)
	}
}

func wrongRequestsSayWhichKindTheyAre(t *testing.T, n *node) {
	n.accept(webhook("job"))
	for _, c := range []struct {
		filter api.Filter
		cursor string
		want   error
	}{
		{api.Filter{Keys: []string{"job", "missing\x00"}}, "", api.ErrNotFound},
		{api.Filter{Keys: []string{"job"}, Source: "stripe"}, "", api.ErrNotFound},
		{api.Filter{State: "stuck"}, "", api.ErrInvalid},
		{api.Filter{Limit: -1}, "", api.ErrInvalid},
		{api.Filter{}, "not a cursor", api.ErrInvalid},
	} {
		if _, err := n.ops().Events(t.Context(), api.ListRequest{Filter: c.filter, Cursor: c.cursor}); !errors.Is(err, c.want) {
			t.Errorf("%+v at %q: got %v, want %v", c.filter, c.cursor, err, c.want)
		}
	}
}

func pagesHoldEachEventOnce(t *testing.T, n *node) {
	var events []intake.NewEvent
	for i := range 260 {
		events = append(events, webhook(fmt.Sprint(i)))
	}
	n.accept(events...)
	all := n.list(api.Filter{})
	equal(t, "listed, and distinct", []int{len(all), len(slices.Compact(slices.Sorted(slices.Values(all))))}, []int{260, 260})
	are(t, "up to a limit beyond the first page", n.list(api.Filter{Limit: 255}), all[:255]...)

	var paged []string
	var cursor string
	for i := range 2 {
		page, err := n.ops().Events(t.Context(), api.ListRequest{Filter: api.Filter{Limit: 130}, Cursor: cursor})
		n.check(err)
		for _, e := range page.Events {
			paged = append(paged, e.Key)
		}
		cursor = page.NextCursor
		n.accept(webhook(fmt.Sprint("between pages ", i)))
	}
	are(t, "paged", paged, all...)
	equal(t, "cursor of a last page that is full", cursor, "")
}

func rareMatchIsFoundBeyondWhatOnePageLooksThrough(t *testing.T, n *node) {
	n.accept(conflicting("old", "job.failed"), webhook("new"))
	n.check(n.db().Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`UPDATE events SET id = 1000000 WHERE key = 'new'`)
		return err
	}))
	rare := api.Filter{Type: "job.failed"}
	page, err := n.ops().Events(t.Context(), api.ListRequest{Filter: rare})
	n.check(err)
	equal(t, "the first page is empty, and not the last", len(page.Events) == 0 && page.NextCursor != "", true)

	are(t, "found", n.list(rare), "old")
}

func statusCountsEventsAndRuns(t *testing.T, n *node) {
	counts := func() []int64 {
		s := n.status()
		return []int64{s.Events, s.Duplicates, s.Conflicts, s.Runs[api.Waiting], s.Runs[api.Running], s.Runs[api.Done], s.Runs[api.Dead]}
	}
	are(t, "empty", counts(), 0, 0, 0, 0, 0, 0, 0)

	n.accept(imported("imported"), reconciled("polled"))
	for i := range 10 {
		n.accept(webhook(fmt.Sprint(i), save))
	}
	tasks := n.claim(save, 6)
	for i, end := range []func(runs.Task) runs.Result{dead, done, done} {
		n.finish(end(tasks[i]))
	}
	conflict := conflicting("1", "job.failed")
	n.after(time.Minute).accept(webhook("0"), webhook("0"), webhook("imported"), webhook("polled"), conflict, conflict)
	are(t, "events, duplicates, conflicts, waiting, running, done and dead", counts(), 12, 4, 1, 4, 3, 2, 1)
}

func statusCountsAWebhookInTheCommitOfItsReconciledEvent(t *testing.T, n *node) {
	n.accept(reconciled("a"), webhook("a"), reconciled("b"), conflicting("b", "job.failed"))
	s := n.status()
	are(t, "duplicates and conflicts", []int64{s.Duplicates, s.Conflicts}, 1, 1)
}

func backlogSaysWhatHoldsEachStepUp(t *testing.T, n *node) {
	now := n.now().UTC()
	earlier := now.Add(-term)
	n.at(earlier).accept(webhook("a", save, audit))
	n = n.at(now)
	n.accept(webhook("b", save), webhook("c", save), webhook("d", save))
	n.claim(save, 1)
	n.finish(dead(n.claim(save, 1)[0]))
	n.pause(tell)
	n.announce(nodes.Node{ID: "node", Flows: routing.Flows{deliver("tell", "save")}, Down: []store.Queue{save}})

	b, err := n.ops().Backlog(t.Context())
	n.check(err)
	equal(t, "nodes", b.Nodes, 1)
	equal(t, "steps", b.Steps, []api.Step{
		{Scope: api.Scope(audit), Waiting: 1, WaitingSince: earlier, Unknown: true},
		{Scope: api.Scope(tell), Paused: true},
		{Scope: api.Scope(save), Waiting: 2, Running: 1, Dead: 1, WaitingSince: earlier, Down: true},
	})
	equal(t, "down once its node is gone", n.at(now.Add(term)).status().Steps[2].Down, false)
}
