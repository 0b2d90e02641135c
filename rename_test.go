package hookonce_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/store/sqlite"
)

// An edited is a store on which one version of a configuration after another runs, on simulated time.
type edited struct {
	t     *testing.T
	path  string
	store *hookonce.Store
	inbox *hookonce.Inbox
	stop  func()

	mu      sync.Mutex
	calls   []*hookonce.Attempt
	failing map[string]bool // By step.
}

func withEdits(t *testing.T, test func(*testing.T, *edited)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		test(t, &edited{t: t, path: filepath.Join(t.TempDir(), "hookonce.db"), stop: func() {}, failing: map[string]bool{}})
	})
}

// config reads a source and its steps, such as "shop" and "save tell<mail log+1h".
// What follows < is the value of Was, and what follows + is a delay.
func (e *edited) config(source, steps string) hookonce.Config {
	name, was, _ := strings.Cut(source, "<")
	flow := hookonce.Flow{Name: "deliver", Source: name, Events: []string{"*"}}
	for word := range strings.FieldsSeq(steps) {
		word, delay, _ := strings.Cut(word, "+")
		step := hookonce.Step{Action: hookonce.ActionFunc(e.do), Retry: hookonce.Retry{First: time.Minute}}
		step.Name, step.Was, _ = strings.Cut(word, "<")
		step.Delay, _ = time.ParseDuration(delay)
		flow.Steps = append(flow.Steps, step)
	}
	return hookonce.Config{
		Sources: []hookonce.Source{{Name: name, Was: was, Provider: hookonce.App{}}},
		Flows:   []hookonce.Flow{flow},
		Logger:  slog.New(slog.DiscardHandler),
	}
}

func (e *edited) do(_ context.Context, a *hookonce.Attempt) (any, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls = append(e.calls, a)
	if e.failing[a.Step] {
		return nil, errors.New("refused")
	}
	return "made by " + a.Step, nil
}

func (e *edited) fail(step string, fails bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failing[step] = fails
}

func (e *edited) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *edited) open() *hookonce.Store {
	s, err := sqlite.Open(e.t.Context(), e.path)
	e.check(err)
	e.t.Cleanup(func() { e.check(s.Close()) })
	return s
}

// restart runs a version in place of the last.
func (e *edited) restart(source, steps string) {
	e.t.Helper()
	e.stop()
	e.store = e.open()
	e.inbox, e.stop = e.run(e.store, e.config(source, steps))
}

func (e *edited) run(s *hookonce.Store, c hookonce.Config) (inbox *hookonce.Inbox, stop func()) {
	e.t.Helper()
	inbox, err := hookonce.New(s, c)
	e.check(err)
	ctx, cancel := context.WithCancel(e.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = inbox.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	e.t.Cleanup(stop)
	e.pass(2 * time.Second)
	return inbox, stop
}

func (e *edited) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (e *edited) publish(inbox *hookonce.Inbox, source, key string) (fresh bool) {
	e.t.Helper()
	fresh, err := inbox.Publish(e.t.Context(), hookonce.Event{Source: source, Key: key, Type: "made", Body: []byte("{}")})
	e.check(err)
	e.pass(2 * time.Second)
	return fresh
}

// wantCalls checks the steps that have been called, and returns the calls.
func (e *edited) wantCalls(want string) []*hookonce.Attempt {
	e.t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	var steps []string
	for _, a := range e.calls {
		steps = append(steps, a.Step)
	}
	if got := strings.Join(steps, " "); got != want {
		e.t.Fatalf("the steps called are %q, want %q", got, want)
	}
	return slices.Clone(e.calls)
}

func (e *edited) result(source, key string) hookonce.RunResult {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.t.Context(), 10*time.Second)
	defer cancel()
	result, err := e.inbox.Wait(ctx, source, key)
	e.check(err)
	return result.Runs["deliver"]
}

