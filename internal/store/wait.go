package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxWaiters is how many calls of [Store.Wait] one process holds at a time.
const MaxWaiters = 10_000

// lastLookWithin bounds the read with which a wait that is cut short ends.
const lastLookWithin = 5 * time.Second

var (
	// ErrTooManyWaiters is returned by [Store.Wait] at once.
	ErrTooManyWaiters = fmt.Errorf("%d calls are waiting for events already, which is the limit", MaxWaiters)
	// ErrWaitsStopped ends a wait at shutdown.
	ErrWaitsStopped = errors.New("the inbox has stopped")
)

// A WaitRequest says what to wait for.
type WaitRequest struct {
	// Name is that of an event, or of the job whose expectation it meets. An empty source stands for any.
	Name
	// Flows, if set, names the runs that matter.
	Flows []string
	// OwnFlows is the flows of the caller's inbox, which may not have announced them.
	OwnFlows Flows
	// Stop, if it is closed, ends the wait with [ErrWaitsStopped].
	Stop <-chan struct{}
}

// Matters reports whether the request is about the run of a flow.
func (r WaitRequest) Matters(flow string) bool {
	return len(r.Flows) == 0 || slices.Contains(r.Flows, flow)
}

// Waited is how things stand at the end of a wait.
type Waited struct {
	Event *EventDetail // Nil if there is none.
	// CutShort is nil if the wait is over. Otherwise it is the cause of the
	// context's end, or [ErrWaitsStopped].
	CutShort error
}

// Wait returns once an event exists, and none of the runs that matter is waiting or
// running; or when ctx ends, or waits are stopped. A run that no node can do is not
// waited for. Wait holds no connection meanwhile.
func (s *Store) Wait(ctx context.Context, r WaitRequest) (Waited, error) {
	w, err := s.addWaiter(r)
	if err != nil {
		return Waited{}, err
	}
	defer s.waiters.remove(w)
	for {
		select {
		case <-w.stirred:
		case <-r.Stop:
			return s.lastLook(ctx, w, ErrWaitsStopped)
		case <-s.waiters.stopped:
			return s.lastLook(ctx, w, ErrWaitsStopped)
		case <-ctx.Done():
			return s.lastLook(ctx, w, context.Cause(ctx))
		}
		// After a fault of the store, a poll stirs the waiter again if its wait is over.
		d, err := s.readAwaited(ctx, w)
		if errors.Is(err, ErrBadData) || err == nil && w.isOver(d) {
			return Waited{Event: d}, err
		}
	}
}

// lastLook takes the latest poll's word that the event has not come, because
// thousands of waits may end at once, and a search for a key is not cheap.
func (s *Store) lastLook(ctx context.Context, w *waiter, cause error) (Waited, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLookWithin)
	defer cancel()
	if !w.polled.Load() {
		if err := s.lookFor(ctx, []*waiter{w}); err != nil {
			return Waited{}, err
		}
	}
	d, err := s.readAwaited(ctx, w)
	if w.isOver(d) {
		cause = nil
	}
	return Waited{Event: d, CutShort: cause}, err
}

// readAwaited returns nil if the waiter's event is not known to exist.
func (s *Store) readAwaited(ctx context.Context, w *waiter) (*EventDetail, error) {
	id := w.event.Load()
	if id == 0 {
		return nil, nil
	}
	d, err := Read(ctx, s, func(v View) (EventDetail, error) { return v.Detail(id) })
	if err != nil {
		return nil, err
	}
	if !w.isFor(Name{Source: d.Source, Key: d.Key}) {
		s.waiters.forgetEvent(w, id)
		return nil, nil
	}
	return &d, nil
}

// isFor reports whether an event has the key that is waited for, or is of the job with that id.
// A waiter checks this at every read, because after a failover its event's row id may be another's.
func (r WaitRequest) isFor(event Name) bool {
	hasKey := event.Key == r.Key || strings.HasPrefix(event.Key, r.Key+":")
	return hasKey && (r.Source == "" || r.Source == event.Source)
}

func (w *waiter) isOver(d *EventDetail) bool {
	if d == nil {
		return false
	}
	if w.stranded.Load() {
		return true
	}
	for i := range d.Runs { // A copy of a run would take room on the stack of every waiter.
		if run := &d.Runs[i]; run.State.IsUnfinished() && w.Matters(run.Flow) {
			return false
		}
	}
	return true
}

// lookFor finds the waiters' events, and stirs those whose waits seem to be over. It is one read for all.
func (s *Store) lookFor(ctx context.Context, all []*waiter) error {
	var missing, found []*waiter
	for _, w := range all {
		if w.event.Load() == 0 {
			missing = append(missing, w)
		} else {
			found = append(found, w)
		}
	}
	err := s.read(ctx, func(v View) error {
		refs, err := findAwaited(v.tx, missing)
		if err != nil {
			return err
		}
		s.waiters.arrive(refs)
		return stirIfOver(v, found)
	})
	for _, w := range all {
		w.polled.Store(err == nil)
	}
	return err
}

// findAwaited returns the events that have the waiters' keys, or have met the
// expectations with those ids, under the names that are waited for.
func findAwaited(tx Tx, all []*waiter) ([]Ref, error) {
	if len(all) == 0 {
		return nil, nil
	}
	keys := make([]string, len(all))
	for i, w := range all {
		keys[i] = w.Key
	}
	var met []Ref
	tx.SendIn(`SELECT event_id, source, id FROM expectations WHERE event_id <> 0 AND id`, keys, func(row Row) error {
		var ref Ref
		err := row.Scan(RefFields(&ref)...)
		met = append(met, ref)
		return err
	})
	refs, err := tx.Find(keys...)
	return append(refs, met...), err
}

var findAwaitedRuns = lookup[RunID](`SELECT e.source, e.key, coalesce(r.flow, ''), coalesce(r.waits_for, '')
	FROM events e LEFT JOIN runs r ON r.event_id = e.id AND r.state IN ('waiting', 'running') WHERE e.id = :event_id`)

// stirIfOver stirs the waiters that no run keeps waiting, and those whose events the store has lost.
func stirIfOver(v View, all []*waiter) error {
	if len(all) == 0 {
		return nil
	}
	published, err := v.Published()
	if err != nil {
		return err
	}
	flows := published.Flows()
	canBeDone := func(w *waiter, flow string) bool {
		_, isPublished := flows.Find(flow)
		_, isOwn := w.OwnFlows.Find(flow)
		return isPublished || isOwn || len(published.Nodes) == 0
	}

	events := make([]RunID, len(all))
	for i, w := range all {
		events[i].Event = w.event.Load()
	}
	goesOn := make([]bool, len(all))
	isStranded := make([]bool, len(all))
	findAwaitedRuns.send(v.tx, events, func(i int, row Row) error {
		var event Name
		var flow string
		var waitsFor Wait
		err := row.Scan(SourceInto(&event.Source), &event.Key, &flow, &waitsFor)
		switch w := all[i]; {
		case !w.isFor(event) || flow == "" || !w.Matters(flow):
		case canBeDone(w, flow) && waitsFor != ForRename:
			goesOn[i] = true
		default:
			isStranded[i] = true
		}
		return err
	})
	if err := v.tx.Flush(); err != nil {
		return err
	}
	for i, w := range all {
		w.stranded.Store(isStranded[i] && !goesOn[i])
		if !goesOn[i] {
			nudge(w.stirred)
		}
	}
	return nil
}
