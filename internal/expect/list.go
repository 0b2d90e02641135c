package expect

import (
	"context"
	"slices"

	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/timing"
)

// listPage is how many late jobs share one reading of the provider's list.
const listPage = 1000

// searchList looks through the provider's list for the late jobs whose ids are not known, and
// marks those as overdue that it does not find ended.
func (c *Checker) searchList(ctx context.Context, source string, r *reconcile.Reconciler) error {
	request := expectations.LateRequest{Source: source, Kind: expectations.ByTicket}
	if !r.CanFindTickets() {
		return c.markAll(ctx, request, r.ProviderName()+" was not asked, since it does not say whose a job is.")
	}
	request.Limit = listPage
	request.Term = timing.LeaseTerm
	for {
		jobs, err := expectations.LeaseLate(ctx, c.Store, request)
		if len(jobs) == 0 {
			return err
		}
		late, err := store.Read(ctx, c.Store, func(v store.View) ([]expectations.Expectation, error) {
			return expectations.OfJobs(v, jobs)
		})
		if len(late) == 0 || err != nil {
			return err
		}
		answers, err := r.AcceptByTickets(ctx, c.Inbox, late)
		if err != nil {
			return err
		}
		if err := c.markEach(ctx, late, answers); err != nil {
			return err
		}
	}
}

// markEach raises the alerts of those expectations that are still late, each with its answer.
func (c *Checker) markEach(ctx context.Context, late []expectations.Expectation, answers []reconcile.Answer) error {
	byCause := map[string][]expectations.Job{}
	for i, x := range late {
		byCause[answers[i].Sentence] = append(byCause[answers[i].Sentence], x.Job)
	}
	for cause, jobs := range byCause {
		for page := range slices.Chunk(jobs, pageSize) {
			if err := c.mark(ctx, page, cause); err != nil {
				return err
			}
		}
	}
	return nil
}