func TestRenamedSourceKeepsItsKeysExpectationsAndIdempotencyKeys(t *testing.T) {
	withEdits(t, func(t *testing.T, e *edited) {
		e.fail("mail", true)
		e.restart("shop", "mail")
		e.publish(e.inbox, "shop", "a")
		e.check(e.inbox.Expect(t.Context(), "shop", "b", hookonce.Expectation{Labels: map[string]string{"order": "17"}}))

		_, err := hookonce.New(e.open(), e.config("prod", "mail"))
		if err == nil || !strings.Contains(err.Error(), "was: shop") || !strings.Contains(err.Error(), "was: none") {
			t.Fatalf("a rename without Was gave %v", err)
		}
		e.fail("mail", false)
		e.restart("prod<shop", "mail")
		if e.publish(e.inbox, "prod", "a") {
			t.Error("a known key was new under the new name")
		}
		e.pass(time.Minute)
		e.publish(e.inbox, "prod", "b")
		calls := e.wantCalls("mail mail mail")
		if calls[1].IdempotencyKey != calls[0].IdempotencyKey || calls[1].Event.Source != "prod" {
			t.Errorf("the attempt before the rename is %+v, and the one after it %+v", calls[0], calls[1])
		}
		if calls[2].Event.Labels["order"] != "17" {
			t.Errorf("the expected job has the labels %v", calls[2].Event.Labels)
		}
	})
}

func TestNodesWithTheOldAndTheNewNamesShareTheWork(t *testing.T) {
	for _, steps := range []string{"save tell<mail log", "save tell log"} {
		t.Run(steps, func(t *testing.T) {
			withEdits(t, func(t *testing.T, e *edited) {
				e.restart("shop", "save mail log")
				renamed, _ := e.run(e.open(), e.config("prod<shop", steps))
				e.publish(e.inbox, "shop", "a")
				e.publish(renamed, "prod", "b")
				if e.publish(renamed, "prod", "a") || e.publish(e.inbox, "shop", "b") {
					t.Error("a key was new under the other name")
				}
				e.restart("prod", "save tell<mail log")
				e.pass(5 * time.Second)
				e.stop()
				sent := map[string]int{}
				for _, a := range e.calls {
					sent[a.Event.Key+" "+strings.Replace(a.Step, "mail", "tell", 1)]++
				}
				if got := fmt.Sprint(sent); got != "map[a log:1 a save:1 a tell:1 b log:1 b save:1 b tell:1]" {
					t.Errorf("the steps were called %s", got)
				}
			})
		})
	}
}

func TestRenamedStepKeepsItsResult(t *testing.T) {
	withEdits(t, func(t *testing.T, e *edited) {
		e.restart("shop", "mail log")
		e.publish(e.inbox, "shop", "finished")
		e.fail("log", true)
		e.publish(e.inbox, "shop", "waiting")
		e.fail("log", false)
		e.restart("shop", "tell<mail log")
		e.pass(time.Minute)
		calls := e.wantCalls("mail log mail log log")
		if got := fmt.Sprintf("%s", calls[4].Outputs); got != `map[tell:"made by mail"]` {
			t.Errorf("the next step got the outputs %s", got)
		}
		if got := string(e.result("shop", "finished").Outputs["tell"]); got != `"made by mail"` {
			t.Errorf("a run that finished earlier has the output %s", got)
		}
	})
}

func TestRenamedStepKeepsItsPauseAndIdempotencyKey(t *testing.T) {
	for _, steps := range []string{"tell<mail", "tell"} {
		t.Run(steps, func(t *testing.T) {
			withEdits(t, func(t *testing.T, e *edited) {
				e.fail("mail", true)
				e.restart("shop", "mail")
				e.publish(e.inbox, "shop", "a")
				e.check(runs.AddPause(t.Context(), store.Unwrap(e.store), store.Queue{Flow: "deliver", Step: "mail"}, "repairs"))
				e.restart("shop", steps)
				e.publish(e.inbox, "shop", "b")
				e.pass(time.Minute)
				e.wantCalls("mail")

				_, err := runs.Resume(t.Context(), store.Unwrap(e.store), store.Queue{Flow: "deliver"})
				e.check(err)
				e.pass(2 * time.Second)
				calls := e.wantCalls("mail tell tell")
				again := calls[1+slices.IndexFunc(calls[1:], func(a *hookonce.Attempt) bool { return a.Event.Key == "a" })]
				if again.IdempotencyKey != calls[0].IdempotencyKey {
					t.Error("the idempotency key has changed")
				}
			})
		})
	}
}

