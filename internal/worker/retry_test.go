package worker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

func TestRetriesDoubleUntilTheWindowEndsInDead(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		n.upkeep = 10 * time.Minute
		s := newStep("forward", refuse)
		n.work(s)
		n.accept(s, "job")

		// Each wait is read from the store, where the slow poll cannot blur it.
		start, full, jittered := time.Now(), s.Retry.First, 0
		for run := n.show("job").Runs[0]; run.State != api.Dead; run = n.show("job").Runs[0] {
			calls := s.calls()
			wait := run.DueAt.Sub(calls[len(calls)-1].at)
			left := start.Add(s.Retry.For).Sub(calls[len(calls)-1].at)
			between(t, fmt.Sprint("wait ", len(calls)), wait, min(full*3/4, left)-time.Microsecond, full)
			if wait < full-time.Microsecond {
				jittered++
			}
			full = min(2*full, s.Retry.Max)

			pass(time.Until(run.DueAt) - time.Millisecond)
			equal(t, "calls before it is due", len(s.calls()), len(calls))
			if pass(2 * time.Millisecond); len(s.calls()) == len(calls) {
				pass(n.upkeep)
			}
			if t.Failed() || len(calls) > 200 {
				t.Fatalf("gave up after %d attempts", len(calls))
			}
		}
		calls := s.calls()
		between(t, "last attempt", calls[len(calls)-1].at.Sub(start), s.Retry.For-time.Millisecond, s.Retry.For+n.upkeep)
		between(t, "jittered waits", jittered, len(calls)/2, len(calls))
		equal(t, "recorded attempts", len(n.show("job").Attempts), len(calls))
	})
}

func TestRetryAfterIsHonouredUpToADay(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, 3 * time.Hour: 3 * time.Hour, 1000 * time.Hour: 24 * time.Hour} {
		t.Run(asked.String(), func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				s := newStep("forward", fail(&retry.Failure{Err: errRefused, After: asked}))
				n.work(s)
				n.accept(s, "job")
				equal(t, "due in", time.Until(n.show("job").Runs[0].DueAt), want)
			})
		})
	}
}

func TestTimeWithoutAChanceDoesNotUseTheWindow(t *testing.T) {
	const window = time.Minute
	for name, interrupt := range map[string]func(n *node, s *step, stop func()){
		"paused": func(n *node, _ *step, _ func()) {
			n.pause()
			pass(2 * window)
			n.resume()
		},
		"switched off": func(n *node, s *step, stop func()) {
			stop()
			pass(1000 * time.Hour)
			n.work(s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(_ *testing.T, n *node) {
				s := newStep("forward", refuse)
				s.Retry = retry.Policy{First: 5 * time.Second, Max: 5 * time.Second, For: window}
				stop := n.work(s)
				n.accept(s, "job")
				pass(window / 2)

				interrupt(n, s, stop)
				pass(window/2 - time.Second)
				n.wantState("job", store.Waiting)
				pass(2 * s.Retry.Max) // What was used before still counts.
				n.wantState("job", store.Dead)
			})
		})
	}
}
