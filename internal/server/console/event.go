package console

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/story"
)

// An eventPage is the data of the page about one event.
type eventPage struct {
	api.Story
	List     string // The address of the list that led here.
	Progress []runProgress
	Timeline []timelineEntry
	Files    []savedFile
	CanAsk   bool // The provider can be asked for the job as it is now.
}

// A runProgress is a run, with its state at each step of its flow.
type runProgress struct {
	api.Run
	Steps  []stepState
	Paused bool
	IsGone bool // No node has its flow.
	Pulled bool
	// Seen differs whenever the run has been tried or changed.
	Seen string
}

type stepState struct {
	Name       string
	State      api.State // Empty if the run has not got there.
	PassedOver bool
}

func (c console) event(w http.ResponseWriter, r *http.Request) (*view, error) {
	story, err := c.story(r)
	if errors.Is(err, api.ErrNotFound) {
		return c.job(w, r)
	}
	if err != nil {
		return nil, err
	}
	if key := r.FormValue("key"); story.Key != key && story.Expectation != nil && story.Expectation.ID == key {
		// The provider puts the job's status in the key.
		Redirect(w, linkWith("event", r.URL.Query(), "source", story.Source, "key", story.Key))
		return nil, nil
	}
	local := c.local()
	data := eventPage{Story: story, List: "events", Files: filesOf(story.EventDetail)}
	data.CanAsk = slices.Contains(local.Askable, story.Source)
	data.Timeline = withLinks(story.Timeline, api.EventName{Source: story.Source, Key: story.Key}, data.Files)
	if from := Page(r.FormValue("from")); strings.HasPrefix(from, "events?") {
		data.List = from
	}
	isErased := !story.ErasedAt.IsZero()
	for _, run := range story.Runs {
		flow, hasFlow := story.Cluster.Flow(run.Flow)
		step := api.Scope{Flow: run.Flow, Step: run.Step}
		data.Progress = append(data.Progress, runProgress{
			Run:    run,
			Steps:  stepsOf(run, flow, isErased),
			Paused: slices.ContainsFunc(story.Pauses, func(p api.Pause) bool { return p.Covers(step) }),
			IsGone: story.Cluster.Published && !hasFlow,
			Pulled: slices.Contains(flow.Pulled, run.Step),
			Seen:   story.Versions[run.Flow],
		})
	}
	return &view{name: "event", Title: story.Key, Data: data, isErased: isErased}, nil
}

// story returns the story of the event that a request names.
func (c console) story(r *http.Request) (api.Story, error) {
	return c.ops.Story(r.Context(), api.StoryRequest{Source: r.FormValue("source"), Key: r.FormValue("key")})
}

// stepsOf returns a run's state at each step. An erased run has lost the outputs that show which are done.
func stepsOf(run api.Run, flow api.Flow, isErased bool) (steps []stepState) {
	order := story.OrderOfSteps(flow, run.Outputs, run.Step)
	for i, name := range order {
		step := stepState{Name: name, PassedOver: slices.Contains(run.PassedOver, name)}
		_, hasOutput := run.Outputs[name]
		switch {
		case hasOutput, isErased && i < slices.Index(order, run.Step):
			step.State = api.Done
		case name == run.Step:
			step.State = run.State
		}
		steps = append(steps, step)
	}
	return steps
}
