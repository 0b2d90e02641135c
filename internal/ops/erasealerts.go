package ops

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

// This file finds the job.overdue and job.stuck events that an erasure takes with it.
// They hold a job's context and labels.

// An alert is a job.overdue event, with the job that it is about. One about
// a job whose id was not known has its ticket instead.
type alert struct {
	event  int64
	ticket store.Ticket
	job    expectations.Job
}

// addJobsOfAlerts adds the jobs with the given ids of which nothing is left but a job.overdue
// event, as after retention. It fails if an id does not even have that.
func (e *erasure) addJobsOfAlerts(ctx context.Context, o Ops, source string, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	alerts, err := read(ctx, o, func(v store.View) ([]alert, error) { return readOverdueAlerts(v, true) })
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
		job := expectations.Job{Source: sources[0], ID: key}
		e.jobs[job] = true
		for _, a := range alerts {
			if a.job == job && a.ticket.UID != "" {
				e.uids[a.ticket.UID] = true
			}
		}
	}
	return nil
}

// addAlerts adds the job.overdue events of the jobs, and then the job.stuck events about any of the events.
func (e *erasure) addAlerts(ctx context.Context, o Ops) error {
	if len(e.jobs)+len(e.uids) == 0 {
		return nil
	}
	return o.store.Read(ctx, func(v store.View) error {
		if err := e.addOverdueAlerts(v); err != nil {
			return err
		}
		return e.addStuckAlerts(v)
	})
}

func (e *erasure) addOverdueAlerts(v store.View) error {
	alerts, err := readOverdueAlerts(v, false)
	for _, a := range alerts {
		isOfTry := a.ticket.UID != "" && (e.uids[a.ticket.UID] || e.tickets[a.ticket])
		if err == nil && (isOfTry || e.jobs[a.job]) {
			err = e.addAlert(v, a.event)
		}
	}
	return err
}

func (e *erasure) addStuckAlerts(v store.View) error {
	prefixes := map[string]bool{}
	for _, ref := range e.events {
		prefixes[runs.AlertKeyPrefix(store.Name{Source: v.Aliases.Stored(ref.Source), Key: ref.Key})] = true
	}
	alerts, err := views.Alerts(v, store.StuckType)
	for _, a := range alerts {
		if prefix, _, _ := strings.Cut(a.Key, "/"); err == nil && prefixes[prefix+"/"] {
			err = e.addAlert(v, a.ID)
		}
	}
	return err
}

func (e *erasure) addAlert(v store.View, id int64) error {
	if e.hasEvent[id] {
		return nil
	}
	found, err := views.Events(v, []int64{id})
	if err != nil {
		return err
	}
	return e.addEvents(v, found, everyEvent)
}

// readOverdueAlerts returns them all, since they outlive the expectations that would lead to them.
// With withOwnIDs, it also reads the job of each that has a ticket, for as long as that has its body.
func readOverdueAlerts(v store.View, withOwnIDs bool) ([]alert, error) {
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
		a := alert{event: ref.ID, ticket: expectations.TicketOfAlert(ref.Key)}
		if a.ticket.UID == "" || withOwnIDs {
			if a.job, err = overdueJob(v, ref); err != nil {
				return nil, err
			}
			a.job.Source = aliases.Present(aliases.Stored(a.job.Source)) // The source may have been renamed since.
		}
		alerts[i] = a
	}
	return alerts, nil
}

// overdueJob returns the job that a job.overdue event is about. Its key says so, unless that
// has a ticket or was too long.
func overdueJob(v store.View, alert store.Ref) (job expectations.Job, err error) {
	if about, ok := strings.CutPrefix(alert.Key, expectations.OverdueType+"@"); ok && strings.Contains(about, "/") {
		job.Source, job.ID, _ = strings.Cut(about[:max(0, strings.LastIndex(about, "@"))], "/")
		return job, nil
	}
	stored, hasBody, err := views.Event(v, alert.ID)
	if hasBody {
		err = json.Unmarshal(stored.Body, &job)
	}
	return job, err
}
