package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
	"github.com/hookonce/hookonce/internal/worker/pull"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

func newPulledStep(name string) *step {
	s := newStep(name, refuse)
	s.Admits = func(string) bool { return true }
	return s
}

// A pullClient makes the requests of workers to a running node, for its first pulled step.
type pullClient struct {
	*pull.Dispatcher
	node  *worker.Worker
	t     *testing.T
	queue store.Queue
	stop  func()
}

// servePulls starts a node on a flow of steps.
func (n *node) servePulls(steps ...*step) *pullClient {
	first := slices.IndexFunc(steps, func(s *step) bool { return s.IsPulled() })
	w := worker.New(n.Store, worker.Config{Work: workOf(steps...), Grace: grace, Log: slog.New(slog.DiscardHandler)})
	c := &pullClient{Dispatcher: w.Dispatcher(), node: w, t: n.t, queue: steps[first].queue()}

	ctx, cancel := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	c.stop = func() {
		cancel()
		running.Wait()
	}
	n.t.Cleanup(c.stop)
	synctest.Wait()
	return c
}

func (c *pullClient) claim(name string, most int, wait time.Duration) (tasks []runs.Task) {
	c.t.Helper()
	err := c.Claim(c.t.Context(), c.queue, pull.ClaimOptions{Worker: name, Max: most, Wait: wait}, func(given []runs.Task) error {
		tasks = given
		return nil
	})
	if err != nil {
		c.t.Error(err)
	}
	return tasks
}

// claimOne returns a task that must come within a minute.
func (c *pullClient) claimOne(name string) runs.Task {
	c.t.Helper()
	tasks := c.claim(name, 1, time.Minute)
	if len(tasks) != 1 {
		c.t.Fatalf("%s got %d tasks, want 1", name, len(tasks))
	}
	return tasks[0]
}

func (c *pullClient) renew(t runs.Task) error { return c.Renew(c.t.Context(), pull.LeaseIDOf(t)) }

func (c *pullClient) done(t runs.Task, output string) error {
	return c.Done(c.t.Context(), pull.LeaseIDOf(t), json.RawMessage(output))
}

func (c *pullClient) fail(t runs.Task, cause error) error {
	return c.Fail(c.t.Context(), pull.LeaseIDOf(t), cause)
}

func wantLost(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, pull.ErrLeaseLost) {
		t.Errorf("%s: got %v, want a lost lease", what, err)
	}
}

func TestPulledTaskIsRenewedAndFinishedOnAnyNode(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		before, gpu, after := newStep("before", succeed), newPulledStep("gpu"), newStep("after", succeed)
		a, b := n.servePulls(before, gpu, after), n.another().servePulls(before, gpu, after)
		n.accept(before, "job")
		task := a.claimOne("box")
		equal(t, "the earlier output", string(task.Outputs["before"]), `"before"`)
		a.stop()
		for range 3 {
			equal(t, "tasks for another", len(b.claim("other", 1, worker.LeaseTerm/2)), 0)
			check(t, b.renew(task))
		}
		check(t, b.done(task, `{"url":"<a&b>"}`))
		synctest.Wait()
		n.wantState("job", store.Done)
		if output := string(after.calls()[0].Outputs["gpu"]); !strings.Contains(output, `"url"`) {
			t.Errorf("the next step got the output %s", output)
		}
		attempt := n.show("job").Attempts[1]
		equal(t, "worker", attempt.Worker, "box")
		equal(t, "duration", attempt.DurationMS, 30_000)
		equal(t, "worker of the next step", n.show("job").Attempts[2].Worker, "")
		equal(t, "calls of Do", len(gpu.calls()), 0)

		check(t, b.done(task, `{"url":"<a&b>"}`))
		wantLost(t, "done with another output", b.done(task, `1`))
		wantLost(t, "renew after done", b.renew(task))
		wantLost(t, "fail after done", b.fail(task, errRefused))
		n.wantAttempts("job", "", "", "")
	})
}

func TestWaitingClaimGetsARunAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		start := time.Now()
		equal(t, "tasks without waiting", len(c.claim("box", 1, 0)), 0)
		equal(t, "tasks after waiting", len(c.claim("box", 1, 1100*time.Millisecond)), 0)
		equal(t, "time", time.Since(start), 1100*time.Millisecond)

		// With one out, the claim asks for more than the step has room for.
		n.accept(s, "first")
		equal(t, "tasks without waiting", len(c.claim("box", 8, 0)), 1)
		time.AfterFunc(1234*time.Millisecond, func() { _, _ = intake.Accept(t.Context(), n.Store, newEvent(s, "second", 0)) })
		start = time.Now()
		equal(t, "tasks", len(c.claim("box", 8, time.Minute)), 1)
		equal(t, "time", time.Since(start), 1234*time.Millisecond)

		time.AfterFunc(time.Second, c.stop)
		start = time.Now()
		equal(t, "tasks at shutdown", len(c.claim("box", 1, time.Minute)), 0)
		equal(t, "time", time.Since(start), time.Second)
	})
}

func newEvent(s *step, key string, size int) intake.NewEvent {
	e := store.Event{Source: "sume", Key: key, Origin: store.Webhook, Body: make([]byte, size)}
	return intake.NewEvent{Event: e, Starts: []store.Queue{s.queue()}}
}

func TestVanishedWorkersTaskGoesToAnotherAheadOfTheBacklog(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		s.Concurrency = 1
		c := n.servePulls(s)
		n.accept(s, "job")
		pass(time.Second)
		n.accept(s, keys("later", 3)...)
		start := time.Now()
		lost := c.claimOne("gone")
		again := c.claimOne("heir")
		equal(t, "key", again.Event.Key, "job")
		between(t, "taken over after", time.Since(start), worker.LeaseTerm, 30*time.Second)
		wantLost(t, "late renew", c.renew(lost))
		wantLost(t, "late done", c.done(lost, `1`))
		check(t, c.done(again, `1`))
		wantLost(t, "late done with the same output", c.done(lost, `1`))
		n.wantAttempts("job", runs.WorkerGone, "")
		attempts := n.show("job").Attempts
		equal(t, "workers", attempts[0].Worker+" "+attempts[1].Worker, "gone heir")
	})
}

func TestTaskThatCrashesItsWorkersDiesAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		n.accept(s, "poison", "a", "b")
		for n.status().Runs[api.Dead] == 0 {
			tasks := c.claim("box", 8, 25*time.Second)
			pass(time.Millisecond)
			crashes := false
			for _, task := range tasks {
				check(t, c.renew(task))
				crashes = crashes || task.Event.Key == "poison"
			}
			for _, task := range tasks {
				if !crashes {
					check(t, c.done(task, `1`))
				}
			}
		}
		if run := n.show("poison").Runs[0]; run.State != api.Dead || !strings.Contains(run.Error, "crash its worker") {
			t.Errorf("the run is %+v", run)
		}
		for _, task := range c.claim("box", 8, time.Second) {
			check(t, c.done(task, `1`))
		}
		equal(t, "dead runs", n.status().Runs[api.Dead], 1)
	})
}

func TestResultIsTakenAfterTheServerWasAwayForLongerThanALease(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		s.Timeout = 15 * time.Second
		c := n.servePulls(s)
		n.accept(s, "job")
		task := c.claimOne("box")
		c.stop()
		pass(time.Hour)

		c = n.servePulls(s)
		equal(t, "tasks for a worker that is back first", len(c.claim("other", 1, 2*time.Second)), 0)
		check(t, c.done(task, `1`))
		n.wantAttempts("job", "")
	})
}

func TestPulledTaskTimesOutHoweverItIsRenewed(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		s.Timeout = 25 * time.Second
		c := n.servePulls(s)
		n.accept(s, "job")
		task := c.claimOne("box")
		pass(15 * time.Second)
		check(t, c.renew(task))
		pass(11 * time.Second)
		n.wantAttempts("job", "timed out after 25s")
		wantLost(t, "renew", c.renew(task))
		wantLost(t, "done", c.done(task, `1`))

		// A worker that vanishes before its time is up has not failed.
		c.claimOne("gone")
		pass(30 * time.Second)
		equal(t, "failures", c.claimOne("box").Failures, 1)
	})
}

func TestRunsSpendNoWindowWithoutAWorker(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		s.Retry = retry.Policy{First: 4 * time.Second, Max: 4 * time.Second, For: 10 * time.Second}
		c := n.servePulls(s)
		n.accept(s, "job")
		for range 2 {
			pass(20 * time.Second)
			check(t, c.fail(c.claimOne("box"), errRefused))
			n.wantState("job", store.Waiting)
		}
		// The waits after failures do count: 3 to 4 s each, and the last ends with the window.
		for n.show("job").Runs[0].State != api.Dead {
			check(t, c.fail(c.claimOne("box"), errRefused))
		}
		between(t, "attempts", len(n.show("job").Attempts), 4, 6)
	})
}

