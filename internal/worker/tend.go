package worker

import (
	"context"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/timing"
)

// tend does for pulled steps what no worker asks for. Whatever fails is tried again
// at the next turn, and it is left to the poll to report a store that is failing.
func (w *Worker) tend(ctx context.Context) {
	for {
		next := forever
		if lanes := w.pulledLanes(); len(lanes) > 0 {
			next = w.pollEvery
			turn, cancel := context.WithTimeout(ctx, storeTimeout)
			for _, l := range lanes {
				l.recordContact(turn)
				l.taskEnded() // One may have lapsed, or ended on another node.
			}
			w.timeOutTasks(turn)
			cancel()
		}
		if !w.tendNow.wait(ctx, next) {
			return
		}
	}
}

func (w *Worker) pulledLanes() (lanes []*lane) {
	for _, l := range w.allLanes() {
		if l.pulledPlan() != nil {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// heardFrom notes that a worker is there.
func (l *lane) heardFrom(worker string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.claims.askedAt) > timing.Heartbeat {
		l.w.tendNow.send()
	}
	l.claims.lastWorker = worker
	l.claims.askedAt = time.Now()
}

// recordContact tells the store when a worker last asked, once a heartbeat at most.
func (l *lane) recordContact(ctx context.Context) {
	l.mu.Lock()
	if n := len(l.claims.waiters); n > 0 {
		l.claims.lastWorker = l.claims.waiters[n-1].Worker
		l.claims.askedAt = time.Now()
	}
	c := l.claims
	l.mu.Unlock()
	if !c.askedAt.After(c.recordedAt) || time.Since(c.recordedAt) < timing.Heartbeat {
		return
	}
	if l.w.store.RecordContact(ctx, l.queue, c.lastWorker, time.Since(c.askedAt)) == nil {
		l.change(func() { l.claims.recordedAt = c.askedAt })
	}
}

// timeOutTasks fails the tasks whose time is up.
func (w *Worker) timeOutTasks(ctx context.Context) {
	tasks, err := store.Read(ctx, w.store, store.View.LentTasks)
	if err != nil {
		return
	}
	var timingOut sync.WaitGroup
	defer timingOut.Wait()
	for _, task := range tasks {
		l, p, err := w.pulled(store.Queue{Flow: task.Flow, Step: task.Step})
		if err == nil && (&lent{LentTask: task, lane: l, plan: p}).isOverdue() {
			timingOut.Go(func() {
				// It is read again for its event's key, which the log needs.
				if t, err := w.findLent(ctx, ReceiptOf(task.Task)); err == nil {
					_ = t.timeOut(ctx)
				}
			})
		}
	}
}
