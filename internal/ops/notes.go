package ops

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/internal/units"
)

// notes returns what is wrong with the store or its nodes, and has no other place in the status.
func notes(v store.View, published nodes.Published) ([]string, error) {
	all := []string{}
	problem, err := v.WriteProblem()
	if err != nil {
		return nil, err
	}
	if problem != "" {
		all = append(all, problem)
	}
	for _, n := range published.Running() {
		for _, problem := range n.Problems {
			if !slices.Contains(all, problem) {
				all = append(all, problem)
			}
		}
	}
	all = append(all, differences(published)...)

	weekAgo := v.Now().Add(-7 * 24 * time.Hour)
	ungrouped, err := stats.UngroupedSince(v, weekAgo)
	if err != nil {
		return nil, err
	}
	for _, count := range ungrouped {
		all = append(all, fmt.Sprintf("in the last week %s of flow %s kept no order: %s",
			units.Count(count.Runs, "run"), count.Flow, count.Reason.Explain()))
	}

	keyless, err := stats.TallySince(v, stats.TallyKeyless, weekAgo)
	if keyless > 0 {
		all = append(all, "in the last week "+units.Count(keyless, "event")+" had no key and started no flow; "+
			"name their type in a flow's events, without a *, or, if the source is not reconciled, "+
			"say where the key is with its setting key, as in key: body:id")
	}
	return all, err
}

// differences says in which flows the running nodes differ, as they do during a rolling change.
func differences(published nodes.Published) []string {
	var all []string
	for _, flow := range published.Flows() {
		var versions []routing.Flow
		for _, n := range published.Running() {
			if f, ok := n.Flows.Find(flow.Name); ok {
				versions = append(versions, f)
			}
		}
		if len(versions) < published.Live {
			all = append(all, fmt.Sprintf("the nodes differ: only %d of %d have flow %s, and its runs wait for them",
				len(versions), published.Live, flow.Name))
		}
		other := slices.IndexFunc(versions, func(f routing.Flow) bool { return !reflect.DeepEqual(f, flow) })
		switch {
		case other < 0:
		case slices.Equal(versions[other].Steps, flow.Steps):
			all = append(all, fmt.Sprintf("the nodes differ in the events, groups or delays of flow %s", flow.Name))
		default:
			all = append(all, fmt.Sprintf(
				"the nodes differ: flow %s has the steps %s on one and %s on another; a run does them all",
				flow.Name, strings.Join(flow.Steps, ", "), strings.Join(versions[other].Steps, ", ")))
		}
	}
	return all
}