func TestWorkersFailureCanBePermanentOrAskForAWait(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		n.accept(s, "job")
		check(t, c.fail(c.claimOne("box"), &retry.Failure{Err: errRefused, After: 17 * time.Second}))
		start := time.Now()
		task := c.claimOne("box")
		equal(t, "wait", time.Since(start), 17*time.Second)
		equal(t, "attempt", task.Attempts, 2)
		check(t, c.fail(task, &retry.Failure{Err: errors.New("no face"), Permanent: true}))
		n.wantState("job", store.Dead)
		n.wantAttempts("job", errRefused.Error(), "no face")
	})
}

func TestConcurrencyBoundsTheTasksThatAreOutOnAllNodes(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		s.Concurrency = 3
		a, b := n.servePulls(s), n.another().servePulls(s)
		n.accept(s, keys("job", 10)...)
		tasks := a.claim("box", 2, 0)
		equal(t, "tasks of the first node", len(tasks), 2)
		equal(t, "tasks of the second", len(b.claim("box", 10, 0)), 1)
		equal(t, "tasks beyond the bound", len(a.claim("box", 10, time.Second)), 0)

		time.AfterFunc(time.Second, func() { _ = a.done(tasks[0], `1`) })
		start := time.Now()
		equal(t, "tasks after one has ended elsewhere", len(b.claim("box", 10, time.Minute)), 1)
		between(t, "wait", time.Since(start), time.Second, time.Second+worker.PollEvery)
	})
}

func TestTasksThatDoNotReachTheirWorkerAreGivenBack(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		claim := pull.ClaimOptions{Worker: "gone", Max: 8, Wait: time.Minute}
		hungUp, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		check(t, c.Claim(hungUp, c.queue, claim, func([]runs.Task) error { return errors.New("it was given tasks") }))

		n.accept(s, "a", "b")
		equal(t, "error", c.Claim(t.Context(), c.queue, claim, func([]runs.Task) error { return errRefused }), errRefused)
		tasks := c.claim("box", 8, 0)
		equal(t, "tasks", len(tasks), 2)
		equal(t, "attempt", tasks[0].Attempts, 1)
		n.wantAttempts("a")
	})
}

func TestLeaseLastsWhileASlowWorkerReceivesItsTask(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c, other := n.servePulls(s), n.another().servePulls(s)
		_, err := intake.Accept(t.Context(), n.Store, newEvent(s, "large", 100<<10))
		check(t, err)
		var task runs.Task
		check(t, c.Claim(t.Context(), c.queue, pull.ClaimOptions{Worker: "slow", Max: 1}, func(tasks []runs.Task) error {
			task = tasks[0]
			equal(t, "tasks for another", len(other.claim("other", 1, 30*time.Second)), 0)
			return nil
		}))
		equal(t, "bytes", len(task.Event.Body), 100<<10)
		check(t, other.done(task, `1`))
		n.wantState("large", store.Done)
	})
}

func TestPausedOrSkippedRunIsNotWorked(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		n.accept(s, "job")
		n.pause()
		equal(t, "tasks while paused", len(c.claim("box", 1, 2*time.Second)), 0)
		n.resume()
		task := c.claimOne("box")
		n.exec(`UPDATE runs SET state = 'skipped', due_at = NULL, token = token + 1`)
		wantLost(t, "renew", c.renew(task))
		wantLost(t, "done", c.done(task, `1`))
		n.wantState("job", store.Skipped)
	})
}

func TestLeaseOfOneStepIsNoneOfAnother(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		first, second := newPulledStep("first"), newPulledStep("second")
		c := n.servePulls(first, second)
		n.accept(first, "job")
		task := c.claimOne("box")
		other := task
		other.Step = "second"
		wantLost(t, "at another step", c.done(other, `1`))
		other = task
		other.Token++
		wantLost(t, "with another token", c.done(other, `1`))
		check(t, c.done(task, `1`))
		other.Step = "second"
		wantLost(t, "again at another step", c.done(other, `1`))
	})
}

