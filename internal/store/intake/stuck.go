package intake

import (
	"context"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// A Stuck is a run that has died, with the expectation of its event.
type Stuck struct {
	runs.Death
	Expectation expectations.Match
}

// ReportDeaths accepts the event that alertFor makes for each of some runs that have died.
// The same commit forgets those deaths. It returns how many there were, which is 0 once all are reported.
func ReportDeaths(ctx context.Context, s *store.Store, alertFor func(Stuck) NewEvent) (count int, err error) {
	if hasAny, err := store.Read(ctx, s, runs.HasDeaths); err != nil || !hasAny {
		return 0, err
	}
	err = s.Write(ctx, func(t *store.Txn) error {
		deaths, err := runs.TakeDeaths(t)
		if err != nil {
			return err
		}
		count = len(deaths)
		var alerts []*pending
		for _, death := range deaths {
			if !death.NeedsAlert() {
				continue
			}
			match, err := expectations.MatchOf(t.View, death.Event)
			if err != nil {
				return err
			}
			alerts = append(alerts, newPending(new(alertFor(Stuck{Death: death, Expectation: match}))))
		}
		return acceptAll(t, alerts)
	})
	return count, err
}
