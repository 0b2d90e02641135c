package worker_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// turningSlow returns a step whose first attempts take a millisecond, and the later ones ten seconds.
func turningSlow(quick int32) *step {
	var calls atomic.Int32
	return newStep("forward", func(ctx context.Context, t runs.Task) error {
		if calls.Add(1) <= quick {
			return take(time.Millisecond)(ctx, t)
		}
		return take(10*time.Second)(ctx, t)
	})
}

func TestQuickStepLeasesAheadAndGivesBackWhatItCannotStart(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := turningSlow(40)
		n.accept(s, keys("job", 100)...)
		n.work(s)
		pass(20 * time.Millisecond)
		equal(t, "started", len(s.calls()), 40+s.Concurrency)
		equal(t, "leased", n.status().Runs[api.Running], int64(3*s.Concurrency))

		pass(100 * time.Millisecond)
		equal(t, "leased once the step is slow", n.status().Runs[api.Running], int64(s.Concurrency))

		pass(2 * time.Minute)
		equal(t, "calls", len(s.calls()), 100)
		for _, call := range s.calls() {
			equal(t, "the attempt of "+call.Event.Key, call.Attempts, 1)
			n.wantAttempts(call.Event.Key, "")
		}
	})
}

func TestStopStartsNothingThatWasLeasedAhead(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("forward", take(20*time.Millisecond))
		n.accept(s, keys("job", 200)...)
		stop := n.work(s)
		pass(90 * time.Millisecond)
		started := len(s.calls())
		equal(t, "leased", n.status().Runs[api.Running], int64(3*s.Concurrency))
		stop()
		equal(t, "started", len(s.calls()), started)
		equal(t, "waiting", n.status().Runs[api.Waiting], int64(200-started))
	})
}

func TestStepThatIsSlowOrHasARateLeasesOnlyWhatItStarts(t *testing.T) {
	slow, limited := newStep("slow", take(30*time.Millisecond)), newStep("limited", take(20*time.Millisecond))
	limited.Rate = 10_000
	for _, s := range []*step{slow, limited} {
		t.Run(s.name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				n.accept(s, keys("job", 200)...)
				n.work(s)
				pass(205 * time.Millisecond)
				equal(t, "leased", n.status().Runs[api.Running], int64(s.Concurrency))
			})
		})
	}
}

func TestRunsThatWereGivenBackStillStartInOrder(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		var calls atomic.Int32
		s := newStep("forward", func(ctx context.Context, t runs.Task) error {
			if calls.Add(1)%5 == 0 { // It ends just as the runs behind it are given back.
				return take(100*time.Millisecond)(ctx, t)
			}
			return succeed(ctx, t)
		})
		s.Concurrency = 1
		want := keys("job", 100)
		for _, key := range want {
			n.accept(s, key)
			pass(time.Millisecond)
		}
		pass(time.Minute)
		n.work(s)
		pass(time.Minute)
		var got []string
		for _, call := range s.calls() {
			got = append(got, call.Event.Key)
		}
		equal(t, "the order", fmt.Sprint(got), fmt.Sprint(want))
	})
}
