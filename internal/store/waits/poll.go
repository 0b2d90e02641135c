package waits

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
)

const (
	minPollInterval = 100 * time.Millisecond
	maxPollInterval = 2 * time.Second
)

// pollIntervalAfter returns how long to rest after a poll that took some time.
func pollIntervalAfter(took time.Duration) time.Duration {
	return min(max(minPollInterval, 19*took), maxPollInterval)
}

// poll listens to this process's commits, and polls for those of others, until ctx ends. It
// polls for each new waiter at once. The polls for all take about a twentieth of the time.
func (ws *Waiters) poll(ctx context.Context, hasUnpolled sleep.Signal) {
	unsubscribe := ws.store.Subscribe(ws.wake)
	defer unsubscribe()
	timer := time.NewTimer(minPollInterval)
	defer timer.Stop()
	pollFor := func(all []*waiter) {
		// Cancelling a read would close its connection, so this one outlasts ctx.
		// If it fails, each waiter gets the error when its time is up.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.CommitTimeout)
		defer cancel()
		_ = ws.pollFor(ctx, all)
	}
	for {
		select {
		case <-hasUnpolled:
			pollFor(ws.takeUnpolled())
		case <-timer.C:
			start := time.Now()
			pollFor(ws.list())
			timer.Reset(pollIntervalAfter(time.Since(start)))
		case <-ctx.Done():
			return
		}
	}
}

// pollFor finds the events of waiters, and wakes those whose waits seem to be over. It is one read for all.
func (ws *Waiters) pollFor(ctx context.Context, all []*waiter) error {
	var withoutEvent, withEvent []*waiter
	for _, w := range all {
		if w.event.Load() == 0 {
			withoutEvent = append(withoutEvent, w)
		} else {
			withEvent = append(withEvent, w)
		}
	}
	err := ws.store.Read(ctx, func(v store.View) error {
		found, err := findEvents(v, withoutEvent)
		if err != nil {
			return err
		}
		ws.assign(found)
		return ws.wakeIfOver(v, withEvent)
	})
	for _, w := range all {
		w.polled.Store(err == nil)
	}
	return err
}

// findEvents returns the events that have the waiters' keys, or have met the expectations
// with those ids. Each has the name by which it is waited for.
func findEvents(v store.View, all []*waiter) ([]store.Ref, error) {
	if len(all) == 0 {
		return nil, nil
	}
	keys := make([]string, len(all))
	for i, w := range all {
		keys[i] = w.Key
	}
	var met []store.Ref
	const metByID = `SELECT event_id, source, id FROM expectations WHERE event_id <> 0` + string(expectations.ByID)
	v.SendIn(metByID+` AND id`, keys, func(row store.Row) error {
		var ref store.Ref
		err := row.Scan(store.RefFields(&ref)...)
		met = append(met, ref)
		return err
	})
	refs, err := v.Find(keys...)
	return append(refs, met...), err
}

var findUnfinishedRuns = store.NewLookup[store.EventID](`SELECT e.source, e.key, r.flow, r.waits_for
	FROM events e JOIN runs r ON r.event_id = e.id WHERE e.id = :event_id AND r.state IN ('waiting', 'running')`)

// wakeIfOver wakes the waiters that have no run to wait for. That includes those whose events the store has lost.
func (ws *Waiters) wakeIfOver(v store.View, all []*waiter) error {
	if len(all) == 0 {
		return nil
	}
	canBeDone, err := ws.doableRuns(v)
	if err != nil {
		return err
	}
	events := make([]store.EventID, len(all))
	for i, w := range all {
		events[i].Event = w.event.Load()
	}
	goesOn := make([]bool, len(all))
	findUnfinishedRuns.Send(v, events, func(i int, row store.Row) error {
		var event store.Name
		var flow string
		var waitsFor routing.Wait
		err := row.Scan(store.SourceInto(&event.Source), &event.Key, &flow, &waitsFor)
		if w := all[i]; w.isFor(event) && w.includes(flow) && canBeDone(flow, waitsFor) {
			goesOn[i] = true
		}
		return err
	})
	if err := v.Flush(); err != nil {
		return err
	}
	for i, w := range all {
		if !goesOn[i] {
			w.woken.Send()
		}
	}
	return nil
}

// doableRuns returns a function that reports whether any node can do a run: a node must have its
// flow, and the run must not wait for a rename. Until a node has announced itself, every flow counts.
func (ws *Waiters) doableRuns(v store.View) (canBeDone func(flow string, waitsFor routing.Wait) bool, err error) {
	published, err := nodes.ReadPublished(v)
	flows := append(published.Flows(), ws.Own().Flows...)
	return func(flow string, waitsFor routing.Wait) bool {
		_, found := flows.Find(flow)
		return (found || len(published.Nodes) == 0) && waitsFor != routing.ForRename
	}, err
}
