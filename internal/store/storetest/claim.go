package storetest

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/runs"
)

var claimTests = []test{
	claimTakesTheLongestDueUpToItsLimit,
	probeChoosesTheNewestUntriedRunOrAnyThatIsDue,
	delayedRunComesBackWithItsProgress,
	nextStepStartsAfreshWithEarlierOutputs,
	pauseHoldsOnlyWhatItNames,
	racingNodesNeverClaimTheSameRun,
}

// acceptInTurn accepts keys a minute apart, the last a minute ago.
func (n *node) acceptInTurn(q store.Queue, keys ...string) {
	n.t.Helper()
	for i, key := range keys {
		n.after(time.Duration(i-len(keys)) * time.Minute).accept(webhook(key, q))
	}
}

func claimTakesTheLongestDueUpToItsLimit(t *testing.T, n *node) {
	n.accept(webhook("newest", save), webhook("other step", tell), webhook("other flow", store.Queue{Flow: "audit", Step: save.Step}))
	n.acceptInTurn(save, "c", "b", "a")
	are(t, "first claim", keysOf(n.claim(save, 2)), "b", "c")
	are(t, "second claim", keysOf(n.claim(save, 1)), "a")
	are(t, "third claim", keysOf(n.claim(save, 5)), "newest")
	are(t, "fourth claim", keysOf(n.claim(save, 5)))
	are(t, "runs", n.runs("a"), "deliver/save running")
}

func probeChoosesTheNewestUntriedRunOrAnyThatIsDue(t *testing.T, n *node) {
	n.acceptInTurn(save, "failed first", "failed last", "not due", "untried", "newest untried")
	for _, delay := range []time.Duration{time.Minute, 2 * time.Minute, term} {
		n.finish(failed(n.claim(save, 1)[0], delay))
	}
	later := n.after(3 * time.Minute)
	choose := func(probe runs.Probe) int64 {
		event, err := store.Read(t.Context(), later.Store, func(v store.View) (int64, error) {
			return runs.ChooseProbe(v, save, probe)
		})
		n.check(err)
		return event
	}
	chosen := map[int64]bool{}
	for range 100 {
		chosen[choose(runs.AnyDue)] = true
	}
	equal(t, "different runs chosen at random", len(chosen), 4)

	for _, want := range []string{"newest untried", "untried", "failed last", "failed first"} {
		request := runs.LeaseRequest{Queue: save, Limit: 1, Term: term, Pick: runs.OneRun, Event: choose(runs.NewestUntried)}
		are(t, "probe", keysOf(later.claimWith(request)), want)
	}
	equal(t, "event with none due", choose(runs.AnyDue), int64(0))
}

func delayedRunComesBackWithItsProgress(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	first := n.claimOnly(save)
	equal(t, "first attempt", []any{first.Progress, first.Idle, first.Nonce}, []any{runs.Progress{Attempts: 1}, time.Duration(0), ""})
	r := failed(first, term)
	r.Spent = 71*time.Hour + time.Nanosecond
	n.finish(r)

	run := n.show("job").Runs[0]
	equal(t, "run", []any{run.State, run.Error, run.Since}, []any{api.Waiting, "refused", first.Event.ReceivedAt})
	between(t, "due at", run.DueAt, first.StartedAt.Add(term), n.now().Add(term))
	are(t, "claimed early", keysOf(n.after(term/2).claim(save, 1)))
	second := n.after(term).claimOnly(save)
	equal(t, "progress", second.Progress, runs.Progress{Attempts: 2, Failures: 1, Spent: r.Spent})
	equal(t, "idle", second.Idle, second.StartedAt.Sub(first.StartedAt))
}

func nextStepStartsAfreshWithEarlierOutputs(t *testing.T, n *node) {
	const output = `{"big":12345678901234567890,"nul":"\u0000"}`
	n.accept(webhook("job", save))
	n.finish(failed(n.claimOnly(save), 0))
	n.finish(advanced(n.claimOnly(save), output, tell.Step))
	equal(t, "error of a step that it has got past", n.show("job").Runs[0].Error, "")
	are(t, "claimed at the finished step", keysOf(n.claim(save, 1)))

	task := n.claimOnly(tell)
	equal(t, "outputs", task.Outputs, store.Outputs{"save": []byte(output)})
	equal(t, "progress", []any{task.Progress, task.Idle}, []any{runs.Progress{Attempts: 1}, time.Duration(0)})
	n.finish(done(task))

	var attempts []string
	for _, a := range n.show("job").Attempts {
		attempts = append(attempts, fmt.Sprintf("%s/%s #%d %vms %s", a.Flow, a.Step, a.Number, a.DurationMS, a.Error))
	}
	are(t, "attempts", attempts, "deliver/save #1 1.5ms refused", "deliver/save #2 1.5ms ", "deliver/tell #1 1.5ms ")
	equal(t, "outputs shown", n.show("job").Runs[0].Outputs, task.Outputs)
}

func pauseHoldsOnlyWhatItNames(t *testing.T, n *node) {
	n.accept(webhook("a", save, audit), webhook("b", tell))
	claimable := func() (queues []store.Queue) {
		for _, q := range []store.Queue{save, tell, audit} {
			for _, task := range n.claim(q, 1) {
				queues = append(queues, q)
				n.finish(failed(task, 0))
			}
		}
		return queues
	}
	for pause, want := range map[store.Queue][]store.Queue{save: {tell, audit}, {Flow: "deliver"}: {audit}, {}: nil} {
		n.pause(pause)
		are(t, fmt.Sprintf("with %q paused", pause), claimable(), want...)
		n.resumeAll()
	}
	are(t, "once resumed", claimable(), save, tell, audit)
}

func racingNodesNeverClaimTheSameRun(t *testing.T, n *node) {
	var want []string
	var events []intake.NewEvent
	for i := range 100 {
		want = append(want, fmt.Sprintf("%03d", i))
		events = append(events, webhook(want[i], save))
	}
	n.accept(events...)

	nodes := []*node{n, n.another()}
	claimed := make([][]runs.Task, 6)
	var wg sync.WaitGroup
	for i := range claimed {
		wg.Go(func() {
			for range events {
				tasks, err := runs.Acquire(nodes[i%2].Store, runs.LeaseRequest{Queue: save, Limit: 3, Term: term, Pick: runs.Pick(i % 3)})
				if err != nil {
					t.Error(err)
				}
				if len(tasks) == 0 {
					return
				}
				claimed[i] = append(claimed[i], tasks...)
			}
		})
	}
	wg.Wait()
	are(t, "claimed", keysOf(slices.Concat(claimed...)), want...)
}
