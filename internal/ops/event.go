package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/ops/story"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

// Event implements [api.Operations].
//
// It returns a pointer because thousands of calls may wait at once, and a copy of the
// event in every frame would double the stack of each.
func (o Ops) Event(ctx context.Context, r api.EventRequest) (*api.EventDetail, error) {
	if r.Wait != 0 || r.Flow != "" {
		return o.wait(ctx, r)
	}
	d, err := read(ctx, o, func(v store.View) (views.EventDetail, error) {
		id, err := lookUpJob(v, r.Source, r.Key)
		if err != nil {
			return views.EventDetail{}, err
		}
		return views.Detail(v, id)
	})
	if err != nil {
		return nil, err
	}
	return o.signedDetail(ctx, &d), nil
}

// signedDetail converts an event, and gives its files fresh links.
func (o Ops) signedDetail(ctx context.Context, d *views.EventDetail) *api.EventDetail {
	detail := detailOf(d)
	o.addFiles(ctx, detail, d.Files)
	return detail
}

// lookUpJob is like lookUp, but the key may also be the id of an expected job that an event has met.
// An own id names no event here, since it could equal the key of another job's.
func lookUpJob(v store.View, source, key string) (int64, error) {
	id, noEvent := lookUp(v, source, key)
	if !errors.Is(noEvent, api.ErrNotFound) {
		return id, noEvent
	}
	job, err := findExpected(v, api.Job{Source: source, ID: key})
	if errors.Is(err, api.ErrNotFound) || err == nil && (job.State != expectations.Met || job.OwnID) {
		return 0, noEvent
	}
	return job.Event, err
}

// Input implements [api.Operations]. It reads only what a store of any format has.
func (o Ops) Input(ctx context.Context, r api.InputRequest) (api.Input, error) {
	return read(ctx, o, func(v store.View) (api.Input, error) {
		id, err := lookUp(v, r.Source, r.Key)
		if err != nil {
			return api.Input{}, err
		}
		e, hasBody, err := views.Event(v, id)
		if err == nil && !hasBody {
			err = notFound("%.200q has no body: it was imported or erased, or retention has removed it", r.Key)
		}
		return inputOf(e), err
	})
}

// Body implements [api.Operations].
func (o Ops) Body(ctx context.Context, r api.BodyRequest) ([]byte, error) {
	if r.Conflict == nil {
		e, err := o.Input(ctx, api.InputRequest{Source: r.Source, Key: r.Key})
		return e.Body, err
	}
	return read(ctx, o, func(v store.View) ([]byte, error) {
		id, err := lookUp(v, r.Source, r.Key)
		if err != nil {
			return nil, err
		}
		body, found, err := views.ConflictBody(v, id, *r.Conflict)
		if err == nil && !found {
			err = notFound("%.200q has no body of a conflict of type %.200q", r.Key, *r.Conflict)
		}
		return body, err
	})
}

// Story implements [api.Operations].
func (o Ops) Story(ctx context.Context, r api.StoryRequest) (api.Story, error) {
	var detail views.EventDetail
	s, err := read(ctx, o, func(v store.View) (api.Story, error) {
		id, err := lookUpJob(v, r.Source, r.Key)
		if err == nil {
			detail, err = views.Detail(v, id)
		}
		if err != nil {
			return api.Story{}, err
		}
		return storyOf(v, detail)
	})
	if err != nil {
		return api.Story{}, err
	}
	list := o.addFiles(ctx, &s.EventDetail, detail.Files)
	for i := range s.History {
		s.History[i].Outputs = list.Refresh(s.History[i].Outputs)
	}
	s.Timeline = story.Timeline(s)
	return s, nil
}

// subjectOf returns the job that an alert is about, or nil if it is not about one job.
func subjectOf(v store.View, e store.Event) *api.EventName {
	var body struct{ Source, Key, ID string }
	if e.Origin != store.Alert || json.Unmarshal(e.Body, &body) != nil || body.Source == "" {
		return nil
	}
	if expectations.TicketOfAlert(e.Key).UID != "" { // Its id is no event's key, or is that of another job.
		return nil
	}
	return &api.EventName{Source: v.Aliases.Present(v.Aliases.Stored(body.Source)), Key: cmp.Or(body.Key, body.ID)}
}

func storyOf(v store.View, detail views.EventDetail) (s api.Story, err error) {
	id := detail.ID
	stored, hasBody, err := views.Event(v, id)
	if err != nil {
		return s, err
	}
	history, err := changes.History(v, id)
	if err != nil {
		return s, err
	}
	conflictBodies, err := views.ConflictsWithBodies(v, id)
	if err != nil {
		return s, err
	}
	pauses, err := runs.ReadPauses(v)
	if err != nil {
		return s, err
	}
	published, err := nodes.ReadPublished(v)
	if err != nil {
		return s, err
	}
	s = api.Story{
		EventDetail:    *detailOf(&detail),
		Body:           stored.Body,
		About:          subjectOf(v, stored),
		History:        convertAll(history, pastChangeOf),
		ConflictBodies: orEmpty(conflictBodies),
		UntriedFlows:   []string{},
		Versions:       map[string]string{},
		Pauses:         convertAll(pauses, pauseOf),
	}
	for _, run := range detail.Runs {
		s.Versions[run.Flow] = fmt.Sprint(run.Token, "-", run.State, "-", run.DueAt.UnixMicro())
	}
	for _, flow := range published.Flows() {
		hasRun := slices.ContainsFunc(s.Runs, func(r api.Run) bool { return r.Flow == flow.Name })
		if hasBody && !hasRun && flow.Matches(&stored) {
			s.UntriedFlows = append(s.UntriedFlows, flow.Name)
		}
	}
	s.Cluster, err = clusterOf(v, published)
	return s, err
}

// Received implements [api.Operations].
func (o Ops) Received(ctx context.Context, r api.ReceivedRequest) (api.Received, error) {
	if r.Source == "" || len(r.Keys) == 0 || len(r.Keys) > pageSize {
		return api.Received{}, invalid("name a source, and from 1 to %d keys", pageSize)
	}
	return read(ctx, o, func(v store.View) (api.Received, error) {
		times, err := events.ReceivedAt(v, safetext.Storable(r.Source), convertAll(r.Keys, event.TypedKey)...)
		return api.Received{At: times}, err
	})
}
