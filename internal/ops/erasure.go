package ops

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/views"
)

// An erasure is what a filter has selected to be erased.
type erasure struct {
	events       []store.Ref
	expectations []expectations.Job
	// earlier holds the events that were erased before, and whose files are still pending.
	earlier []store.Ref
	// report holds the runs that would be skipped, the files that were saved, and the selection.
	report api.EraseReport
	newest time.Time // When the newest of the selected events and expectations was stored.

	statuses       map[string]expectations.Statuses // By source, for those that have an event for each status of a job.
	hasEvent       map[int64]bool
	hasExpectation map[expectations.Job]bool
	jobs           map[expectations.Job]bool // The jobs whose job.overdue events are erased too.
	uids           map[string]bool           // So are those of the expectations with these random ids,
	tickets        map[store.Ticket]bool     // and those of these tries.
	labels         map[string]bool           // The values of all their labels.
}

// findErasure finds the events that f selects, the expectations of those and of jobs that have no event yet,
// and the alerts about all of them. If confirmed is set, it is the selection of an earlier dry run.
func (o Ops) findErasure(ctx context.Context, f api.Filter, confirmed string) (*erasure, error) {
	if err := checkFilter(f); err != nil {
		return nil, err
	}
	if len(filtersBesides(f, "limit")) == 0 {
		return nil, invalid("name the keys to erase, or give a filter, such as a label")
	}
	published, err := nodes.LoadPublished(ctx, o.store)
	if err != nil {
		return nil, err
	}
	e := &erasure{
		report:         api.EraseReport{DryRun: true, Files: []string{}},
		statuses:       map[string]expectations.Statuses{},
		hasEvent:       map[int64]bool{},
		hasExpectation: map[expectations.Job]bool{},
		jobs:           map[expectations.Job]bool{},
		uids:           map[string]bool{},
		tickets:        map[store.Ticket]bool{},
		labels:         map[string]bool{},
	}
	for _, node := range slices.Backward(published.Nodes) {
		for name, source := range node.Expectable {
			e.statuses[name] = source.Statuses
		}
	}
	if len(f.Keys) > 0 {
		err = e.addNamed(ctx, o, f)
	} else {
		err = e.addSelected(ctx, o, withoutLater(f, confirmed))
		if err == nil {
			err = e.addEarlier(ctx, o)
		}
	}
	if err != nil {
		return nil, err
	}
	e.report.Selection = e.selectionID()
	if confirmed != "" && confirmed != e.report.Selection {
		return nil, api.ErrConflict.Errorf("the filter no longer selects what was counted, so nothing was erased; " +
			"count it again")
	}
	return e, e.addRelated(ctx, o)
}

// addRelated adds what else holds a selected expectation's context or labels: the jobs of all its tries, and alerts.
func (e *erasure) addRelated(ctx context.Context, o Ops) error {
	for uids := range slices.Chunk(slices.Sorted(maps.Keys(e.uids)), 500) {
		if err := o.store.Read(ctx, func(v store.View) error { return e.addBoundEvents(v, uids) }); err != nil {
			return err
		}
	}
	return e.addAlerts(ctx, o)
}

func (e *erasure) addBoundEvents(v store.View, uids []string) error {
	var ids []int64
	for _, uid := range uids {
		bound, err := expectations.BoundEvents(v, uid)
		if err != nil {
			return err
		}
		ids = append(ids, slices.DeleteFunc(bound, func(id int64) bool { return e.hasEvent[id] })...)
	}
	found, err := views.Events(v, views.NewestFirst(ids))
	if err != nil {
		return err
	}
	return e.addEvents(v, found, everyEvent)
}

// selectionID identifies what has been selected, by the time of the newest item and a hash of all their names.
func (e *erasure) selectionID() string {
	hash := sha256.New()
	for _, ref := range e.events {
		fmt.Fprintf(hash, "event %q %q\n", ref.Source, ref.Key)
	}
	for _, job := range e.expectations {
		fmt.Fprintf(hash, "expectation %q %q\n", job.Source, job.ID)
	}
	return fmt.Sprintf("%d-%x", max(e.newest.UnixMicro(), 0), hash.Sum(nil)[:12])
}

