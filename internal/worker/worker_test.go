package worker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
)

const cutOffByShutdown = "cut off: the node was shutting down"

func TestStepsRunInOrderAndSeeEarlierOutputs(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		save, forward, tell := newStep("save", take(time.Second)), newStep("forward", atFirst(refuse)), newStep("tell", succeed)
		n.work(save, forward, tell)
		n.accept(save, "job")
		pass(time.Minute)

		n.wantState("job", store.Done)
		n.wantAttempts("job", "", errRefused.Error(), "", "")
		equal(t, "outputs that the first step saw", len(save.calls()[0].Outputs), 0)
		equal(t, "outputs that the last step saw", fmt.Sprintf("%s", tell.calls()[0].Outputs), `map[forward:"forward" save:"save"]`)
		equal(t, "the last step's attempt", tell.calls()[0].Progress, runs.Progress{Attempts: 1})
		equal(t, "the first attempt's duration", n.show("job").Attempts[0].DurationMS, 1000)
	})
}

func TestNewWorkDoesNotWaitForThePoll(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		save, tell := newStep("save", succeed), newStep("tell", succeed)
		n.work(save, tell)
		for range 3 { // No time passes, so only a wake-up can move a run.
			n.accept(save, keys(fmt.Sprint(len(tell.calls()), "-"), 20)...)
		}
		equal(t, "done", n.status().Runs[api.Done], 60)
	})
}

func TestWorkFromAnotherProcessStartsWithinASecond(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		save := newStep("save", succeed)
		n.work(save)
		n.another().accept(save, "job")
		pass(time.Second)
		n.wantState("job", store.Done)
	})
}

func TestTwoNodesDoEachStepOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		save, tell := newStep("save", take(time.Second)), newStep("tell", succeed)
		n.accept(save, keys("job", 64)...)
		n.work(save, tell)
		n.another().work(save, tell)
		pass(5 * time.Second) // One node alone would need eight.
		equal(t, "done", n.status().Runs[api.Done], 64)
		equal(t, "calls", len(save.calls())+len(tell.calls()), 2*64)
	})
}

func TestConcurrencyBoundsAStepAndHoldsUpNoOther(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		save, slow := newStep("save", succeed), newStep("slow", take(time.Second))
		slow.Concurrency = 3
		n.work(save, slow)
		n.accept(save, keys("job", 12)...)
		equal(t, "saved", len(save.calls()), 12)
		for _, want := range []int{3, 6, 9, 12} {
			equal(t, "started", len(slow.calls()), want)
			pass(time.Second)
		}
	})
}

func TestRateSpacesAttempts(t *testing.T) {
	for _, rate := range []float64{0.1, 3, 7, 20, 100} {
		t.Run(fmt.Sprint(rate), func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				s := newStep("forward", succeed)
				s.Rate = rate
				n.work(s)
				pass(10 * time.Second) // Idle time earns no burst.
				n.accept(s, keys("job", 30)...)
				pass(time.Duration(20 / rate * float64(time.Second)))
				between(t, "attempts in the time of 20", len(s.calls()), 20, 21+int(rate/20))
			})
		})
	}
}

func TestPauseLetsRunningStepsFinishAndStartsNoMore(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		s := newStep("save", take(3*time.Second))
		stop := n.work(s)
		n.accept(s, "running")
		n.pause()
		n.accept(s, "held")
		pass(5 * time.Second)
		n.wantState("running", store.Done)
		stop()
		n.work(s)
		pass(5 * time.Second)
		n.wantState("held", store.Waiting)

		n.resume()
		pass(time.Second)
		n.wantState("held", store.Running)
	})
}

func TestShutdownLetsStepsFinishAndStartsNoMore(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		save, tell := newStep("save", take(grace/2)), newStep("tell", succeed)
		save.Concurrency = 1
		stop := n.work(save, tell)
		n.accept(save, "a", "b")
		equal(t, "live nodes", n.status().Nodes, 1)
		start := time.Now()
		stop()

		equal(t, "shutdown took", time.Since(start), grace/2)
		equal(t, "calls", len(save.calls())+len(tell.calls()), 1)
		n.wantAttempts(save.calls()[0].Event.Key, "")
		equal(t, "waiting", n.status().Runs[api.Waiting], 2)
		equal(t, "live nodes", n.status().Nodes, 0)
	})
}

func TestShutdownGivesBackWhatOutlastsTheGrace(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("save", atFirst(take(time.Hour)))
		s.Retry.For = time.Second // A failure would be final.
		stop := n.work(s)
		n.accept(s, "job")
		pass(worker.LeaseTerm / 2) // The lease must be renewed during the grace.
		start := time.Now()
		stop()
		equal(t, "shutdown took", time.Since(start), grace)
		n.wantState("job", store.Waiting)

		n.work(s)
		n.wantAttempts("job", cutOffByShutdown, "")
		equal(t, "progress", s.calls()[1].Progress, runs.Progress{Attempts: 2})
	})
}
