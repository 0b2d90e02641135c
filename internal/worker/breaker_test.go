package worker_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

var errUnavailable = retry.Unavailable(errors.New("503 Service Unavailable"))

// failBad fails the runs whose keys begin with "bad".
func failBad(err error) action {
	return func(_ context.Context, t runs.Task) error {
		if strings.HasPrefix(t.Event.Key, "bad") {
			return err
		}
		return nil
	}
}

func TestBacklogOfALongOutageIsOnlyProbedAndThenDrainsAtItsRate(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		const rate, arrivals = 2, 20
		outage, backlog := 15*time.Minute, 500
		if *long {
			outage, backlog = 3*time.Hour, 6000
		}
		n.upkeep = 25 * time.Second
		back := time.Now().Add(outage)
		save := newStep("save", succeed)
		forward := newStep("forward", func(context.Context, runs.Task) error {
			if time.Now().Before(back) {
				return errUnavailable
			}
			return nil
		})
		forward.Rate = rate
		n.accept(forward, keys("waiting", backlog-arrivals)...)
		n.exec(`UPDATE runs SET outputs = '{"save":null}'`) // To save each of these would only cost time.
		n.work(save, forward)
		for _, key := range keys("new", arrivals) {
			n.accept(save, key)
			equal(t, "step of a run accepted just now", n.show(key).Runs[0].Step, "forward")
			pass(outage/arrivals - time.Millisecond)
		}

		s := n.status()
		equal(t, "waiting", s.Runs[api.Waiting], int64(backlog))
		equal(t, "shown as down", s.Steps[1].Down, true)
		probes, tried := forward.calls(), map[string]bool{}
		for _, c := range probes {
			tried[c.Event.Key] = true
		}
		between(t, "probes", len(probes), int(outage/time.Minute), int(outage/(5*time.Second))+40)
		between(t, "different runs among them", len(tried), len(probes)/3, len(probes))

		pass(30 * time.Second)
		before := len(forward.calls())
		n.accept(save, "during the drain")
		equal(t, "saved", len(save.calls()), arrivals+1)
		pass(30 * time.Second)
		between(t, "attempts in the second half of the first minute", len(forward.calls())-before, 30*rate-1, 30*rate+1)
		s = n.status()
		equal(t, "shown as down", s.Steps[1].Down, false)
		equal(t, "dead", s.Runs[api.Dead], 0)
	})
}

func TestWholeBacklogIsDueWhenTheTargetReturns(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		n.upkeep = 10 * time.Second
		back := time.Now().Add(20 * time.Minute) // Long enough for a run to back off by minutes.
		s := newStep("forward", func(context.Context, runs.Task) error {
			if time.Now().Before(back) {
				return errUnavailable
			}
			return nil
		})
		n.work(s)
		n.accept(s, keys("job", 10)...)
		pass(time.Until(back) + time.Minute)
		equal(t, "done", n.status().Runs[api.Done], 10)
	})
}

// goodBetweenBad is a backlog with bad jobs at both ends.
var goodBetweenBad = slices.Concat(keys("bad-", 300), keys("good", 500), keys("bad", 300))

func TestOnlyAnUnavailableTargetOpensTheBreaker(t *testing.T) {
	for name, failure := range map[string]action{
		"an error":  failBad(errors.New("500 Internal Server Error")),
		"a refusal": failBad(retry.Refused(errors.New("400 Bad Request"))),
		"a timeout": func(ctx context.Context, t runs.Task) error {
			if strings.HasPrefix(t.Event.Key, "bad") {
				return take(time.Hour)(ctx, t)
			}
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				s := newStep("forward", failure)
				s.Timeout = 10 * time.Millisecond
				n.accept(s, goodBetweenBad...)
				n.work(s)
				pass(time.Second)
				equal(t, "attempts", len(s.calls()), len(goodBetweenBad))
				equal(t, "done", n.status().Runs[api.Done], 500)
				equal(t, "shown as down", n.status().Steps[0].Down, false)
			})
		})
	}
}

func TestBadJobsThatLookLikeAnOutageDoNotHideGoodOnes(t *testing.T) {
	for name, c := range map[string]struct {
		backlog []string
		good    int64
	}{
		"hundreds on both sides": {goodBetweenBad, 500},
		"hundreds in front":      {slices.Concat(keys("bad", 300), keys("good", 20)), 20},
		"hundreds behind":        {slices.Concat(keys("bad-", 4), keys("good", 20), keys("bad", 300)), 20},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				s := newStep("forward", failBad(errUnavailable))
				n.accept(s, c.backlog...)
				n.work(s)
				start := time.Now()
				for n.status().Runs[api.Done] < c.good {
					if time.Since(start) > 2*time.Minute {
						t.Fatalf("%d of %d good jobs are done", n.status().Runs[api.Done], c.good)
					}
					pass(time.Second)
				}
				t.Logf("the good jobs took %v", time.Since(start))
			})
		})
	}
}

func TestNewJobIsTriedWithinTwoProbesBehindAnyNumberOfBadOnes(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("forward", failBad(errUnavailable))
		n.upkeep = 5 * time.Second
		n.accept(s, keys("bad", 300)...)
		n.work(s)
		for _, key := range keys("good", 3) {
			pass(time.Minute)
			equal(t, "shown as down", n.status().Steps[0].Down, true)
			n.accept(s, key)
			pass(10 * time.Second)
			n.wantState(key, store.Done)
		}
	})
}

func TestOneBadJobIsNoOutageHoweverOftenItFails(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("forward", failBad(errUnavailable))
		n.upkeep = 5 * time.Second
		n.work(s)
		n.accept(s, "bad")
		pass(10 * time.Minute)
		between(t, "attempts", len(s.calls()), 6, 8)
		equal(t, "shown as down", n.status().Steps[0].Down, false)
	})
}

func TestPlainFailureEndsAnOutage(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		back := time.Now().Add(time.Minute)
		s := newStep("forward", func(context.Context, runs.Task) error {
			if time.Now().Before(back) {
				return errUnavailable
			}
			return errors.New("500 Internal Server Error")
		})
		n.accept(s, keys("job", 100)...)
		n.work(s)
		pass(time.Until(back) + 5*time.Second)
		equal(t, "shown as down", n.status().Steps[0].Down, false)
		tried := map[string]bool{}
		for _, c := range s.calls() {
			tried[c.Event.Key] = true
		}
		equal(t, "runs that have had their first try", len(tried), 100)
	})
}

func TestTargetThatIsSlowToFailGetsOneProbeAtATime(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		const connectTimeout = 30 * time.Second
		var inFlight atomic.Int64
		s := newStep("forward", func(ctx context.Context, t runs.Task) error {
			inFlight.Add(1)
			defer inFlight.Add(-1)
			_ = take(connectTimeout)(ctx, t)
			return errUnavailable
		})
		n.upkeep = 5 * time.Second
		n.accept(s, keys("job", 50)...)
		n.work(s)
		pass(2*connectTimeout + time.Second) // The calls that began before it was known to be down have ended.
		for range 30 {
			equal(t, "calls in flight", inFlight.Load(), 1)
			pass(7 * time.Second)
		}
	})
}

func TestTargetThatIsUnavailableForEveryFirstAttemptStillDrains(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("forward", atFirst(func(context.Context, runs.Task) error { return errUnavailable }))
		n.work(s)
		n.accept(s, keys("job", 100)...)
		pass(2 * time.Minute)
		equal(t, "done", n.status().Runs[api.Done], 100)
	})
}
