// Package waits lets callers wait until an event has come and its runs have ended,
// or watch the progress of an expectation.
//
// A waiting call holds no connection. The commits of this process wake it at once.
// For those of other processes, one goroutine polls on behalf of all the calls.
//
// Tables written: none.
package waits

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/views"
)

// Max is how many calls may wait or watch on one [Waiters] at a time.
const Max = 10_000

// finalReadTimeout bounds the read with which a wait ends when its time is up.
const finalReadTimeout = 5 * time.Second

var (
	// ErrTooMany is returned at once by a call beyond [Max].
	ErrTooMany = fmt.Errorf("%d calls are waiting for events already, which is the limit", Max)
	// ErrStopped ends a wait at shutdown.
	ErrStopped = errors.New("the inbox has stopped")
)

// A Request says what to wait for.
type Request struct {
	// Name is that of an event, or of the job whose expectation it meets. An empty source stands for any.
	store.Name
	// Flows, if set, names the flows whose runs are waited for.
	Flows []string
}

func (r Request) includes(flow string) bool {
	return len(r.Flows) == 0 || slices.Contains(r.Flows, flow)
}

// isFor reports whether an event has the key that is waited for, or belongs to the job with that id.
// It is checked at every read, because after a failover the row id of an event may be another's.
func (r Request) isFor(event store.Name) bool {
	hasKey := event.Key == r.Key || strings.HasPrefix(event.Key, r.Key+":")
	return hasKey && (r.Source == "" || r.Source == event.Source)
}

// A Result is how things stand at the end of a wait.
type Result struct {
	Event *views.EventDetail // Nil if there is none.
	// CutShort is nil if the event's runs have ended. Otherwise it is the cause of the
	// context's end, or [ErrStopped].
	CutShort error
}

// Wait returns once an event exists and none of its runs is waiting or running, or when ctx
// ends, or when waits are stopped. A run that no node can do is not waited for.
func (ws *Waiters) Wait(ctx context.Context, r Request) (Result, error) {
	w, err := ws.add(r)
	if err != nil {
		return Result{}, err
	}
	defer ws.remove(w)
	for {
		select {
		case <-w.woken:
		case <-w.stopped:
			return ws.finalRead(ctx, w, ErrStopped)
		case <-ws.store.Closed():
			return ws.finalRead(ctx, w, ErrStopped)
		case <-ctx.Done():
			return ws.finalRead(ctx, w, context.Cause(ctx))
		}
		// If this read fails, a later poll wakes the waiter again.
		event, isOver, err := ws.readEvent(ctx, w)
		if isOver || errors.Is(err, store.ErrBadData) {
			return Result{Event: event}, err
		}
	}
}

// finalRead returns the event as it is now. If the latest poll did not find the event, it does
// not search again, because thousands of waits may end at once and each search costs a scan.
func (ws *Waiters) finalRead(ctx context.Context, w *waiter, cause error) (Result, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finalReadTimeout)
	defer cancel()
	if !w.polled.Load() {
		if err := ws.pollFor(ctx, []*waiter{w}); err != nil {
			return Result{}, err
		}
	}
	event, isOver, err := ws.readEvent(ctx, w)
	if isOver {
		cause = nil
	}
	return Result{Event: event, CutShort: cause}, err
}

// readEvent returns the waiter's event, or nil if that is not known to exist, and reports whether the
// wait is over. Both come from one snapshot, so that a wait never ends with an earlier state of its event.
func (ws *Waiters) readEvent(ctx context.Context, w *waiter) (_ *views.EventDetail, isOver bool, err error) {
	id := w.event.Load()
	if id == 0 {
		return nil, false, nil
	}
	event := new(views.EventDetail)
	err = ws.store.Read(ctx, func(v store.View) (err error) {
		if *event, err = views.Detail(v, id); err != nil {
			return err
		}
		isOver, err = ws.isOver(v, w.Request, event.Runs)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	if !w.isFor(store.Name{Source: event.Source, Key: event.Key}) {
		ws.forgetEvent(w, id)
		return nil, false, nil
	}
	return event, isOver, nil
}

// isOver reports whether each of the runs that r waits for has ended, or is one that no node can do.
func (ws *Waiters) isOver(v store.View, r Request, runs []views.RunSummary) (bool, error) {
	isAwaited := func(run views.RunSummary) bool { return run.State.IsUnfinished() && r.includes(run.Flow) }
	if !slices.ContainsFunc(runs, isAwaited) {
		return true, nil
	}
	canBeDone, err := ws.doableRuns(v)
	if err != nil {
		return false, err
	}
	goesOn := func(run views.RunSummary) bool { return isAwaited(run) && canBeDone(run.Flow, run.WaitsFor) }
	return !slices.ContainsFunc(runs, goesOn), nil
}
