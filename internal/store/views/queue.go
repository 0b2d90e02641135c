package views

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// QueueStatus is what a node polls for.
type QueueStatus struct {
	Now    time.Time
	Pauses runs.Pauses
	// FirstDue holds, for each queue that has runs, when the first of them is due.
	FirstDue map[store.Queue]time.Time
	// UndecidedRenames holds the queues in which runs wait for the user
	// to decide whether the step is new or renamed.
	UndecidedRenames []store.Queue
	// Changes holds the ids of the retries, replays and skips that are under way.
	Changes []string
	// Late holds the sources that have expected jobs past their deadline. It is empty while
	// everything is paused: a store that was just restored has yet to learn which jobs have ended.
	Late []string
}

// LoadQueueStatus reports what is paused, and where there is work.
func LoadQueueStatus(ctx context.Context, s *store.Store) (QueueStatus, error) {
	return store.Read(ctx, s, func(v store.View) (status QueueStatus, err error) {
		expectations.RequestLateSources(v, &status.Late)
		if status.FirstDue, err = v.Queues(); err != nil {
			return status, err
		}
		if status.UndecidedRenames, err = runs.UndecidedRenames(v, slices.Collect(maps.Keys(status.FirstDue))); err != nil {
			return status, err
		}
		if status.Pauses, err = runs.ReadPauses(v); err != nil {
			return status, err
		}
		if status.Pauses.HoldEverything() {
			status.Late = nil
		}
		status.Now = v.Now()
		status.Changes, err = store.SelectColumn[string](v,
			`SELECT id FROM changes WHERE state = 'confirmed' ORDER BY counted_at`)
		return status, err
	})
}
