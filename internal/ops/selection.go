package ops

import (
	"context"
	"math"
	"slices"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/views"
)

const (
	// pageSize keeps each transaction short, however many events are selected.
	pageSize = 250

	// With the filter match, a page ends once it has read this many bodies, or this many bytes of them.
	maxBodies    = 2000
	maxBodyBytes = 64 << 20
	bodiesAtOnce = 20
)

// A selection is a filter that has been checked, with its keys looked up.
type selection struct {
	search views.Search
	match  map[string]string
}

// page returns the ids of up to limit selected events in a span, newest first.
// The next page is of the events before the id rest, which is 0 if there are none.
func (s selection) page(v store.View, span events.Span, limit int) (ids []int64, rest int64, err error) {
	toRead := limit
	if len(s.match) > 0 {
		toRead = maxBodies
	}
	candidates, err := views.Find(v, s.search, span, toRead+1) // One more shows whether there is another page.
	if err != nil {
		return nil, 0, err
	}
	done := min(len(candidates), toRead)
	ids = candidates[:done]
	if len(s.match) > 0 {
		if ids, done, err = s.matchBodies(v, ids, limit); err != nil {
			return nil, 0, err
		}
	}
	if done < len(candidates) {
		return ids, candidates[done-1], nil
	}
	return ids, span.From, nil
}

// matchBodies returns up to limit of the candidates whose bodies match, and how many candidates it is done with.
func (s selection) matchBodies(v store.View, candidates []int64, limit int) (ids []int64, done int, err error) {
	bytesRead := 0
	for chunk := range slices.Chunk(candidates, bodiesAtOnce) {
		matches := map[int64]bool{}
		err := views.EventsFor(v, routing.Flow{Match: s.match}, chunk, func(id int64, e *store.Event) {
			// A flow that takes this event's source and type decides by its match alone.
			matches[id] = routing.Flow{Source: e.Source, Events: []string{e.Type}, Match: s.match}.Matches(e)
			bytesRead += len(e.Body)
		})
		if err != nil {
			return nil, 0, err
		}
		for _, id := range chunk {
			if matches[id] {
				ids = append(ids, id)
			}
			if done++; len(ids) == limit {
				return ids, done, nil
			}
		}
		if bytesRead >= maxBodyBytes {
			break
		}
	}
	return ids, done, nil
}

// A pager reads all the events of a selection, newest first, with one transaction for each page.
type pager struct {
	selection
	before int64
}

func (s selection) pager() *pager { return &pager{selection: s, before: math.MaxInt64} }

func (p *pager) hasMore() bool { return p.before > 0 }

// next calls use with the next page, which may be empty, and the view that it was read in.
func (p *pager) next(ctx context.Context, o Ops, use func(store.View, []views.EventSummary) error) (err error) {
	p.before, err = read(ctx, o, func(v store.View) (int64, error) {
		ids, rest, err := p.page(v, events.Span{Before: p.before}, pageSize)
		if err != nil {
			return 0, err
		}
		events, err := views.Events(v, ids)
		if err != nil {
			return 0, err
		}
		return rest, use(v, events)
	})
	return err
}
