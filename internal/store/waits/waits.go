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
		event, err := ws.readEvent(ctx, w)
		if errors.Is(err, store.ErrBadData) || err == nil && w.isOver(event) {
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
	event, err := ws.readEvent(ctx, w)
	if w.isOver(event) {
		cause = nil
	}
	return Result{Event: event, CutShort: cause}, err
}

// readEvent returns the waiter's event, or nil if that is not known to exist.
func (ws *Waiters) readEvent(ctx context.Context, w *waiter) (*views.EventDetail, error) {
	id := w.event.Load()
	if id == 0 {
		return nil, nil
	}
	event, err := store.Read(ctx, ws.store, func(v store.View) (views.EventDetail, error) { return views.Detail(v, id) })
	if err != nil {
		return nil, err
	}
	if !w.isFor(store.Name{Source: event.Source, Key: event.Key}) {
		ws.forgetEvent(w, id)
		return nil, nil
	}
	return &event, nil
}

func (w *waiter) isOver(event *views.EventDetail) bool {
	if event == nil {
		return false
	}
	if w.stranded.Load() {
		return true
	}
	for i := range event.Runs { // A copy of each run would enlarge the stack of every waiter.
		if run := &event.Runs[i]; run.State.IsUnfinished() && w.includes(run.Flow) {
			return false
		}
	}
	return true
}
