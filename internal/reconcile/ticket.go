package reconcile

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// This file finds the jobs that were submitted with an expectation's idempotency key or webhook URL.
//
// A submit that is refused can leave a failed job with the key, and the application then submits
// again with the same one. So such a job is bound only past the deadline, and if no other has its key.

// listSlack is how long before a try began the list is read back to, since the provider's clock may differ.
const listSlack = 10 * time.Minute

// ticketOf returns the ticket in a job's webhook URL or else in its idempotency key, or the zero Ticket.
func (r *Reconciler) ticketOf(ctx context.Context, job Job) (store.Ticket, error) {
	if u, err := url.Parse(job.WebhookURL); err == nil && u.Query().Has(expectations.WebhookParameter) {
		signer, err := expectations.LoadSigner(ctx, r.store)
		return signer.TicketOf(u.Query().Get(expectations.WebhookParameter)), err
	}
	return expectations.TicketOfKey(job.IdempotencyKey), nil
}

// A keyUse holds the ids of the jobs that a pass has seen with each ticket in their keys.
type keyUse map[store.Ticket][]string

func (use keyUse) add(job Job) {
	if ticket := expectations.TicketOfKey(job.IdempotencyKey); ticket.UID != "" && !slices.Contains(use[ticket], job.ID) {
		use[ticket] = append(use[ticket], job.ID)
	}
}

// withoutRefusals returns the jobs that are due, less those that a refused submit for an expectation may have left.
// The list is newest first, so by now the pass has seen any job that was submitted in the place of one.
func (p *pass) withoutRefusals(ctx context.Context, due []Job) ([]Job, error) {
	var uids []string
	for _, job := range due {
		if ticket := expectations.TicketOfKey(job.IdempotencyKey); job.MayBeRefusal && ticket.UID != "" {
			uids = append(uids, ticket.UID)
		}
	}
	if len(uids) == 0 {
		return due, nil
	}
	expected, err := store.Read(ctx, p.store, func(v store.View) (expectations.ByUID, error) {
		found := expectations.RequestByUID(v, uids)
		return found, v.Flush()
	})
	if err != nil {
		return nil, err
	}

	var kept []Job
	for _, job := range due {
		ticket := expectations.TicketOfKey(job.IdempotencyKey)
		x := expected.For(p.source, ticket)
		isPresentTry := x != nil && x.Ticket() == ticket
		switch {
		case x == nil || !job.MayBeRefusal:
			kept = append(kept, job)
		case len(p.keyUse[ticket]) > 1 || (isPresentTry && x.State == expectations.Met):
			p.tally.NoWebhook++
		case isPresentTry && x.State == expectations.Open:
			p.pending[job.ID] = p.from.Pending[job.ID]
		default:
			job.MayBeRefusal = false
			kept = append(kept, job)
		}
	}
	return kept, nil
}

// CanFindTickets reports whether the provider's list says which expectation a job was submitted for.
func (c *Client) CanFindTickets() bool { return c.profile.ShowsTickets }

// AcceptByTickets reads the provider's list once for the present tries of some expectations, and accepts those
// of their jobs that have ended. It returns an answer for each. Otherwise it is like [Reconciler.AcceptIfEnded].
func (r *Reconciler) AcceptByTickets(
	ctx context.Context, inbox Inbox, late []expectations.Expectation,
) ([]Answer, error) {
	found, listErr := r.listTickets(ctx, late)
	answers := make([]Answer, len(late))
	var fetchErr error
	for i, x := range late {
		jobs := found[x.Ticket()]
		isSole := len(jobs) == 1 && listErr == nil
		// The list's silence is no proof that there is no such job: it may lag, or lack the key or the URL.
		answers[i] = Answer{Sentence: r.ProviderName() + "'s list shows no ended job for it.", IsFromProvider: true}
		if listErr != nil {
			answers[i] = r.answerAfter(listErr)
		}
		for _, job := range slices.Backward(jobs) {
			if job.Type == "" {
				answers[i] = r.says("its status is %.32q", job.Status)
				continue
			}
			if job.MayBeRefusal && !isSole {
				continue
			}
			if job.Partial && fetchErr == nil { // After one failure the rest are left to the next pass.
				job, fetchErr = r.fetchInTime(ctx, job)
			}
			if job.Partial && fetchErr != nil {
				answers[i] = r.answerAfter(fetchErr)
				continue
			}
			job.MayBeRefusal = false
			r.log.Info("found that an expected job has ended, though its webhook has not come",
				"key", job.ID, "expectation", x.ID)
			if _, err := r.take(ctx, []Job{job}, inbox, Request{}); err != nil {
				return nil, err
			}
		}
	}
	return answers, ctx.Err()
}

// listTickets returns the jobs of each try, newest first. After an error it returns those that it has found so far.
func (r *Reconciler) listTickets(ctx context.Context, late []expectations.Expectation) (map[store.Ticket][]Job, error) {
	ctx, cancel := context.WithTimeout(ctx, AskWithin)
	defer cancel()
	found := map[store.Ticket][]Job{}
	since := late[0].TriedAt()
	for _, x := range late {
		found[x.Ticket()] = nil
		if x.TriedAt().Before(since) {
			since = x.TriedAt()
		}
	}
	since = since.Add(min(r.api.Skew(), 0) - listSlack)

	for jobs, err := range r.api.List(ctx, Query{CreatedSince: since}) {
		if err != nil {
			return found, err
		}
		for _, job := range jobs {
			ticket, err := r.ticketOf(ctx, job)
			if err != nil {
				return found, err
			}
			known, isWanted := found[ticket]
			if isWanted && !slices.ContainsFunc(known, func(other Job) bool { return other.ID == job.ID }) {
				found[ticket] = append(known, job)
			}
		}
		if allCreatedBefore(jobs, since) {
			break
		}
	}
	return found, nil
}

// fetchInTime returns the whole of a job that the list has abridged. After an error it returns the job as it was.
func (r *Reconciler) fetchInTime(ctx context.Context, listed Job) (Job, error) {
	ctx, cancel := context.WithTimeout(ctx, AskWithin)
	defer cancel()
	job, err := r.fetch(ctx, listed.ID, true)
	if err == nil && job.Type == "" {
		err = errors.New("its list has a job as ended, and then it has not")
	}
	if err != nil {
		return listed, err
	}
	job.WebhookURL = listed.WebhookURL
	job.IdempotencyKey = listed.IdempotencyKey
	return job, nil
}

// answerAfter returns the answer for a question that has failed.
func (r *Reconciler) answerAfter(err error) Answer {
	if errors.Is(err, context.DeadlineExceeded) {
		return r.NoAnswer()
	}
	return Answer{Sentence: fmt.Sprintf("%s could not be asked: %v.", r.ProviderName(), err)}
}
