package ops

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/views"
)

// This file finds the job.overdue events that an erasure takes with it. They hold a job's context and labels.

var overdueAlerts = api.Filter{Source: store.AlertSource, Type: expectations.OverdueType}

// addJobsOfAlerts adds the jobs with the given ids of which nothing is left but a job.overdue
// event, as after retention. It fails if an id does not even have that.
func (e *erasure) addJobsOfAlerts(ctx context.Context, o Ops, source string, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	sourcesByID := map[string][]string{}
	for _, id := range ids {
		sourcesByID[event.TypedKey(id)] = nil
	}
	err := e.addEach(ctx, o, overdueAlerts, func(v store.View, alert views.EventSummary) (bool, error) {
		job, err := e.overdueJob(v, alert)
		if sources, isNamed := sourcesByID[job.ID]; isNamed && (source == "" || source == job.Source) {
			sourcesByID[job.ID] = append(sources, job.Source)
			e.jobs[job] = true
		}
		return false, err // They are added with the alerts of the other jobs.
	})
	if err != nil {
		return err
	}
	for _, id := range ids {
		switch sources := slices.Compact(slices.Sorted(slices.Values(sourcesByID[event.TypedKey(id)]))); {
		case len(sources) == 0:
			return notFound("there is no event or expectation with the key %.200q, so nothing was erased", id)
		case len(sources) > 1:
			return inSeveralSources(id, sources)
		}
	}
	return nil
}

// addOverdueAlerts adds the job.overdue events of the jobs. They outlive their expectations, so it looks at them all.
func (e *erasure) addOverdueAlerts(ctx context.Context, o Ops) error {
	if len(e.jobs) == 0 {
		return nil
	}
	return e.addEach(ctx, o, overdueAlerts, func(v store.View, alert views.EventSummary) (bool, error) {
		job, err := e.overdueJob(v, alert)
		return e.jobs[job], err
	})
}

// overdueJob returns the job that a job.overdue event is about. Its key says so, unless that was too long.
func (e *erasure) overdueJob(v store.View, alert views.EventSummary) (job expectations.Job, err error) {
	if about, ok := strings.CutPrefix(alert.Key, expectations.OverdueType+"@"); ok {
		job.Source, job.ID, _ = strings.Cut(about[:max(0, strings.LastIndex(about, "@"))], "/")
	} else {
		var stored store.Event
		var hasBody bool
		if stored, hasBody, err = views.Event(v, alert.ID); hasBody {
			err = json.Unmarshal(stored.Body, &job)
		}
	}
	job.Source = e.aliases.Present(e.aliases.Stored(job.Source)) // The source may have been renamed since.
	return job, err
}
