package ops

import (
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/internal/store"
)

// takes lists the states of the runs that retry and skip change.
var takes = map[Verb][]store.State{
	Retry: {store.Waiting, store.Dead},
	Skip:  unsettled,
}

// A plan is a change that has been checked against the store.
type plan struct {
	verb   Verb
	filter Filter
	search store.Search
	flow   store.Flow // To replay.
	// published is what the nodes have, or had when the last of them stopped.
	published store.Published
}

func (c Change) plan(v store.View) (p plan, err error) {
	p = plan{verb: c.Verb, filter: c.Filter}
	if p.published, err = v.Published(); err != nil {
		return p, err
	}
	switch state := c.Filter.State; c.Verb {
	case Retry, Skip:
		if slices.Contains(States, state) && !slices.Contains(takes[c.Verb], state) {
			return p, invalid("%s takes runs that are %q, not %q", c.Verb, takes[c.Verb], state)
		}
	case Replay:
		if err := p.chooseFlow(); err != nil {
			return p, err
		}
	default:
		return p, invalid("there is no operation %q", c.Verb)
	}
	p.search, err = p.filter.search(v)
	if c.Verb != Replay && p.search.States == nil && !p.filter.namesEvents() && p.filter.Search == "" {
		p.search.States = takes[Skip] // Running ones too, so that a retry can say that it passed them over.
	}
	return p, err
}

// chooseFlow finds the flow to replay, and narrows the filter to the events that it could take.
func (p *plan) chooseFlow() (err error) {
	if p.flow, err = publishedFlow(p.published, p.filter.Flow); err != nil {
		return err
	}
	switch source := p.filter.Source; {
	case source != "" && !p.flow.HasSource(source):
		return invalid("flow %q takes events of source %q, not %q",
			p.flow.Name, strings.Join(p.flow.Sources(), ", "), source)
	case len(p.flow.MoreSources) == 0:
		p.filter.Source = p.flow.Source
	}
	if p.filter.states() == nil && !p.filter.HasRun {
		p.filter.Flow = "" // Events that the flow has never run for count too.
	}
	return nil
}

// pages returns the runs that the plan changes, newest first, a page of events to
// a transaction. It counts the rest in passedOver.
func (p plan) pages(ctx context.Context, o Ops, passedOver map[string]int) iter.Seq2[[]Target, error] {
	return func(yield func([]Target, error) bool) {
		left := p.filter.Limit
		if left == 0 {
			left = math.MaxInt
		}
		span := store.Span{Before: math.MaxInt64}
		for left > 0 {
			var ids []int64
			targets, err := Read(ctx, o, func(v store.View) (_ []Target, err error) {
				if ids, err = v.Search(p.search, span, pageSize); err != nil {
					return nil, err
				}
				return p.targets(v, ids, passedOver)
			})
			targets = targets[:min(len(targets), left)]
			left -= len(targets)
			if !yield(targets, err) || err != nil || len(ids) < pageSize {
				return
			}
			span.Before = ids[len(ids)-1]
		}
	}
}

// targets returns the runs of some events that the plan changes, and counts the rest.
func (p plan) targets(v store.View, ids []int64, passedOver map[string]int) ([]Target, error) {
	events, err := v.Events(ids)
	if err != nil {
		return nil, err
	}
	if p.verb == Replay {
		return p.runsToReplay(v, events, passedOver)
	}
	var targets []Target
	for _, e := range events {
		targets = append(targets, p.runsToChange(e, passedOver)...)
	}
	return targets, nil
}

func targetOf(e Event, r Run) Target {
	lease := store.Lease{RunID: store.RunID{Event: e.ID, Flow: r.Flow}, Token: r.Token}
	return Target{
		Source: e.Source, Key: e.Key, Flow: r.Flow, Step: r.Step, State: r.State,
		counted: store.CountedRun{Lease: lease, Of: store.Name{Source: e.Source, Key: e.Key}, State: r.State},
	}
}

// runsToChange returns the runs of e that a retry or a skip takes.
func (p plan) runsToChange(e Event, passedOver map[string]int) (targets []Target) {
	if len(e.Runs) == 0 {
		passedOver["without a run"]++
	}
	for _, r := range e.Runs {
		switch {
		case !p.filter.SelectsRun(r):
		case p.verb == Retry && slices.Contains(takes[Retry], r.State) && IsGone(p.published, r.Flow):
			passedOver["of a flow that no node has"]++
		case p.verb == Retry && r.WaitsFor == store.ForTurn:
			passedOver["held by an earlier run of their group"]++
		case slices.Contains(takes[p.verb], r.State):
			targets = append(targets, targetOf(e, r))
		case p.filter.namesEvents() || r.State == store.Running:
			passedOver[string(r.State)]++
		}
	}
	return targets
}

// IsGone reports whether nodes have said which flows they have, and none has this one.
func IsGone(published store.Published, flow string) bool {
	return len(published.Nodes) > 0 && !slices.ContainsFunc(published.Nodes, func(n store.Node) bool {
		_, has := n.Flows.Find(flow)
		return has
	})
}

// runsToReplay returns the runs of some events that a replay takes.
func (p plan) runsToReplay(v store.View, events []Event, passedOver map[string]int) ([]Target, error) {
	ids := make([]int64, len(events))
	for i, e := range events {
		ids[i] = e.ID
	}
	type fit struct {
		hasBody, matches bool
		group            string
	}
	fits := map[int64]fit{}
	err := v.EventsFor(p.flow, ids, func(id int64, e *store.Event) {
		fits[id] = fit{hasBody: true, matches: p.flow.Matches(e), group: p.flow.GroupOf(e, nil)}
	})
	if err != nil {
		return nil, err
	}

	var targets []Target
	for _, e := range events {
		run := Run{Flow: p.flow.Name}
		if i := slices.IndexFunc(e.Runs, func(r Run) bool { return r.Flow == run.Flow }); i >= 0 {
			run = e.Runs[i]
		}
		switch fit := fits[e.ID]; {
		case !fit.hasBody:
			passedOver[store.WithoutABody]++
		case !fit.matches:
			passedOver["not matched by the flow"]++
		case run.State.IsUnfinished():
			passedOver["unfinished"]++
		default:
			target := targetOf(e, run)
			target.counted.Group = fit.group
			targets = append(targets, target)
		}
	}
	return targets, nil
}
