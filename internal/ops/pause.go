package ops

import (
	"context"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// Pause implements [api.Operations].
func (o Ops) Pause(ctx context.Context, r api.PauseRequest) (api.Paused, error) {
	if err := checkScope(r.Scope, r.All); err != nil {
		return api.Paused{}, err
	}
	q := queueOf(r.Scope)
	if err := o.checkPublished(ctx, q); err != nil {
		return api.Paused{}, err
	}
	if err := runs.AddPause(ctx, o.store, q, safetext.Clip(safetext.Storable(r.Reason), maxReason)); err != nil {
		return api.Paused{}, err
	}
	return api.Paused{Scope: r.Scope, Paused: true}, nil
}

const maxReason = 500

// Resume implements [api.Operations].
func (o Ops) Resume(ctx context.Context, r api.ResumeRequest) (api.Paused, error) {
	if err := checkScope(r.Scope, r.All); err != nil {
		return api.Paused{}, err
	}
	resume := o.resumeWithin
	if r.Only {
		resume = o.resumeOnly
	}
	lifted, err := resume(ctx, queueOf(r.Scope))
	if err != nil {
		return api.Paused{}, err
	}
	return api.Paused{Scope: r.Scope, Lifted: int(lifted)}, nil
}

// resumeOnly lifts the pause of q alone.
func (o Ops) resumeOnly(ctx context.Context, q store.Queue) (lifted int64, err error) {
	if found, err := runs.Lift(ctx, o.store, q); err != nil || !found {
		return 0, err
	}
	return 1, nil
}

// resumeWithin lifts the pause of q and those within it. It refuses if a wider pause would keep q from running.
func (o Ops) resumeWithin(ctx context.Context, q store.Queue) (lifted int64, err error) {
	pauses, err := read(ctx, o, runs.ReadPauses)
	if err != nil {
		return 0, err
	}
	for _, p := range pauses {
		switch wider := p.Queue != q && p.Holds(q); {
		case wider && p.Flow == "":
			return 0, invalid("everything is paused; resume --all lifts that")
		case wider:
			return 0, invalid("all of flow %s is paused; resume %[1]s lifts that", p.Flow)
		}
	}
	lifted, err = runs.Resume(ctx, o.store, q)
	if err == nil && lifted == 0 {
		return 0, o.checkPublished(ctx, q)
	}
	return lifted, err
}

// checkScope requires a request to say so if it means everything, so that a missing name never does.
func checkScope(s api.Scope, all bool) error {
	switch {
	case s.Flow == "" && s.Step != "":
		return invalid("name the flow that step %.64q is in", s.Step)
	case all != (s.Flow == ""):
		return invalid(`name a "flow", with or without a "step", or say "all": true`)
	}
	return nil
}

// checkPublished returns an error unless q is zero, or a server has published its flow and step.
func (o Ops) checkPublished(ctx context.Context, q store.Queue) error {
	if q == (store.Queue{}) {
		return nil
	}
	published, err := o.Published(ctx)
	if err != nil {
		return err
	}
	flow, err := publishedFlow(published, q.Flow)
	if err == nil && q.Step != "" && !published.HasStep(q) {
		return notFound("flow %q has no step %.64q; its steps are: %s", q.Flow, q.Step, strings.Join(flow.Steps, ", "))
	}
	return err
}

// publishedFlow returns a flow as a server last described it.
func publishedFlow(published nodes.Published, name string) (routing.Flow, error) {
	flows := published.Flows()
	if flow, ok := flows.Find(name); ok {
		return flow, nil
	}
	var names []string
	for _, f := range flows {
		names = append(names, f.Name)
	}
	switch {
	case len(flows) == 0:
		return routing.Flow{}, notFound("no server has published a flow to this store; " +
			"start hookonce serve with the flow first")
	case name == "":
		return routing.Flow{}, invalid("name the flow; the flows are: %s", strings.Join(names, ", "))
	default:
		return routing.Flow{}, notFound("there is no flow %.64q; the flows are: %s", name, strings.Join(names, ", "))
	}
}
