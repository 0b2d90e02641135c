package demo

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/cli/demo/stage"
	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/units"
)

const (
	// lastOrder keeps a demo that is forgotten from filling the disk.
	lastOrder = 1000

	usualDeadline = 10 * time.Minute
	// shortDeadline is for the orders whose webhook will not come, so that nobody has to wait for long.
	shortDeadline = time.Second
)

// A story makes things happen, and says what the store and the mailbox show of each.
type story struct {
	*stage.Stage
	out io.Writer
}

func (s story) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

func (s story) tell(ctx context.Context) error {
	s.say("Hookonce is running on a temporary store, with a fake Sume and mail server on loopback.\n")
	s.PrintAccess(s.out)
	s.say("\nFor each order, a studio expects a job under its own id, and then submits it to Sume. It stores nothing.\n")

	scenes := []func(context.Context) error{s.usual, s.early, s.lost, s.endless, s.resubmitted, s.flaky, s.refused}
	for _, scene := range scenes {
		if err := scene(ctx); err != nil {
			return err
		}
	}

	// Later orders are not waited for: by then the story is told, and the viewer may have paused the flow.
	s.say("\nMore orders come every few seconds. Ctrl-C stops the demo and cleans up.")
	for order := refusedOrder + 1; order <= lastOrder; order++ {
		if err := s.place(ctx, order, usualDeadline); err != nil {
			return err
		}
		if !sleep.For(ctx, 3*time.Second) {
			return ctx.Err()
		}
	}
	return nil
}

// follow places an order, and returns its job's event once the work is done or dead.
func (s story) follow(ctx context.Context, order int, within time.Duration) (*api.EventDetail, error) {
	if err := s.place(ctx, order, within); err != nil {
		return nil, err
	}
	ended, err := s.await(ctx, order)
	if err != nil {
		return nil, err
	}
	return s.Ops.Event(ctx, api.EventRequest{Source: "sume", Key: ended.Progress.Key})
}

func (s story) usual(ctx context.Context) error {
	d, err := s.follow(ctx, usualOrder, usualDeadline)
	if err != nil {
		return err
	}
	for range 4 {
		if _, err := s.Sume.Deliver(ctx, d.Key); err != nil {
			return err
		}
	}
	repeated, err := s.Ops.Event(ctx, api.EventRequest{Source: "sume", Key: d.Key})
	if err != nil {
		return err
	}
	order, err := s.await(ctx, usualOrder)
	if err != nil {
		return err
	}
	mail, err := s.mailOf(ctx, usualOrder)
	if err == nil {
		s.say("Order %d: Sume sent its webhook %d times. %s got %s, with a link that plays:\n          %s",
			usualOrder, repeated.Deliveries, mail[0].To[0], units.Count(len(mail), "email"), mail[0].Text)
		s.say("          The order's page needs no token to watch:\n          %s", order.StatusURL)
	}
	return err
}

func (s story) early(ctx context.Context) error {
	if _, err := s.follow(ctx, earlyOrder, usualDeadline); err != nil {
		return err
	}
	mail, err := s.mailOf(ctx, earlyOrder)
	if err == nil {
		s.say("Order %d: the webhook came before the studio knew the job's id. The email still went to %s.",
			earlyOrder, mail[0].To[0])
	}
	return err
}

func (s story) lost(ctx context.Context) error {
	d, err := s.follow(ctx, lostOrder, shortDeadline)
	if err == nil {
		s.say("Order %d: its webhook was lost. Hookonce asked Sume for the job, and did the work (origin: %s).",
			lostOrder, d.Origin)
	}
	return err
}

func (s story) endless(ctx context.Context) error {
	if err := s.place(ctx, endlessOrder, shortDeadline); err != nil {
		return err
	}
	mail, err := s.mailOf(ctx, endlessOrder)
	if err == nil {
		s.say("Order %d: its job never ended. At the deadline Hookonce raised job.overdue, and a flow wrote: %q.",
			endlessOrder, mail[0].Subject)
	}
	return err
}

func (s story) resubmitted(ctx context.Context) error {
	if err := s.place(ctx, resubmittedOrder, usualDeadline); err != nil {
		return err
	}
	failed, err := s.await(ctx, resubmittedOrder)
	if err != nil {
		return err
	}
	next, err := s.Ops.Again(ctx, api.AgainRequest{Job: failed.Job, After: failed.IdempotencyKey})
	if err != nil {
		return err
	}
	if err := s.submit(ctx, resubmittedOrder, next); err != nil {
		return err
	}
	ended, err := s.await(ctx, resubmittedOrder)
	if err == nil {
		s.say("Order %d: its job failed (%s). The studio submitted it again under the same id, and try %d is %s.",
			resubmittedOrder, failed.Progress.Error, ended.Progress.Try, ended.Progress.Status)
	}
	return err
}

func (s story) flaky(ctx context.Context) error {
	d, err := s.follow(ctx, flakyOrder, usualDeadline)
	if err != nil {
		return err
	}
	attempts := 0
	for _, a := range d.Attempts {
		if a.Step == "backend" {
			attempts++
		}
	}
	s.say("Order %d: the studio's backend was down, and answered attempt %d. The video was not fetched again.",
		flakyOrder, attempts)
	return nil
}

func (s story) refused(ctx context.Context) error {
	d, err := s.follow(ctx, refusedOrder, usualDeadline)
	if err != nil {
		return err
	}
	mail, err := s.mailOf(ctx, refusedOrder)
	if err == nil {
		s.say("Order %d: the backend refused it for good, so its run is %s. On job.stuck, a flow told %s.",
			refusedOrder, d.Runs[0].State, mail[0].To[0])
		s.say("          Search the console for %d, and retry it.", refusedOrder)
	}
	return err
}
