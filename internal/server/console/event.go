package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/hookonce/hookonce/api"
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
		return c.job(r)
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
	data.Timeline = timelineOf(story, data.Files)
	data.CanAsk = slices.Contains(local.Askable, story.Source)
	if from := Page(r.FormValue("from")); strings.HasPrefix(from, "events?") {
		data.List = from
	}
	for _, run := range story.Runs {
		flow, hasFlow := story.Cluster.Flow(run.Flow)
		step := api.Scope{Flow: run.Flow, Step: run.Step}
		data.Progress = append(data.Progress, runProgress{
			Run:    run,
			Steps:  stepsOf(run, flow),
			Paused: slices.ContainsFunc(story.Pauses, func(p api.Pause) bool { return p.Covers(step) }),
			IsGone: story.Cluster.Published && !hasFlow,
			Pulled: slices.Contains(flow.Pulled, run.Step),
			Seen:   story.Versions[run.Flow],
		})
	}
	return &view{name: "event", Title: story.Key, Data: data}, nil
}

// story returns the story of the event that a request names.
func (c console) story(r *http.Request) (api.Story, error) {
	return c.ops.Story(r.Context(), api.StoryRequest{Source: r.FormValue("source"), Key: r.FormValue("key")})
}

func stepsOf(run api.Run, flow api.Flow) (steps []stepState) {
	for _, name := range orderOfSteps(flow, run.Outputs, run.Step) {
		step := stepState{Name: name, PassedOver: slices.Contains(run.PassedOver, name)}
		if _, done := run.Outputs[name]; done {
			step.State = api.Done
		} else if name == run.Step {
			step.State = run.State
		}
		steps = append(steps, step)
	}
	return steps
}

// orderOfSteps returns the steps of a flow. Before them stand any that it has lost since
// they gave their outputs, and after them the one that a run is at, if it has lost that.
func orderOfSteps(flow api.Flow, outputs map[string]json.RawMessage, at string) []string {
	var names []string
	for name := range outputs {
		if name != at && !slices.Contains(flow.Steps, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = append(names, flow.Steps...)
	if at != "" && !slices.Contains(names, at) {
		names = append(names, at)
	}
	return names
}
