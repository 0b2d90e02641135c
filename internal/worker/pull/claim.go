package pull

import (
	"context"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/lane"
)

// claimOvertime is how long past its deadline a claim waits for a store that hangs.
const claimOvertime = 5 * time.Second

// ClaimOptions describe a worker's request for tasks.
type ClaimOptions struct {
	Worker string        // The worker's name.
	Max    int           // The most tasks that it takes.
	Wait   time.Duration // How long it waits for the first.
}

// Claim waits for tasks of the step q, and calls deliver with them. If none come in time, or
// the node is stopping, it returns nil and does not call deliver. The tasks are given back
// if ctx ends before they are delivered, or if deliver fails.
func (d *Dispatcher) Claim(
	ctx context.Context, q store.Queue, options ClaimOptions, deliver func([]runs.Task) error,
) error {
	s, _, err := d.find(q)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(options.Wait)
	for {
		tasks, err := s.await(ctx, options, deadline)
		if len(tasks) == 0 {
			return err
		}
		if tasks = s.prepare(ctx, tasks); len(tasks) > 0 {
			return s.deliver(ctx, tasks, deliver)
		}
	}
}

// await adds a claim to the step's list, and returns the tasks with which it is answered.
func (s *Step) await(ctx context.Context, options ClaimOptions, deadline time.Time) ([]*lane.Task, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(claimOvertime))
	defer cancel()
	if ctx.Err() != nil {
		return nil, nil
	}
	s.noteContact(options.Worker)
	claim := &waitingClaim{ClaimOptions: options, deadline: deadline, answer: make(chan []*lane.Task, 1)}
	if err := s.add(claim); err != nil {
		return nil, err
	}
	// It is [Step.Dispatch] that ends a claim at its deadline, and only once the store has
	// nothing for it. So even a claim that will not wait at all gets the runs that are due.
	timer := time.AfterFunc(time.Until(deadline), s.lane.Wake)
	defer timer.Stop()

	select {
	case tasks := <-claim.answer:
		return tasks, nil
	case <-ctx.Done():
	case <-s.dispatcher.stopped:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remove(claim) {
		return nil, nil
	}
	return <-claim.answer, nil // It was answered just now.
}

// prepare loads tasks, finishes those whose step is not to be tried, and returns the others.
func (s *Step) prepare(ctx context.Context, tasks []*lane.Task) (toTry []*lane.Task) {
	var finishing sync.WaitGroup
	defer finishing.Wait()
	for _, t := range tasks {
		if result, try := t.Prepare(ctx); try {
			toTry = append(toTry, t)
		} else {
			finishing.Go(func() { s.finish(t, result) })
		}
	}
	return toTry
}

// deliver sends tasks to a worker, which must renew their leases from then on.
func (s *Step) deliver(ctx context.Context, tasks []*lane.Task, send func([]runs.Task) error) error {
	plain := make([]runs.Task, len(tasks))
	for i, t := range tasks {
		plain[i] = t.Task
	}
	err := ctx.Err()
	if err == nil {
		err = send(plain)
	}
	if err != nil {
		s.giveBack(tasks)
		return err
	}
	for _, t := range tasks {
		t.Release()
	}
	return nil
}
