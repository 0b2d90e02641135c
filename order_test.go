package hookonce_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/store/sqlite"
)

// A timedInbox is a running inbox in a bubble of synctest, with the sources "sume" and "staging".
type timedInbox struct {
	*hookonce.Inbox
	t     *testing.T
	ops   ops.Ops
	start time.Time

	mu    sync.Mutex
	notes []string
}

func withTimedInbox(t *testing.T, test func(*testing.T, *timedInbox)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		in := &timedInbox{t: t, start: time.Now()}
		s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hookonce.db"))
		in.must(err)
		defer s.Close()
		in.ops = ops.On(s)
		in.Inbox, err = hookonce.New(s, hookonce.Config{
			Sources: []hookonce.Source{sumeSource("sume"), sumeSource("staging")},
			Logger:  slog.New(slog.DiscardHandler),
		})
		in.must(err)

		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() {
			if err := in.Run(ctx); err != nil {
				t.Error(err)
			}
		})
		test(t, in)
	})
}

func (in *timedInbox) must(err error) {
	in.t.Helper()
	if err != nil {
		in.t.Fatal(err)
	}
}

// setFlow makes the only flow one that takes the events of both sources, with a group for each customer.
func (in *timedInbox) setFlow(steps ...hookonce.Step) {
	in.t.Helper()
	in.must(in.SetFlows([]hookonce.Flow{{
		Name: "billing", Sources: []string{"sume", "staging"}, Events: []string{"*"},
		Serial: []string{"body:customer"}, Steps: steps,
	}}))
}

// deliver posts a job for each key, which starts with its customer and a dash.
func (in *timedInbox) deliver(source string, keys ...string) {
	in.t.Helper()
	for _, key := range keys {
		customer, _, _ := strings.Cut(key, "-")
		body := fmt.Sprintf(`{"event":"job.completed","job_id":%q,"customer":%q}`, key, customer)
		req := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		signAs(req, body, signingSecret, time.Now())
		answer := httptest.NewRecorder()
		in.Handler(source).ServeHTTP(answer, req)
		if answer.Code != http.StatusNoContent {
			in.t.Fatalf("%s got %d", key, answer.Code)
		}
	}
}

