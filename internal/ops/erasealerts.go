package ops

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/views"
)

// This file finds the job.overdue events that an erasure takes with it. They hold a job's context and labels.

// An alert is a job.overdue event, with the job that it is about.
type alert struct {
	event int64
	job   expectations.Job
}

// addJobsOfAlerts adds the jobs with the given ids of which nothing is left but a job.overdue
// event, as after retention. It fails if an id does not even have that.
func (e *erasure) addJobsOfAlerts(ctx context.Context, o Ops, source string, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	alerts, err := read(ctx, o, readOverdueAlerts)
	if err != nil {
		return err
	}
	sourcesByID := map[string][]string{}
	for _, a := range alerts {
		sources := sourcesByID[a.job.ID]
		if (source == "" || source == a.job.Source) && !slices.Contains(sources, a.job.Source) {
			sourcesByID[a.job.ID] = append(sources, a.job.Source)
		}
	}
	for _, id := range ids {
		key := event.TypedKey(id)
		sources := sourcesByID[key]
		if len(sources) == 0 {
			return notFound("there is no event or expectation with the key %.200q, so nothing was erased", id)
		}
		if len(sources) > 1 {
			return inSeveralSources(id, sources)
		}
		e.jobs[expectations.Job{Source: sources[0], ID: key}] = true
	}
	return nil
}

// addOverdueAlerts adds the job.overdue events of the jobs.
func (e *erasure) addOverdueAlerts(ctx context.Context, o Ops) error {
	if len(e.jobs) == 0 {
		return nil
	}
	return o.store.Read(ctx, func(v store.View) error {
		alerts, err := readOverdueAlerts(v)
		if err != nil {
			return err
		}
		for _, a := range alerts {
			if !e.jobs[a.job] || e.hasEvent[a.event] {
				continue
			}
			found, err := views.Events(v, []int64{a.event})
			if err != nil {
				return err
			}
			if err := e.addEvents(v, found, everyEvent); err != nil {
				return err
			}
		}
		return nil
	})
}

// readOverdueAlerts returns them all, since they outlive the expectations that would lead to them.
func readOverdueAlerts(v store.View) ([]alert, error) {
	history, err := v.History()
	if err != nil {
		return nil, err
	}
	aliases := history.Aliases()
	refs, err := views.Alerts(v, expectations.OverdueType)
	if err != nil {
		return nil, err
	}
	alerts := make([]alert, len(refs))
	for i, ref := range refs {
		job, err := overdueJob(v, ref)
		if err != nil {
			return nil, err
		}
		job.Source = aliases.Present(aliases.Stored(job.Source)) // The source may have been renamed since.
		alerts[i] = alert{event: ref.ID, job: job}
	}
	return alerts, nil
}

// overdueJob returns the job that a job.overdue event is about. Its key says so, unless that was too long.
func overdueJob(v store.View, alert store.Ref) (job expectations.Job, err error) {
	if about, ok := strings.CutPrefix(alert.Key, expectations.OverdueType+"@"); ok {
		job.Source, job.ID, _ = strings.Cut(about[:max(0, strings.LastIndex(about, "@"))], "/")
		return job, nil
	}
	stored, hasBody, err := views.Event(v, alert.ID)
	if hasBody {
		err = json.Unmarshal(stored.Body, &job)
	}
	return job, err
}
