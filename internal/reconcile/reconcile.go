// Package reconcile asks a provider for the jobs whose webhooks never came. It keeps
// the marks, leases and passes; all that is particular to a provider is behind [API].
//
// A job that is found is accepted under the same key as its webhook, so reading one
// twice, or on two nodes, or while its webhook arrives, does no harm. The care
// goes into two other things: never passing over a job for good, and never taking
// one from before the first start.
package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/timing"
)

// A Reconciler accepts the finished jobs that one source lacks.
type Reconciler struct {
	*Client
	store  *store.Store
	source string
	log    *slog.Logger

	lease     polls.Lease
	leaseTerm time.Duration
	startedAt time.Time // It becomes the source's first start, if the store has none.
}

// New returns a reconciler of the named source.
func New(s *store.Store, source string, client *Client, log *slog.Logger) *Reconciler {
	return &Reconciler{
		Client:    client,
		store:     s,
		source:    source,
		log:       log.With("source", source),
		lease:     polls.Lease{Source: source, Holder: rand.Text()},
		leaseTerm: timing.Scaled(15 * time.Second),
		startedAt: time.Now(),
	}
}

// Run makes passes until ctx ends, whenever no other node does. It calls observe
// after each pass that this node has made.
func (r *Reconciler) Run(ctx context.Context, inbox Inbox, observe func(polls.Report)) {
	r.logStart()
	defer r.release(ctx)
	failing := false
	for ctx.Err() == nil {
		held, err := r.holdLease(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			r.log.Error("cannot reconcile until the store answers", "cause", err.Error())
		}
		failing = err != nil
		if held {
			r.lead(ctx, inbox, observe)
		}
		sleep.For(ctx, min(r.config.Every, r.leaseTerm/3))
	}
}

// holdLease takes or renews the lease, and reports false if another node has it.
func (r *Reconciler) holdLease(ctx context.Context) (bool, error) {
	return polls.Hold(ctx, r.store, r.lease, r.leaseTerm, r.startedAt)
}

func (r *Reconciler) logStart() {
	log := r.log
	if prefix := r.config.IdempotencyKeyPrefix; prefix != "" {
		log = log.With("prefix", prefix)
	}
	log.Info("reconciling "+r.profile.Scope, "host", r.api.Host(), "every", r.config.Every.String())
}

// lead makes passes for as long as this node has the lease.
func (r *Reconciler) lead(ctx context.Context, inbox Inbox, observe func(polls.Report)) {
	ctx, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer stop()
	renewing.Go(func() {
		for sleep.For(ctx, r.leaseTerm/3) {
			// An error is no reason to stop: at worst two nodes read the same pages.
			if held, err := r.holdLease(ctx); err == nil && !held {
				stop()
			}
		}
	})
	for {
		report, err := r.poll(ctx, inbox)
		switch {
		case ctx.Err() != nil || errors.Is(err, polls.ErrLost):
			return
		case err != nil:
			r.log.Error("could not keep the reconciler's mark in the store", "cause", err.Error())
		default:
			r.logPass(report)
			observe(report)
		}
		if !sleep.For(ctx, max(r.config.Every, r.HoldOff())) {
			return
		}
	}
}

// poll makes one pass and records it. Only a complete pass moves the mark. If the
// pass fails, the report says why; the error is for a failure of the store.
func (r *Reconciler) poll(ctx context.Context, inbox Inbox) (polls.Report, error) {
	last, err := polls.Load(ctx, r.store, r.source)
	if err != nil {
		return polls.Report{}, err
	}
	p := r.newPass(last.Mark, inbox, Request{})
	p.scheduled = true
	mark, err := p.run(ctx)

	now := time.Now().UTC()
	report := polls.Report{Source: r.source, At: now, CompleteAt: now, Seen: p.tally.Seen, Accepted: p.tally.Taken}
	if err != nil {
		mark = last.Mark
		report.CompleteAt = last.Report.CompleteAt
		report.Failures = last.Report.Failures + 1
		report.Error = err.Error()
	} else if err := p.unreadableError(); err != nil {
		report.Error = err.Error()
	}
	report.Pending = len(mark.Pending)
	report.Foreign = p.tally.Foreign

	// The losses are stored before the mark moves, since no later pass would notice them.
	losses, err := r.updateLosses(ctx, last.Report, p.losses())
	if err != nil {
		return report, err
	}
	return report, polls.Record(ctx, r.store, r.lease, polls.Poll{Mark: mark, Report: withLosses(report, losses)})
}

func (r *Reconciler) logPass(report polls.Report) {
	log := r.log.With("seen", report.Seen, "accepted", report.Accepted, "pending", report.Pending)
	switch {
	case report.Failures > 0:
		log.Error("could not reconcile; the next pass reads back as far",
			"failures", report.Failures, "cause", report.Error)
	case report.Error != "":
		log.Warn("reconciled; the next pass asks again for what could not be read", "cause", report.Error)
	case report.Accepted > 0:
		log.Info("reconciled")
	default:
		log.Debug("reconciled")
	}
}

func (r *Reconciler) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	_ = polls.Release(ctx, r.store, r.lease) // If this fails, the lease lapses by itself.
}
