package storetest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/waits"
	"github.com/hookonce/hookonce/internal/testbed"
)

var waitTests = []test{
	waitEndsWithTheRunsOnAnyNode,
	runThatNoNodeCanDoHoldsNoWait,
	waitDoesNotEndWithAnEventReadBeforeItsRunEnded,
}

// waiting starts a wait, and returns a function that gives its answer.
func (n *node) waiting(key string, flows ...string) (answer func() waits.Result, isOver func() bool) {
	ctx, cancel := context.WithTimeout(n.t.Context(), time.Minute)
	var waited waits.Result
	var err error
	over := make(chan struct{})
	go func() {
		defer close(over)
		defer cancel()
		waited, err = n.waiters.Wait(ctx, waits.Request{Name: store.Name{Source: "sume", Key: key}, Flows: flows})
	}()
	answer = func() waits.Result {
		<-over
		n.check(err)
		return waited
	}
	return answer, func() bool { return ctx.Err() != nil }
}

func waitEndsWithTheRunsOnAnyNode(t *testing.T, n *node) {
	for key, worker := range map[string]*node{"here": n, "elsewhere": n.another()} {
		all, allIsOver := n.waiting(key)
		one, _ := n.waiting(key, save.Flow)
		worker.accept(webhook(key, save, audit))
		worker.finish(advanced(worker.claimOnly(save), `{"n":1}`, "tell"))
		last := worker.claimOnly(tell)
		worker.finish(done(last))
		got := one()
		equal(t, "cut short", got.CutShort, nil)
		equal(t, "output", string(got.Event.Runs[1].Outputs["save"]), `{"n":1}`)
		equal(t, "over while a run waits", allIsOver(), false)
		worker.finish(dead(worker.claimOnly(audit)))
		got = all()
		equal(t, "cut short", got.CutShort, nil)
		are(t, "states", []store.State{got.Event.Runs[0].State, got.Event.Runs[1].State}, store.Dead, store.Done)
	}

	many := expectationFor("many")
	many.Statuses = expectations.Statuses{"processing": false, "succeeded": true}
	n.expect(many)
	before, _ := n.waiting("many")
	n.accept(webhook("many:processing"), webhook("many:succeeded"))
	after, _ := n.waiting("many")
	are(t, "waiting by a job's id", []string{before().Event.Key, after().Event.Key}, "many:succeeded", "many:succeeded")

	n.accept(webhook("stuck", save))
	d, err := n.ops().Event(t.Context(), api.EventRequest{Key: "stuck", Wait: time.Millisecond})
	n.check(err)
	equal(t, "at the time limit", d.Runs[0].State, api.Waiting)
	if _, err := n.ops().Event(t.Context(), api.EventRequest{Key: "never", Wait: time.Millisecond}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("waiting for no event gave %v", err)
	}
	stuck, _ := n.waiting("stuck")
	n.waiters.Stop()
	got := stuck()
	equal(t, "at shutdown", got.CutShort, waits.ErrStopped)
	equal(t, "its event", got.Event.Key, "stuck")
}

func runThatNoNodeCanDoHoldsNoWait(t *testing.T, n *node) {
	n.announce(nodes.Node{ID: "own", Flows: routing.Flows{flowOfSume("deliver", "save")}})
	n.accept(webhook("job", save, audit))
	answer, _ := n.waiting("job")
	n.finish(done(n.claimOnly(save)))
	got := answer()
	equal(t, "cut short", got.CutShort, nil)
	are(t, "states", []store.State{got.Event.Runs[0].State, got.Event.Runs[1].State}, store.Waiting, store.Done)
}

// A pausingTx calls pause in the middle of reading an event, once it has read the runs.
type pausingTx struct {
	store.Tx
	pause func()
}

func (tx pausingTx) Query(query string, args []any, each func(store.Row) error) error {
	if strings.Contains(query, "FROM conflicts") {
		tx.pause()
	}
	return tx.Tx.Query(query, args, each)
}

func waitDoesNotEndWithAnEventReadBeforeItsRunEnded(t *testing.T, n *node) {
	n.announce(nodes.Node{ID: "own", Flows: routing.Flows{flowOfSume("deliver", "save")}})
	n.accept(webhook("job", save, audit))

	var reads atomic.Int64
	var isPaused atomic.Bool
	resumed := make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	defer resume()
	pause := func() {
		isPaused.Store(true)
		<-resumed
	}
	slow := n.through(func(tx store.Tx) store.Tx {
		reads.Add(1)
		return pausingTx{tx, pause}
	})
	answer, _ := slow.waiting("job")
	testbed.Eventually(t, "the wait to read the event", isPaused.Load)

	n.finish(done(n.claimOnly(save)))
	before := reads.Load()
	// The first of these polls may have begun before the run ended. The third shows that the second is over.
	testbed.Eventually(t, "three more polls", func() bool { return reads.Load() >= before+3 })
	resume()

	got := answer()
	equal(t, "cut short", got.CutShort, nil)
	are(t, "states", []store.State{got.Event.Runs[0].State, got.Event.Runs[1].State}, store.Waiting, store.Done)
}
