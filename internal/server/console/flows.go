package console

import (
	"context"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
)

// A pauseButton pauses or resumes a step, a flow or everything.
type pauseButton struct {
	api.Pause
	IsOn bool
	Back string
}

func newPauseButton(scope api.Scope, pauses []api.Pause, back string) pauseButton {
	isOn := slices.ContainsFunc(pauses, func(p api.Pause) bool { return p.Scope == scope })
	return pauseButton{Pause: api.Pause{Scope: scope}, IsOn: isOn, Back: back}
}

// A stepView is a step with all that holds it up.
type stepView struct {
	api.Step
	Button pauseButton
	// PausedWith names a wider pause that holds the step, whatever its own says.
	PausedWith string
	// Problem is the one that keeps it down, or else its largest, if it has any.
	Problem *api.Problem

	Pace     api.Pace
	Settings []string
}

// work is what the overview and the page of flows both show.
type work struct {
	api.Backlog
	Problems  []api.Problem
	StepViews []stepView
}

func (c console) readWork(ctx context.Context, back string) (work, error) {
	// Each of these goes through every dead run, so they are read side by side.
	var w work
	var reading errgroup.Group
	reading.Go(func() (err error) {
		w.Backlog, err = c.ops.Backlog(ctx)
		return err
	})
	reading.Go(func() error {
		list, err := c.ops.Problems(ctx)
		w.Problems = list.Problems
		return err
	})
	if err := reading.Wait(); err != nil {
		return w, err
	}

	for _, step := range w.Steps {
		v := stepView{Step: step, Button: newPauseButton(step.Scope, w.Pauses, back)}
		for _, p := range slices.Backward(w.Pauses) {
			if p.Scope != step.Scope && p.Covers(step.Scope) {
				v.PausedWith = p.String()
			}
		}
		v.Problem = mainProblem(step, w.Problems)
		w.StepViews = append(w.StepViews, v)
	}
	return w, nil
}

func mainProblem(step api.Step, problems []api.Problem) *api.Problem {
	for i, p := range problems {
		if p.Scope == step.Scope && (p.HoldsUp > 0 || !step.Down) {
			return &problems[i]
		}
	}
	return nil
}

// A flowView is a flow as a line of steps. One that no node has is only a name, with the steps at which it has runs.
type flowView struct {
	api.Flow
	IsGone bool
	Button pauseButton
	Line   []stepView
	// Conditions describes its match.
	Conditions []string
}

// describeMatch describes a flow's match as this node's file has it. The values in the store may
// have come from variables that hold secrets, so of another node's flow only the paths are shown.
func describeMatch(flow api.Flow, settings map[store.Queue][]string) []string {
	conditions, isOwn := settings[store.Queue{Flow: flow.Name}]
	if !isOwn {
		for _, path := range flow.MatchPaths {
			conditions = append(conditions, path+" matches")
		}
	}
	return conditions
}

// A flowsPage is the data of the page of flows.
type flowsPage struct {
	Flows      []flowView
	Everything pauseButton
	Notes      []string
}

func (c console) flows(_ http.ResponseWriter, r *http.Request) (*view, error) {
	const here = "flows"
	w, err := c.readWork(r.Context(), here)
	if err != nil {
		return nil, err
	}
	cluster, err := c.ops.Cluster(r.Context())
	if err != nil {
		return nil, err
	}
	paces, err := c.ops.Paces(r.Context())
	if err != nil {
		return nil, err
	}
	settings := c.local().Settings
	data := flowsPage{Everything: newPauseButton(api.Scope{}, w.Pauses, here), Notes: w.Notes}
	for _, step := range w.StepViews { // Those of a flow stand together, in its order.
		if len(data.Flows) == 0 || data.Flows[len(data.Flows)-1].Name != step.Flow {
			flow, found := cluster.Flow(step.Flow)
			flow.Name = step.Flow
			button := newPauseButton(api.Scope{Flow: step.Flow}, w.Pauses, here)
			conditions := describeMatch(flow, settings)
			data.Flows = append(data.Flows, flowView{Flow: flow, IsGone: !found, Button: button, Conditions: conditions})
		}
		if i := slices.IndexFunc(paces.Paces, func(p api.Pace) bool { return p.Scope == step.Scope }); i >= 0 {
			step.Pace = paces.Paces[i]
		}
		step.Settings = settings[store.Queue(step.Scope)]
		flow := &data.Flows[len(data.Flows)-1]
		flow.Line = append(flow.Line, step)
	}
	return &view{name: "flows", Title: "Flows", Data: data}, nil
}