// withoutLater narrows f to what is no newer than the selection with an id, if one is given.
func withoutLater(f api.Filter, selectionID string) api.Filter {
	text, _, _ := strings.Cut(selectionID, "-")
	newest, err := strconv.ParseInt(text, 10, 64)
	if until := time.UnixMicro(newest + 1); err == nil && (f.Until.IsZero() || until.Before(f.Until)) {
		f.Until = until
	}
	return f
}

// forecast returns the report of a dry run.
func (e *erasure) forecast(list bool) api.EraseReport {
	report := e.report
	report.Events = len(e.events)
	report.Expectations = len(e.expectations)
	slices.Sort(report.Files)
	if list {
		report.ListedEvents = convertAll(e.events, eventNameOf)
		report.ListedExpectations = convertAll(e.expectations, jobOf)
	}
	return report
}

// addNamed adds what each of f's keys names, in the one source that has it.
func (e *erasure) addNamed(ctx context.Context, o Ops, f api.Filter) error {
	if len(filtersBesides(f, "key", "source")) > 0 {
		return invalid("erase takes keys or a filter, not both; only a source may go with keys")
	}
	var unknown []string
	for _, key := range f.Keys {
		isKnown, err := read(ctx, o, func(v store.View) (bool, error) { return e.addKey(v, f.Source, key) })
		if err != nil {
			return err
		}
		if !isKnown {
			unknown = append(unknown, key)
		}
	}
	return e.addJobsOfAlerts(ctx, o, f.Source, unknown)
}

// findJob returns the events that have key, or are of the job with that id.
func (e *erasure) findJob(v store.View, source, key string) ([]store.Ref, error) {
	events, err := findKey(v, source, key)
	for name, statuses := range e.statuses {
		for status := range statuses {
			if err == nil && (source == "" || source == name) {
				var more []store.Ref
				more, err = findKey(v, name, event.JoinKey(key, status))
				events = append(events, more...)
			}
		}
	}
	return events, err
}

// addKey adds the events and expectations that a key names, and reports whether there are any.
func (e *erasure) addKey(v store.View, source, key string) (isKnown bool, err error) {
	events, err := e.findJob(v, source, key)
	if err != nil {
		return false, err
	}
	jobs, err := expectations.JobsWithID(v, event.TypedKey(key))
	if err != nil {
		return false, err
	}
	jobs = slices.DeleteFunc(jobs, func(job expectations.Job) bool { return source != "" && job.Source != source })

	var ids []int64
	var holders []string
	for _, ref := range events {
		ids = append(ids, ref.ID)
		holders = append(holders, ref.Source)
	}
	for _, job := range jobs {
		holders = append(holders, job.Source)
	}
	slices.Sort(holders)
	switch holders = slices.Compact(holders); {
	case len(holders) == 0:
		return false, nil
	case len(holders) > 1:
		return false, inSeveralSources(key, holders)
	}
	for _, job := range jobs {
		x, err := expectations.OfJob(v, job)
		if err != nil {
			return false, err
		}
		bound, err := expectations.BoundEvents(v, x.UID)
		if err != nil {
			return false, err
		}
		isOfAnother := func(id int64) bool { return !slices.Contains(bound, id) }
		if x.OwnID && slices.ContainsFunc(ids, isOfAnother) {
			return false, invalid("%.200q is both an own id and the key of another job, so nothing was erased; "+
				"select the one that you mean by a filter, such as a label", key)
		}
		ids = append(ids, bound...)
		e.addExpectation(x)
	}
	found, err := views.Events(v, views.NewestFirst(ids))
	if err != nil {
		return false, err
	}
	return true, e.addEvents(v, found, everyEvent)
}