func TestRunWaitsToHearWhetherAStepIsNewOrRenamed(t *testing.T) {
	for answer, want := range map[string]string{
		"tell<mail log": "mail log tell log log",
		"tell<none log": "mail log tell log tell log",
		"mail log":      "mail log tell log log",
	} {
		t.Run(answer, func(t *testing.T) {
			withEdits(t, func(t *testing.T, e *edited) {
				e.fail("log", true)
				e.restart("shop", "mail log")
				e.publish(e.inbox, "shop", "old")
				e.fail("log", false)
				e.restart("shop", "tell log")
				e.pass(time.Minute)
				e.publish(e.inbox, "shop", "new")
				e.wantCalls("mail log tell log")
				run := e.result("shop", "old")
				if run.State != "waiting" || !strings.Contains(run.Error, "was: mail") || !strings.Contains(run.Error, "was: none") {
					t.Fatalf("the run that has done the old step is %+v", run)
				}

				e.check(e.inbox.SetFlows(e.config("shop", answer).Flows))
				e.pass(5 * time.Second)
				e.wantCalls(want)
			})
		})
	}
}

func TestEditDoesNotStartADelayAgain(t *testing.T) {
	for steps, want := range map[string]string{
		"save check mail+2m":      "save check mail",
		"save tell<mail+2m":       "save tell",
		"save tell+2m":            "save tell",
		"check save tell<mail+2m": "save check tell",
	} {
		t.Run(steps, func(t *testing.T) {
			withEdits(t, func(_ *testing.T, e *edited) {
				e.restart("shop", "save mail+2m")
				e.publish(e.inbox, "shop", "a")
				e.pass(time.Minute)
				e.restart("shop", steps)
				e.pass(50 * time.Second)
				e.wantCalls("save")
				e.pass(10 * time.Second)
				e.wantCalls(want)
			})
		})
	}
}

func TestInboxesOnOneStoreAreIndependent(t *testing.T) {
	withEdits(t, func(t *testing.T, e *edited) {
		e.restart("shop", "mail")
		other := e.config("blog", "post")
		other.Flows[0].Name = "publish"
		_, stopOther := e.run(e.store, other)

		waited := make(chan error, 1)
		go func() {
			_, err := e.inbox.Wait(t.Context(), "shop", "a")
			waited <- err
		}()
		e.pass(time.Second)
		stopOther()
		e.publish(e.inbox, "shop", "a")
		e.check(<-waited)
		e.stop()
		if _, err := e.inbox.Wait(t.Context(), "shop", "b"); !errors.Is(err, hookonce.ErrStopped) {
			t.Errorf("a wait on a stopped inbox gave %v", err)
		}
	})
}

func TestTwoStepsThatAreReplacedAtOnceAreEachDoneOnce(t *testing.T) {
	withEdits(t, func(_ *testing.T, e *edited) {
		e.restart("shop", "a b")
		edited, _ := e.run(e.open(), e.config("shop", "c d"))
		e.fail("d", true)
		e.publish(edited, "shop", "job")
		e.fail("d", false)
		e.check(edited.SetFlows(e.config("shop", "c<a d<b").Flows))
		e.stop()
		e.pass(time.Minute)
		e.wantCalls("c d d")
	})
}

func TestOnlyOneReplacementInheritsAnIdempotencyKey(t *testing.T) {
	withEdits(t, func(t *testing.T, e *edited) {
		e.fail("a", true)
		e.restart("shop", "a")
		e.publish(e.inbox, "shop", "job")
		e.restart("shop", "c d")
		calls := e.wantCalls("a c d")
		if calls[1].IdempotencyKey != calls[0].IdempotencyKey || calls[2].IdempotencyKey == calls[0].IdempotencyKey {
			t.Errorf("the keys are %s, %s and %s", calls[0].IdempotencyKey, calls[1].IdempotencyKey, calls[2].IdempotencyKey)
		}
	})
}
