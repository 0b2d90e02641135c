package api

import (
	"context"
	"iter"
	"time"
)

// A Filter selects events, or their runs. Every field that is set must hold.
//
// Over HTTP, a field that is given with an empty value is refused. In Go a zero field is not set,
// but an empty list or map that is not nil is refused, and so is an empty text in one.
type Filter struct {
	// Keys holds providers' ids, or keys as Hookonce printed them. Each must exist,
	// and in one source only, unless the source is given.
	Keys []string `json:"keys,omitzero" query:"key"`
	// Events is like keys, for events that are written source/key.
	Events []string `json:"events,omitzero" query:"event"`
	// Search is a key, a job's id, the value of a label, or a label's name=value.
	Search string `json:"search,omitempty"`

	Source string `json:"source,omitempty"`
	Type   string `json:"type,omitempty"`
	// Labels holds labels by name. In a query, each is written name=value.
	Labels map[string]string `json:"labels,omitzero" query:"label"`
	// LabelValues holds the values of labels of any name.
	LabelValues []string `json:"label_values,omitzero" query:"label_value"`
	// Match holds values in the body by path, as a flow's match does. In a query, each is written
	// path=value. It reads the body of each event that the rest of the filter selects.
	Match map[string]string `json:"match,omitzero"`
	// Since selects the events that were received at that time or later.
	Since time.Time `json:"since,omitzero"`
	// Until selects the events that were received before that time.
	Until time.Time `json:"until,omitzero"`

	// Flow selects the events with a run of that flow. State, step, error and problem must hold for that same run.
	Flow string `json:"flow,omitempty"`
	// State is that of a run. In a list of expectations it is open or overdue.
	State State `json:"state,omitempty"`
	// Step is the one that a run is at. A run that is done is at no step, unless the state asks for such runs.
	Step string `json:"step,omitempty"`
	// Error is a part of a run's last error.
	Error string `json:"error,omitempty"`
	// Problem is the id of a problem.
	Problem string `json:"problem,omitempty"`
	// HasRun keeps a replay from taking the events that its flow has never run for.
	HasRun bool `json:"has_run,omitempty"`

	// Limit is the size of a list's page: at most 250 events or 100 expectations, which 0 stands for. In a change
	// it is the most runs, and in an erasure the most events: the newest are taken, and 0 is all.
	Limit int `json:"limit,omitempty"`
}

// A ListRequest asks for one page of a list.
type ListRequest struct {
	Filter
	// Cursor is the next cursor of the page before, and is empty for the first page.
	Cursor string `json:"cursor,omitempty" api:"empty"`
}

// AllEvents returns the events that f selects, newest first, and fetches pages as they are needed.
// Here f.Limit is the most events in all, and 0 is no limit. An error ends the sequence.
func AllEvents(ctx context.Context, o Operations, f Filter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		request := ListRequest{Filter: f}
		for {
			page, err := o.Events(ctx, request)
			if err != nil {
				yield(Event{}, err)
				return
			}
			for _, e := range page.Events {
				if !yield(e, nil) {
					return
				}
			}
			reachedLimit := f.Limit > 0 && request.Limit == len(page.Events)
			if page.NextCursor == "" || reachedLimit {
				return
			}
			request.Cursor = page.NextCursor
			request.Limit = max(request.Limit-len(page.Events), 0)
		}
	}
}
