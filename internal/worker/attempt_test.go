package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
	"github.com/hookonce/hookonce/internal/worker/plan"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

func fail(err error) action { return func(context.Context, runs.Task) error { return err } }

func TestMisbehavingActionFailsOneAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		do   action
		want string
	}{
		"timeout":     {take(time.Hour), "timed out after 10s"},
		"panic":       {func(context.Context, runs.Task) error { panic("boom") }, "panic: boom"},
		"Goexit":      {func(context.Context, runs.Task) error { runtime.Goexit(); return nil }, "ended its goroutine"},
		"nil pointer": {fail((*fs.PathError)(nil)), "panic: runtime error"},
		"nil wrapper": {fail((*net.OpError)(nil)), "panic: runtime error"},
		"empty error": {fail(errors.New("")), "failed with an empty error"},
		"own cancel":  {fail(context.Canceled), "context canceled"},
		"huge error":  {fail(errors.New(strings.Repeat("é\x00\xff", 1<<16) + "the reason")), "the reason"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				s := newStep("save", atFirst(c.do))
				s.Timeout = 10 * time.Second
				n.work(s)
				n.accept(s, "job")
				pass(20 * time.Second)

				n.wantState("job", store.Done)
				equal(t, "failures", s.calls()[1].Failures, 1)
				got := n.show("job").Attempts[0].Error
				if !strings.Contains(got, c.want) || len(got) > 5<<10 || !utf8.ValidString(got) || strings.Contains(got, "\x00") {
					t.Errorf("the error has %d bytes and begins %.200q, want short, clean text with %q", len(got), got, c.want)
				}
			})
		})
	}
}

func TestActionThatIgnoresItsContextIsLeftBehind(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		stuck := make(chan struct{})
		s := newStep("save", atFirst(func(context.Context, runs.Task) error {
			<-stuck
			return errRefused
		}))
		s.Timeout, s.Concurrency = time.Second, 1
		n.work(s)
		n.accept(s, "job")
		pass(s.Timeout + worker.StopWithin + s.Retry.First)
		close(stuck)
		pass(time.Second)

		n.wantState("job", store.Done)
		n.wantAttempts("job", "timed out after 1s: the action ignores its context, and was left running", "")
	})
}

func TestSuccessJustAfterTheTimeoutCounts(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		s := newStep("email", func(ctx context.Context, _ runs.Task) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			return nil
		})
		s.Timeout = time.Second
		n.work(s)
		n.accept(s, "job")
		pass(time.Minute)
		n.wantAttempts("job", "")
	})
}

func TestPermanentFailureIsDeadAtOnce(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		gone := &retry.Failure{Err: errors.New("gone"), Permanent: true}
		forward, tell := newStep("forward", fail(&retry.Failure{Err: fmt.Errorf("posting: %w", gone), After: time.Second})), newStep("tell", succeed)
		n.work(forward, tell)
		n.accept(forward, keys("job", 10)...)
		equal(t, "dead", n.status().Runs[api.Dead], 10)
		equal(t, "taken for an outage", n.status().Steps[0].Down, false)
		pass(time.Minute)
		n.wantAttempts("job0", "posting: gone")
	})
}

func TestOutputThatCannotBeStoredIsPermanent(t *testing.T) {
	var deep any
	for range 9_999 {
		deep = []any{deep}
	}
	for name, output := range map[string]any{"not JSON": func() {}, "too large": strings.Repeat("x", setting.MaxOutput), "too deep": deep} {
		_, err := plan.EncodeOutput(output)
		permanent := retry.HintOf(err).Permanent
		equal(t, name+" is permanent", permanent, true)
	}
}

func TestRunWhoseEventIsDamagedDiesByNameAndTheRestGoOn(t *testing.T) {
	for name, damage := range map[string]string{
		"no body":     `DELETE FROM bodies WHERE event_id = 2`,
		"bad labels":  `UPDATE events SET labels = '{"a' WHERE id = 2`,
		"bad outputs": `UPDATE runs SET outputs = 'x' WHERE event_id = 2`,
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				s := newStep("save", succeed)
				n.accept(s, "before", "damaged", "after")
				n.exec(damage)
				n.work(s)
				pass(time.Second)
				equal(t, "calls", len(s.calls()), 2)
				equal(t, "dead", n.status().Runs[api.Dead], 1)

				var cause string
				check(t, n.disk.Read(t.Context(), func(tx store.Tx) error {
					_, err := store.Get(tx, `SELECT error FROM attempts WHERE event_id = 2`, nil, &cause)
					return err
				}))
				if !strings.Contains(cause, "cannot be read") {
					t.Errorf("its error is %q", cause)
				}
			})
		})
	}
}