func TestConditionOfAPulledStepNeedsNoWorker(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		gpu, after := newPulledStep("gpu"), newStep("after", succeed)
		gpu.If = func(t runs.Task) (bool, error) {
			if t.Event.Key == "broken" {
				return false, errors.New("no such field")
			}
			return strings.HasPrefix(t.Event.Key, "premium"), nil
		}
		c := n.servePulls(gpu, after)
		n.accept(gpu, append(keys("premium", 130), "plain", "broken")...)
		pass(2 * time.Second)
		n.wantState("plain", store.Done)
		n.wantState("broken", store.Dead)
		equal(t, "waiting", n.status().Runs[api.Waiting], 130)
		equal(t, "attempt", c.claimOne("box").Attempts, 1)

		// A claim that comes first passes over a run itself, and goes on to the next.
		n.exec(`UPDATE runs SET state = 'skipped', due_at = NULL WHERE state IN ('waiting', 'running')`)
		n.accept(gpu, "plain2", "premium")
		tasks := c.claim("box", 1, 0)
		if len(tasks) != 1 || tasks[0].Event.Key != "premium" {
			t.Errorf("the tasks are %+v", tasks)
		}
	})
}

func TestLargeRunsThatAreNotWantedNeedNoWorker(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		gpu := newPulledStep("gpu")
		gpu.If = func(runs.Task) (bool, error) { return false, nil }
		for _, key := range keys("large", 3) { // Any two are more than a node holds in memory.
			_, err := intake.Accept(t.Context(), n.Store, newEvent(gpu, key, 17<<20))
			check(t, err)
		}
		n.servePulls(gpu)
		pass(2 * time.Second)
		equal(t, "done", n.status().Runs[api.Done], 3)
	})
}

func TestReloadSwitchesAStepBetweenWorkersAndTheNode(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		pulled, local := newPulledStep("resize"), newStep("resize", succeed)
		c := n.servePulls(pulled)
		time.AfterFunc(time.Second, func() { c.node.SetWork(workOf(local)) })
		start := time.Now()
		equal(t, "tasks", len(c.claim("box", 1, time.Minute)), 0)
		equal(t, "wait of a claim whose step is no longer pulled", time.Since(start), time.Second)
		n.accept(local, "first")
		equal(t, "calls on the node", len(local.calls()), 1)

		c.node.SetWork(workOf(pulled))
		n.accept(pulled, "second")
		equal(t, "key of the worker's task", c.claimOne("box").Event.Key, "second")
	})
}

func TestFailuresOfWorkersAreNoOutage(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("laptop")
		c := n.servePulls(s)
		n.accept(s, keys("job", 20)...)
		for _, task := range c.claim("box", 8, 0) {
			check(t, c.fail(task, errRefused))
		}
		equal(t, "tasks after eight failures", len(c.claim("box", 8, 0)), 8)
	})
}

func TestNewestClaimGetsTheTask(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		var claims sync.WaitGroup
		defer claims.Wait()
		for _, name := range []string{"abandoned", "abandoned too", "live"} {
			claims.Go(func() {
				for _, task := range c.claim(name, 1, 10*time.Second) {
					check(t, c.done(task, `1`))
				}
			})
			pass(time.Second)
		}
		n.accept(s, "job")
		equal(t, "worker", n.show("job").Attempts[0].Worker, "live")
	})
}

func TestTaskThatNoWorkerTookUpIsNoCrash(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		n.accept(s, "job")
		for range 7 {
			c.claimOne("abandoned")
		}
		check(t, c.done(c.claimOne("live"), `1`))
		n.wantState("job", store.Done)
	})
}

func TestStatusSaysWhenAWorkerLastAsked(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newPulledStep("gpu")
		c := n.servePulls(s)
		want := func(note string, noWorker bool) {
			t.Helper()
			status := n.status()
			equal(t, "the step's note", words.Worker(status.Steps[0]), note)
			equal(t, "no worker", status.Steps[0].NoWorker, noWorker)
			equal(t, "a note of it", strings.Contains(strings.Join(status.Notes, ""), "no worker"), noWorker)
		}
		want("no worker has asked yet", false)
		n.accept(s, "a", "b")
		want("no worker has asked yet", true)
		task := c.claimOne("box")
		synctest.Wait()
		want("worker box last asked 0s ago", false)
		pass(time.Second)
		check(t, c.done(task, `1`))
		pass(15 * time.Second)
		want("worker box last asked 15s ago", false)
		c.stop()
		pass(time.Hour)
		n.servePulls(s)
		want("no worker: box last asked 1h ago", true)
	})
}
