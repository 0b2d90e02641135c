package expect

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/routing"
)

// stuckBody is the body of a job.stuck event.
type stuckBody struct {
	alertBody
	*aboutExpectation // Nil if the job has none.

	Key   string `json:"key"`
	Flow  string `json:"flow"`
	Step  string `json:"step"`
	Error string `json:"error"`
}

// ReportDeaths gives the source hookonce a job.stuck event for each run that has died since the last call on any node.
func ReportDeaths(ctx context.Context, s *store.Store, flows func() routing.Flows) error {
	for {
		start := time.Now()
		count, err := intake.ReportDeaths(ctx, s, func(run intake.Stuck) intake.NewEvent {
			return intake.WithFlows(flows(), stuckAlert(run))
		})
		if err != nil || count == 0 {
			return err
		}
		store.Yield(ctx, start)
	}
}

func stuckAlert(run intake.Stuck) store.Event {
	body := stuckBody{
		alertBody: alertBody{
			Type: store.StuckType,
			Message: fmt.Sprintf("The run of flow %s for %s of %s is dead at step %s: %s",
				run.Flow, run.Event.Key, run.Event.Source, run.Step, run.Error),
			Count:  1,
			Keys:   []string{run.Event.Key},
			At:     run.At,
			Source: run.Event.Source,
		},
		Key:   run.Event.Key,
		Flow:  run.Flow,
		Step:  run.Step,
		Error: run.Error,
	}
	key := run.AlertKey()
	var labels map[string]string
	if x := run.Expectation; x.Row != nil {
		key += "/expected" // A run that died before its expectation came is then reported to its customer too.
		body.aboutExpectation = about(x.Expectation, x.JobTry)
		labels = maps.Clone(x.Labels)
	}
	return alertEvent(store.StuckType, key, labels, body)
}
