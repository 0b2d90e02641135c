package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

const (
	// MaxClaim is the most tasks that one claim gets.
	MaxClaim = maxLease
	// maxWaiters bounds the connections that the workers of one step keep busy on one node.
	maxWaiters = 1000
)

// Why a worker's request came to nothing.
var (
	ErrLeaseLost     = store.ErrLeaseLost
	ErrNotPulled     = errors.New("this node does not leave the step to workers")
	ErrTooManyClaims = errors.New("too many claims are waiting for this step")
)

// A Claim is a worker's request for the tasks of a pulled step.
type Claim struct {
	Worker string
	Max    int
	Wait   time.Duration
}

// Claim waits for tasks, and calls deliver with them. If none come in time, or the
// node is stopping, it returns nil and makes no call. Tasks are given back if ctx
// ends before deliver is called, or deliver fails.
func (w *Worker) Claim(ctx context.Context, q store.Queue, c Claim, deliver func([]store.Task) error) error {
	l, _, err := w.pulled(q)
	if err != nil {
		return err
	}
	until := time.Now().Add(c.Wait)
	for {
		s, err := l.await(ctx, &waiter{Claim: c, until: until, share: make(chan share, 1)})
		if len(s.held) == 0 {
			return err
		}
		if s = s.screen(ctx); len(s.held) > 0 {
			return s.deliver(ctx, deliver)
		}
	}
}

// pulled returns the lane and the plan of a pulled step.
func (w *Worker) pulled(q store.Queue) (*lane, *plan, error) {
	w.mu.Lock()
	l := w.lanes[q]
	w.mu.Unlock()
	if l == nil {
		return nil, nil, ErrNotPulled
	}
	p := l.pulledPlan()
	if p == nil {
		return nil, nil, ErrNotPulled
	}
	return l, p, nil
}

// pulledPlan returns the lane's plan, or nil unless its step is pulled.
func (l *lane) pulledPlan() *plan {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.plan == nil || !l.plan.isPulled() {
		return nil
	}
	return l.plan
}

// await has w wait in the lane until it gets its share, which may be empty.
func (l *lane) await(ctx context.Context, w *waiter) (share, error) {
	// It is the lane that ends the wait, once it has nothing to ask the store, so that
	// even a claim which will not wait is asked for. This is for a store that hangs.
	ctx, cancel := context.WithDeadline(ctx, w.until.Add(storeTimeout))
	defer cancel()
	if ctx.Err() != nil {
		return share{}, nil
	}
	if err := l.enter(w); err != nil {
		return share{}, err
	}
	over := time.AfterFunc(time.Until(w.until), l.wake.send)
	defer over.Stop()

	select {
	case s := <-w.share:
		return s, nil
	case <-ctx.Done():
	case <-l.w.stopping:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.claims.remove(w) {
		return share{}, nil
	}
	return <-w.share, nil
}

func (l *lane) enter(w *waiter) (err error) {
	l.heardFrom(w.Worker)
	l.change(func() {
		if len(l.claims.waiters) >= maxWaiters {
			err = ErrTooManyClaims
			return
		}
		l.claims.waiters = append(l.claims.waiters, w)
		// Another node may have taken in work or a result since this one last looked.
		l.claims.full = false
		l.cursor.markDue()
	})
	return err
}

// screen loads the tasks, settles those that are not to be tried, and returns the rest.
func (s share) screen(ctx context.Context) share {
	rest := share{working: s.working}
	var settling sync.WaitGroup
	defer settling.Wait()
	for _, h := range s.held {
		if r, settled := h.prepare(ctx); settled {
			settling.Go(func() { h.settle(s.working, r) })
		} else {
			rest.held = append(rest.held, h)
		}
	}
	return rest
}

// deliver passes the leases on to the worker, who renews them from then on.
func (s share) deliver(ctx context.Context, to func([]store.Task) error) error {
	tasks := make([]store.Task, len(s.held))
	for i, h := range s.held {
		tasks[i] = h.task
	}
	err := ctx.Err()
	if err == nil {
		err = to(tasks)
	}
	if err != nil {
		s.giveBack()
		return err
	}
	for _, h := range s.held {
		h.letGo()
	}
	return nil
}

func (s share) giveBack() {
	var settling sync.WaitGroup
	for _, h := range s.held {
		settling.Go(func() { h.settle(s.working, h.task.Result(store.GivenBack)) })
	}
	settling.Wait()
}