// addSelected adds the events that f selects and, unless it asks for what only an event has, the expectations.
func (e *erasure) addSelected(ctx context.Context, o Ops, f api.Filter) error {
	err := e.addEach(ctx, o, f, func(_ store.View, found views.EventSummary) (bool, error) {
		isBare := !found.ErasedAt.IsZero() && len(found.Labels) == 0
		return !isBare && (f.Limit == 0 || len(e.events) < f.Limit), nil
	})
	if err != nil || len(filtersBesides(f, "source", "label", "since", "until")) > 0 {
		return err
	}
	request := api.ListRequest{Filter: api.Filter{Source: f.Source, Labels: f.Labels}}
	for {
		page, next, err := o.expectationPage(ctx, request)
		for _, x := range page {
			if !x.CreatedAt.Before(f.Since) && (f.Until.IsZero() || x.CreatedAt.Before(f.Until)) {
				e.addExpectation(&x)
			}
		}
		if err != nil || next == "" {
			return err
		}
		request.Cursor = next
	}
}

// addEarlier adds the pending files of all earlier erasures to the report. Their events
// have lost what a filter selects by, so any of them may be this filter's.
func (e *erasure) addEarlier(ctx context.Context, o Ops) error {
	return o.store.Read(ctx, func(v store.View) error {
		ids, err := files.EventsBeingErased(v)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if !e.hasEvent[id] {
				e.earlier = append(e.earlier, store.Ref{ID: id})
			}
		}
		_, err = countFiles(v, e.earlier, &e.report)
		return err
	})
}

// An eventTest reports whether an event is to be erased.
type eventTest func(store.View, views.EventSummary) (bool, error)

func everyEvent(store.View, views.EventSummary) (bool, error) { return true, nil }

// addEach adds those of the events of f that are wanted, a page to a transaction.
func (e *erasure) addEach(ctx context.Context, o Ops, f api.Filter, wanted eventTest) error {
	s, err := read(ctx, o, func(v store.View) (selection, error) { return resolve(v, f) })
	for pages := s.pager(); err == nil && pages.hasMore(); {
		err = pages.next(ctx, o, func(v store.View, found []views.EventSummary) error {
			return e.addEvents(v, found, wanted)
		})
	}
	return err
}

func (e *erasure) addEvents(v store.View, found []views.EventSummary, wanted eventTest) error {
	first := len(e.events)
	for _, one := range found {
		isWanted, err := wanted(v, one)
		if isWanted && !e.hasEvent[one.ID] {
			err = e.addEvent(v, one)
		}
		if err != nil {
			return err
		}
	}
	if len(e.events) == first {
		return nil
	}
	_, err := countFiles(v, e.events[first:], &e.report)
	return err
}

func (e *erasure) addEvent(v store.View, found views.EventSummary) error {
	name := store.Name{Source: found.Source, Key: found.Key}
	e.hasEvent[found.ID] = true
	e.events = append(e.events, store.Ref{ID: found.ID, Name: name})
	e.note(found.Labels, found.ReceivedAt)
	job := expectations.Job{Source: found.Source, ID: found.Key}
	if len(e.statuses[job.Source]) > 0 {
		job.ID, _, _ = strings.Cut(job.ID, ":")
	}
	e.jobs[job] = true
	for _, r := range found.Runs {
		if slices.Contains(unsettled, r.State) {
			e.report.SkippedRuns++
		}
	}
	tickets, err := expectations.TicketsOf(v, []int64{found.ID})
	if err != nil {
		return err
	}
	if ticket, isBound := tickets[found.ID]; isBound {
		e.tickets[ticket] = true
	}
	x, err := expectations.MatchOf(v, store.Ref{ID: found.ID, Name: name})
	if x.Row != nil && x.JobTry == x.Try { // Otherwise the expectation has gone on to another job.
		e.addExpectation(&x.Expectation)
	}
	return err
}

func (e *erasure) addExpectation(x *expectations.Expectation) {
	if x == nil || e.hasExpectation[x.Job] {
		return
	}
	e.hasExpectation[x.Job] = true
	e.uids[x.UID] = true
	if !x.OwnID {
		e.jobs[x.Job] = true
	}
	e.expectations = append(e.expectations, x.Job)
	e.note(x.Labels, x.CreatedAt)
}

// note records the labels and the time of an event or an expectation that has been selected.
func (e *erasure) note(labels map[string]string, storedAt time.Time) {
	if storedAt.After(e.newest) {
		e.newest = storedAt
	}
	for _, value := range labels {
		e.labels[value] = true
	}
}