// noting returns an action that notes its step and key, unless try fails.
func (in *timedInbox) noting(try func(*hookonce.Attempt) error) hookonce.ActionFunc {
	return func(_ context.Context, a *hookonce.Attempt) (any, error) {
		if try != nil {
			if err := try(a); err != nil {
				return nil, err
			}
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.notes = append(in.notes, a.Step+" "+a.Event.Key)
		return "ok", nil
	}
}

// after lets time pass, and returns what was noted since the last call.
func (in *timedInbox) after(d time.Duration) []string {
	time.Sleep(d)
	synctest.Wait()
	in.mu.Lock()
	defer in.mu.Unlock()
	notes := in.notes
	in.notes = nil
	return notes
}

func (in *timedInbox) wantAfter(d time.Duration, want ...string) {
	in.t.Helper()
	if got := in.after(d); !slices.Equal(got, want) {
		in.t.Errorf("after %v, got %q; want %q", time.Since(in.start), got, want)
	}
}

func (in *timedInbox) runOf(key string) api.Run {
	in.t.Helper()
	d, err := in.ops.Event(in.t.Context(), api.EventRequest{Key: key})
	in.must(err)
	return d.Runs[0]
}

func (in *timedInbox) isDown() bool {
	in.t.Helper()
	backlog, err := in.ops.Backlog(in.t.Context())
	in.must(err)
	return slices.ContainsFunc(backlog.Steps, func(s api.Step) bool { return s.Down })
}

func TestOrderHoldsThroughAnOutageAndItsProbes(t *testing.T) {
	withTimedInbox(t, func(t *testing.T, in *timedInbox) {
		in.setFlow(hookonce.Step{Name: "post", Retry: hookonce.Retry{First: time.Second}, Action: in.noting(func(a *hookonce.Attempt) error {
			// A probe that took a later run would find that it works.
			if time.Since(in.start) < 10*time.Second && strings.HasSuffix(a.Event.Key, "-1") {
				return hookonce.Outage(errors.New("refused"))
			}
			return nil
		})})
		customers := strings.Split("abcdef", "")
		for _, customer := range customers {
			in.deliver("sume", customer+"-1")
			in.deliver("staging", customer+"-2")
			in.deliver("sume", customer+"-3")
		}
		in.wantAfter(9 * time.Second)
		if !in.isDown() {
			t.Error("the step is not down, so nothing was probed")
		}
		notes := in.after(30 * time.Second)
		for _, customer := range customers {
			got := slices.DeleteFunc(slices.Clone(notes), func(note string) bool { return !strings.Contains(note, customer+"-") })
			if len(got) != 3 || !slices.IsSorted(got) {
				t.Errorf("got %q", got)
			}
		}
	})
}

func TestOrderHoldsWhenTheFlowIsReplaced(t *testing.T) {
	withTimedInbox(t, func(_ *testing.T, in *timedInbox) {
		slowly := in.noting(func(*hookonce.Attempt) error {
			time.Sleep(2 * time.Second)
			return nil
		})
		in.setFlow(hookonce.Step{Name: "old", Action: slowly}, hookonce.Step{Name: "kept", Action: slowly})
		in.deliver("sume", "a-1", "a-2")
		in.wantAfter(time.Second)

		// The held run waits at a step that is now gone.
		in.setFlow(hookonce.Step{Name: "new", Was: "none", Action: slowly}, hookonce.Step{Name: "kept", Action: slowly})
		in.deliver("sume", "a-3")
		in.wantAfter(20*time.Second, "old a-1", "new a-1", "kept a-1", "new a-2", "kept a-2", "new a-3", "kept a-3")
	})
}

func TestStepWhoseConditionIsFalseIsPassedOverWithoutItsDelay(t *testing.T) {
	withTimedInbox(t, func(t *testing.T, in *timedInbox) {
		isPremium := func(a *hookonce.Attempt) (bool, error) { return a.Event.Key == "premium-1", nil }
		in.setFlow(
			hookonce.Step{Name: "first", If: isPremium, Action: in.noting(nil)},
			hookonce.Step{Name: "later", If: isPremium, Delay: 10 * time.Second, Action: in.noting(nil)},
			hookonce.Step{Name: "last", Action: in.noting(nil)},
		)
		in.deliver("sume", "plain-1")
		in.wantAfter(time.Second, "last plain-1")
		run := in.runOf("plain-1")
		outputs, err := json.Marshal(run.Outputs)
		in.must(err)
		if got := fmt.Sprint(run.State, run.PassedOver, string(outputs)); got != `done[first later]{"first":null,"last":"ok","later":null}` {
			t.Errorf("the run is %s", got)
		}

		in.deliver("sume", "premium-1")
		in.wantAfter(10*time.Second-time.Millisecond, "first premium-1")
		in.wantAfter(time.Second, "later premium-1", "last premium-1")
	})
}

func TestConditionThatFailsKillsItsRunAtItsOwnStep(t *testing.T) {
	withTimedInbox(t, func(t *testing.T, in *timedInbox) {
		broken := func(a *hookonce.Attempt) (bool, error) {
			if a.Event.Key == "panics-1" {
				panic("no such field")
			}
			return true, errors.New("no such field")
		}
		in.setFlow(
			hookonce.Step{Name: "first", Action: in.noting(nil)},
			hookonce.Step{Name: "second", If: broken, Action: in.noting(nil)},
		)
		for _, key := range []string{"fails-1", "panics-1"} {
			in.deliver("sume", key)
			in.wantAfter(time.Second, "first "+key)
			if run := in.runOf(key); run.State != api.Dead || run.Step != "second" || !strings.Contains(run.Error, "no such field") {
				t.Errorf("the run is %+v", run)
			}
		}
	})
}

func TestSnoozeSpendsNoRetryWindowAndIsNoOutage(t *testing.T) {
	withTimedInbox(t, func(t *testing.T, in *timedInbox) {
		// The window has room for both failures, and not for one snooze.
		retry := hookonce.Retry{First: time.Second, For: 6 * time.Second}
		in.setFlow(hookonce.Step{Name: "poll", Retry: retry, Action: in.noting(func(a *hookonce.Attempt) error {
			switch {
			case a.Event.Key == "a-1" && (a.Number == 1 || a.Number == 3):
				return errors.New("refused")
			case a.Number <= 2:
				return fmt.Errorf("not ready: %w", hookonce.Snooze(10*time.Second))
			}
			return nil
		})})
		in.deliver("sume", "a-1", "b-1", "c-1", "d-1", "e-1", "f-1", "g-1")
		in.wantAfter(5 * time.Second)
		if in.isDown() {
			t.Error("the step counts as down")
		}
		if why := words.WhyWaiting(in.runOf("b-1")); why != "snoozed, and due in 5s" {
			t.Errorf("a snoozed run says %q", why)
		}
		in.wantAfter(10*time.Second, "poll a-1")
		if notes := in.after(6 * time.Second); len(notes) != 6 {
			t.Errorf("got %q; want the six others", notes)
		}
	})
}
