package console

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
)

// A pauseButton pauses or resumes a step, a flow or everything.
type pauseButton struct {
	store.Pause
	IsOn bool
	Back string
}

func newPauseButton(q store.Queue, pauses store.Pauses, back string) pauseButton {
	isOn := slices.ContainsFunc(pauses, func(p store.Pause) bool { return p.Queue == q })
	return pauseButton{Pause: store.Pause{Queue: q}, IsOn: isOn, Back: back}
}

// A stepView is a step with all that holds it up.
type stepView struct {
	ops.Step
	Button pauseButton
	// PausedWith names a wider pause that holds the step, whatever its own says.
	PausedWith string
	// Problem is its largest, if it has any.
	Problem *ops.Problem

	Pace     ops.Pace
	Settings []string
}

// work is what the overview and the page of flows both show.
type work struct {
	ops.Backlog
	Problems  []ops.Problem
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
	reading.Go(func() (err error) {
		w.Problems, err = c.ops.Problems(ctx)
		return err
	})
	if err := reading.Wait(); err != nil {
		return w, err
	}

	for _, step := range w.Steps {
		v := stepView{Step: step, Button: newPauseButton(step.Queue, w.Pauses, back)}
		for _, p := range slices.Backward(w.Pauses) {
			if p.Queue != step.Queue && p.Holds(step.Queue) {
				v.PausedWith = p.Scope()
			}
		}
		if i := slices.IndexFunc(w.Problems, func(p ops.Problem) bool { return p.Queue == step.Queue }); i >= 0 {
			v.Problem = &w.Problems[i]
		}
		w.StepViews = append(w.StepViews, v)
	}
	return w, nil
}

// A flowView is a flow as a line of steps. One that no node has is only a name, with the steps at which it has runs.
type flowView struct {
	store.Flow
	IsGone bool
	Button pauseButton
	Line   []stepView
	// Conditions describes its match.
	Conditions []string
}

// describeMatch describes a flow's match as this node's file has it. The values in the store may
// have come from variables that hold secrets, so of another node's flow only the paths are shown.
func describeMatch(flow store.Flow, settings map[store.Queue][]string) []string {
	conditions, isOwn := settings[store.Queue{Flow: flow.Name}]
	if !isOwn {
		for _, path := range slices.Sorted(maps.Keys(flow.Match)) {
			conditions = append(conditions, path+" matches")
		}
	}
	return conditions
}

// A flowsPage is the data of the page of flows.
type flowsPage struct {
	Flows      []flowView
	Everything pauseButton
}

func (c console) flows(_ http.ResponseWriter, r *http.Request) (*view, error) {
	const here = "flows"
	w, err := c.readWork(r.Context(), here)
	if err != nil {
		return nil, err
	}
	published, err := c.ops.Published(r.Context())
	if err != nil {
		return nil, err
	}
	paces, err := c.ops.Paces(r.Context())
	if err != nil {
		return nil, err
	}
	flows := published.Flows()
	settings := c.local().Settings
	data := flowsPage{Everything: newPauseButton(store.Queue{}, w.Pauses, here)}
	for _, step := range w.StepViews { // Those of a flow stand together, in its order.
		if len(data.Flows) == 0 || data.Flows[len(data.Flows)-1].Name != step.Flow {
			flow, found := flows.Find(step.Flow)
			flow.Name = step.Flow
			button := newPauseButton(store.Queue{Flow: step.Flow}, w.Pauses, here)
			conditions := describeMatch(flow, settings)
			data.Flows = append(data.Flows, flowView{Flow: flow, IsGone: !found, Button: button, Conditions: conditions})
		}
		step.Pace = paces[step.Queue]
		step.Settings = settings[step.Queue]
		flow := &data.Flows[len(data.Flows)-1]
		flow.Line = append(flow.Line, step)
	}
	return &view{name: "flows", Title: "Flows", Data: data}, nil
}
