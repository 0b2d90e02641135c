package api

import (
	"slices"
	"time"
)

// A Cluster is the servers of one store. If none is running, the sources and flows are those of the last that ran.
type Cluster struct {
	// Now is the time by the store's clock.
	Now time.Time `json:"now"`
	// Published is false if no server has run on this store yet.
	Published bool `json:"published"`
	// Nodes holds the servers that are running.
	Nodes   []Node   `json:"nodes"`
	Sources []string `json:"sources"`
	// Flows holds each flow as the newest node that has it describes it.
	Flows []Flow `json:"flows"`
}

// Flow returns the flow with a name.
func (c Cluster) Flow(name string) (Flow, bool) {
	i := slices.IndexFunc(c.Flows, func(f Flow) bool { return f.Name == name })
	if i < 0 {
		return Flow{}, false
	}
	return c.Flows[i], true
}

// A Node is a running server.
type Node struct {
	// SeenAt is the time of its last heartbeat.
	SeenAt time.Time `json:"seen_at"`
	// Silent means that it has missed a heartbeat, and may have been killed.
	Silent bool `json:"silent"`
}

// A Flow is a flow as a node has published it.
type Flow struct {
	Name    string   `json:"name"`
	Sources []string `json:"sources"`
	// Events holds the event types that start it, which may be patterns.
	Events []string `json:"events"`
	// MatchPaths holds the paths of its match. The values are left out, because they may come from secrets.
	MatchPaths []string `json:"match_paths,omitempty"`
	// Serial means that the runs of a group go one at a time.
	Serial bool `json:"serial"`
	// Steps names its steps, in order.
	Steps []string `json:"steps"`
	// DelaysMS holds the delay of each step that has one, in milliseconds.
	DelaysMS map[string]float64 `json:"delays_ms,omitempty"`
	// Pulled names the steps that are left to workers.
	Pulled []string `json:"pulled,omitempty"`
}
