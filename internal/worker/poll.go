package worker

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

const (
	pollEvery = 500 * time.Millisecond

	// storeTimeout bounds the wait for one call of the upkeep.
	storeTimeout = 5 * time.Second
)

// poll learns what no one announces: retries and delays that have come due, lapsed
// leases, and what commands and other nodes have changed.
func (w *Worker) poll(ctx context.Context) {
	for {
		start := time.Now()
		if err := w.pollOnce(ctx); store.IsStoreFault(err) && ctx.Err() == nil {
			w.health.failed(err)
		}
		w.noteAcceptFault()
		// However often it is woken, a poll that is slow takes a tenth of the time at most.
		rest := min(9*time.Since(start), storeTimeout)
		if !sleep(ctx, rest) || !w.pollNow.wait(ctx, w.pollEvery-rest) {
			return
		}
	}
}

func (w *Worker) pollOnce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	status, err := w.store.QueueStatus(ctx)
	if err != nil {
		if !store.IsStoreFault(err) { // One queue is damaged. Each lane finds out whether it is its own.
			for _, l := range w.allLanes() {
				l.markDue()
			}
		}
		return err
	}
	if status.Now.Before(w.lastPolled.Add(-time.Minute)) { // The store's clock has been put back.
		w.mendNow.send()
	}
	w.lastPolled = status.Now
	for _, l := range w.allLanes() {
		l.setPaused(status.Pauses.Hold(l.queue))
		if first, ok := status.FirstDue[l.queue]; ok {
			l.polled(first, status.Now)
		}
	}
	if len(status.Changes) > 0 {
		w.changesDue.send()
	}
	if len(status.Late) > 0 && w.onLate != nil {
		w.onLate(status.Late)
	}
	return errors.Join(w.redirect(ctx, status), w.askAboutRenames(ctx, status))
}

// polled tells the lane when the first run of its queue is due, by the store's clock.
func (l *lane) polled(first, now time.Time) {
	l.mu.Lock()
	l.firstDue = first
	if l.plan != nil && l.plan.isPulled() && l.plan.If != nil {
		l.w.siftNow.send()
	}
	l.mu.Unlock()

	reset := func() { l.change(func() { l.cursor.reset(first, now) }) }
	switch wait := first.Sub(now); {
	case wait <= 0:
		reset()
	case wait < l.w.pollEvery:
		time.AfterFunc(wait, reset)
	}
}

// redirect moves on runs that wait at a step which an edit took out of one of this node's flows.
func (w *Worker) redirect(ctx context.Context, status store.QueueStatus) error {
	work := w.currentWork()
	for q := range status.FirstDue {
		flow, hasFlow := work.Flows.Find(q.Flow)
		if _, hasStep := work.Steps[q]; hasStep || !hasFlow {
			continue
		}
		moved, err := w.store.Redirect(ctx, flow, q.Step)
		if store.IsStoreFault(err) {
			return err
		}
		if moved > 0 && err == nil {
			if flow.Earlier.Present(q.Step) == q.Step {
				w.log.Warn("runs at a step that no longer exists go on with their first unfinished step, "+
					"or are dead if they have none", "step", q, "runs", moved)
			}
			w.pollNow.send()
		}
	}
	return nil
}

// askAboutRenames reports the steps at which runs wait to hear whether the step is new
// or renamed, and sends those runs on once the configuration says which.
func (w *Worker) askAboutRenames(ctx context.Context, status store.QueueStatus) error {
	work := w.currentWork()
	var questions []string
	for _, q := range status.AwaitingAnswer {
		flow, _ := work.Flows.Find(q.Flow)
		if question := flow.Earlier.Question(q.Step); question != "" {
			questions = append(questions, "flow "+strconv.Quote(q.Flow)+": "+question)
		} else if work.Flows.Has(q) {
			if err := w.store.ReleaseAnswered(ctx, q); err != nil {
				return err
			}
		}
	}
	const subject = "renames"
	slices.Sort(questions)
	if len(questions) == 0 {
		w.problems.clear(subject)
	} else if w.problems.set(subject, questions[0]) {
		w.log.Error(questions[0])
	}
	return nil
}

// noteAcceptFault makes it one of the node's problems if it cannot store events.
func (w *Worker) noteAcceptFault() {
	const subject = "deliveries"
	if err := w.store.AcceptFault(); err != nil {
		w.problems.set(subject, "deliveries get 503, because the store fails: "+err.Error())
	} else {
		w.problems.clear(subject)
	}
}
