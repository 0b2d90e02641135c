package ops

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
)

// changeable lists the states of the runs that retry and skip change.
var changeable = map[api.Verb][]store.State{
	api.Retry: {store.Waiting, store.Dead},
	api.Skip:  unsettled,
}

// A plan finds the runs of a change that has been checked against the store.
type plan struct {
	verb      api.Verb
	filter    api.Filter
	selection selection
	flow      routing.Flow // The flow to replay.
	// published is what the nodes have, or had when the last of them stopped.
	published nodes.Published
	// passedOver counts what has been selected and left out so far, by reason.
	passedOver map[string]int
}

// A target is a run as it was when it was counted.
type target struct {
	listed  api.ListedRun
	counted changes.CountedRun
}

func targetOf(e views.EventSummary, r views.RunSummary) target {
	lease := runs.Lease{ID: runs.ID{Event: e.ID, Flow: r.Flow}, Token: r.Token}
	return target{
		listed:  api.ListedRun{Source: e.Source, Key: e.Key, Flow: r.Flow, Step: r.Step, State: api.State(r.State)},
		counted: changes.CountedRun{Lease: lease, Of: store.Name{Source: e.Source, Key: e.Key}, State: r.State},
	}
}

func (o Ops) newPlan(ctx context.Context, verb api.Verb, f api.Filter) (*plan, error) {
	if err := checkFilter(f); err != nil {
		return nil, err
	}
	return read(ctx, o, func(v store.View) (_ *plan, err error) {
		p := &plan{verb: verb, filter: f, passedOver: map[string]int{}}
		if p.published, err = nodes.ReadPublished(v); err != nil {
			return nil, err
		}
		switch verb {
		case api.Retry, api.Skip:
			if slices.Contains(api.States(), f.State) && !slices.Contains(changeable[verb], store.State(f.State)) {
				return nil, invalid("%s takes runs that are %q, not %q", verb, changeable[verb], f.State)
			}
		case api.Replay:
			if err := p.chooseFlow(); err != nil {
				return nil, err
			}
		default:
			return nil, invalid("there is no operation %.32q; the verbs are retry, replay and skip", verb)
		}
		p.selection, err = resolve(v, p.filter)
		if verb != api.Replay && runStates(f) == nil && !namesEvents(f) && f.Search == "" {
			// A retry reads running runs too, so that it can say that it passed them over.
			p.selection.search.States = unsettled
		}
		return p, err
	})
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
	if runStates(p.filter) == nil && !p.filter.HasRun {
		p.filter.Flow = "" // Events that the flow has never run for count too.
	}
	return nil
}

// eachPage calls use with the runs that the plan changes, newest first, for one page of events at a time.
func (p *plan) eachPage(ctx context.Context, o Ops, use func([]target) error) error {
	left := cmp.Or(p.filter.Limit, math.MaxInt)
	for pages := p.selection.pager(); pages.hasMore() && left > 0; {
		var targets []target
		err := pages.next(ctx, o, func(v store.View, events []views.EventSummary) (err error) {
			targets, err = p.targets(v, events)
			return err
		})
		if err != nil {
			return err
		}
		targets = targets[:min(len(targets), left)]
		left -= len(targets)
		if err := use(targets); err != nil {
			return err
		}
	}
	return nil
}

// targets returns the runs of some events that the plan changes, and counts the rest.
func (p *plan) targets(v store.View, events []views.EventSummary) (targets []target, err error) {
	if p.verb == api.Replay {
		return p.runsToReplay(v, events)
	}
	for _, e := range events {
		targets = append(targets, p.runsToChange(e)...)
	}
	return targets, nil
}

// runsToChange returns the runs of e that a retry or a skip takes.
func (p *plan) runsToChange(e views.EventSummary) (targets []target) {
	if len(e.Runs) == 0 {
		p.passedOver["without a run"]++
	}
	for _, r := range e.Runs {
		isChangeable := slices.Contains(changeable[p.verb], r.State)
		switch {
		case !selectsRun(p.filter, r):
		case p.verb == api.Retry && isChangeable && p.noNodeHas(r.Flow):
			p.passedOver["of a flow that no node has"]++
		case p.verb == api.Retry && r.WaitsFor == routing.ForTurn:
			p.passedOver["held by an earlier run of their group"]++
		case p.verb == api.Retry && r.WaitsFor == routing.ForRename: // It might do a step twice.
			p.passedOver["waiting to hear whether their step is new or renamed"]++
		case isChangeable:
			targets = append(targets, targetOf(e, r))
		case namesEvents(p.filter) || r.State == store.Running:
			p.passedOver[string(r.State)]++
		}
	}
	return targets
}

// noNodeHas reports whether nodes have published their flows, and none has this one.
func (p *plan) noNodeHas(flow string) bool {
	_, found := p.published.Flows().Find(flow)
	return len(p.published.Nodes) > 0 && !found
}

// labelsForGroups returns the labels of each event's expectation, if the flow's groups depend on them.
func (p *plan) labelsForGroups(v store.View, events []views.EventSummary) (map[int64]map[string]string, error) {
	labels := map[int64]map[string]string{}
	if !p.flow.Serial.UsesLabels() {
		return labels, nil
	}
	for _, e := range events {
		x, err := expectations.OfEvent(v, store.Ref{ID: e.ID, Name: store.Name{Source: e.Source, Key: e.Key}})
		if err != nil {
			return nil, err
		}
		if x != nil {
			labels[e.ID] = x.Labels
		}
	}
	return labels, nil
}

// runsToReplay returns the runs of some events that a replay takes.
func (p *plan) runsToReplay(v store.View, events []views.EventSummary) ([]target, error) {
	type fit struct {
		hasBody, matches bool
		group            string
	}
	labels, err := p.labelsForGroups(v, events)
	if err != nil {
		return nil, err
	}
	fits := map[int64]fit{}
	ids := convertAll(events, func(e views.EventSummary) int64 { return e.ID })
	err = views.EventsFor(v, p.flow, ids, func(id int64, e *store.Event) {
		group, _ := p.flow.GroupOf(e, nil, labels[id])
		fits[id] = fit{hasBody: true, matches: p.flow.Matches(e), group: group}
	})
	if err != nil {
		return nil, err
	}

	var targets []target
	for _, e := range events {
		run := views.RunSummary{Flow: p.flow.Name}
		if i := slices.IndexFunc(e.Runs, func(r views.RunSummary) bool { return r.Flow == run.Flow }); i >= 0 {
			run = e.Runs[i]
		}
		switch fit := fits[e.ID]; {
		case !fit.hasBody:
			p.passedOver[changes.WithoutABody]++
		case !fit.matches:
			p.passedOver["not matched by the flow"]++
		case run.State.IsUnfinished():
			p.passedOver["unfinished"]++
		default:
			t := targetOf(e, run)
			t.counted.Group = fit.group
			targets = append(targets, t)
		}
	}
	return targets, nil
}
