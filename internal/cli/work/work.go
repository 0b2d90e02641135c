// Package work is a worker: it pulls the tasks of one step from a server, and has
// an action do them.
//
// A server that cannot be reached stops nothing. Tasks go on, and their results are
// kept until they can be reported. Only the server's word ends a lease.
package work

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
	"github.com/hookonce/hookonce/internal/units"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

var (
	// claimWait is well under a lease. So if this process freezes, its open claim has
	// ended before its own tasks are free, and they go to a worker that is awake.
	claimWait = timing.LeaseTerm / 2

	// tryAgain is about how long a request that has failed waits. After a restart the
	// server leaves tasks to their holders for a few seconds only.
	tryAgain = 500 * time.Millisecond
)

// Config describes a worker.
type Config struct {
	Console *url.URL
	Step    store.Queue
	Token   string
	Name    string
	Action  hookonce.Action
	// SavingAction, if set, stands in for Action where the step saves files. Its saver is an [Uploader].
	SavingAction hookonce.Action
	Concurrency  int
	// Tasks gets a line for each task, and Notices all else.
	Tasks, Notices io.Writer
}

type worker struct {
	Config
	client *client
	hand   *hand
	jobs   sync.WaitGroup

	mu          sync.Mutex // For the writers and the field below.
	unreachable bool
}

// Run works until ctx ends, or the server refuses the worker. It then finishes the
// tasks in hand, and returns once the server has their results.
func Run(ctx context.Context, c Config) error {
	w := &worker{Config: c, client: newClient(c.Console, c.Step, c.Token, 2*c.Concurrency+1), hand: newHand()}
	err := w.claimAll(ctx)
	if n := w.hand.size(); n > 0 {
		w.notice("stopping after %s in hand; a second Ctrl-C stops at once", units.Count(n, "task"))
	}
	w.jobs.Wait()
	return err
}

// claimAll keeps the worker's hands full.
func (w *worker) claimAll(ctx context.Context) error {
	var wait time.Duration // The first claim is answered at once, which shows that all is well.
	for {
		room := w.hand.awaitRoom(ctx, w.Concurrency)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // To be told to stop is no error.
		}
		asked := now()
		tasks, err := w.client.claim(ctx, pull.Claim{Max: &room, Wait: pull.Duration(wait), Worker: w.Name})
		hasConnected := wait > 0
		switch {
		case err == nil:
			w.reached()
			if !hasConnected {
				w.notice("working on %s at %s as %s, %s at a time", w.Step, w.Console, w.Name, units.Count(w.Concurrency, "task"))
			}
			wait = claimWait
		case ctx.Err() != nil:
		case isFinal(err):
			return fmt.Errorf("cannot work on %s: %w", w.Step, err)
		case !hasConnected && suggestsWrongURL(err):
			return fmt.Errorf("cannot work on %s: %w; check that %s is the console's URL", w.Step, err, w.Console)
		default:
			w.failedToReach(err)
			pause(ctx)
		}
		if now().Sub(asked) > wait+staleAfter {
			tasks = w.stillHeld(ctx, tasks)
		}
		for _, task := range tasks {
			w.start(task)
		}
	}
}

// stillHeld returns the tasks whose leases can be renewed. Those of an answer that
// waited while this machine slept may have been done by another worker since.
func (w *worker) stillHeld(ctx context.Context, tasks []pull.Task) []pull.Task {
	return slices.DeleteFunc(tasks, func(t pull.Task) bool {
		return w.insist(ctx, "renew", pull.Renewal{Lease: t.Lease}) != nil
	})
}

// pause waits before a request is made again, for a time that differs among workers.
func pause(ctx context.Context) {
	sleep.For(ctx, tryAgain/2+rand.N(tryAgain))
}

// failedToReach and reached say when the server goes and comes, once each time.
func (w *worker) failedToReach(err error) {
	if w.setUnreachable(true) {
		w.notice("cannot reach the server, and will keep trying: %v", err)
	}
}

func (w *worker) reached() {
	if w.setUnreachable(false) {
		w.notice("reached the server")
	}
}

func (w *worker) setUnreachable(is bool) (changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed = w.unreachable != is
	w.unreachable = is
	return changed
}

func (w *worker) notice(format string, args ...any) { w.print(w.Notices, format, args...) }

// print writes one line, in which nothing from outside can affect the terminal.
func (w *worker) print(to io.Writer, format string, args ...any) {
	line := safetext.Line(fmt.Sprintf(format, args...))
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintln(to, time.Now().Format(time.DateTime), line)
}
