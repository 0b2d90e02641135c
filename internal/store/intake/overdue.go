package intake

import (
	"context"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// MarkOverdue marks those of the jobs as overdue that are open and past their deadline, and
// returns them. The same commit accepts the event that alertFor makes for each, so there
// is exactly one such event, however many nodes try.
func MarkOverdue(
	ctx context.Context, s *store.Store, jobs []expectations.Job, alertFor func(expectations.Expectation) NewEvent,
) (marked []expectations.Job, err error) {
	err = s.Write(ctx, func(t *store.Txn) error {
		overdue, err := expectations.MarkOverdue(t, jobs)
		if err != nil {
			return err
		}
		marked = nil
		var alerts []*pending
		for _, x := range overdue {
			marked = append(marked, x.Job)
			alerts = append(alerts, newPending(new(alertFor(x.Expectation))))
		}
		return acceptAll(t, alerts)
	})
	if err != nil {
		return nil, err
	}
	return marked, nil
}
