// Package routing says which flows an event starts, and which step a run goes to next.
// It touches no table.
package routing

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/match"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/store"
)

// A Flow is what a node announces about one of its flows. It is enough for another node,
// or a command, to start runs of the flow and to send them from step to step.
type Flow struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// MoreSources holds the flow's sources after the first.
	MoreSources []string          `json:"more_sources,omitempty"`
	Events      []string          `json:"events"`
	Match       map[string]string `json:"match,omitempty"`
	// Serial says where an event's group is. It is empty if runs go side by side.
	Serial event.Selectors `json:"serial,omitempty"`
	Steps  []string        `json:"steps"`
	// Delays holds the delay of each step that has one.
	Delays map[string]time.Duration `json:"delays,omitempty"`
	// Earlier says which steps have been renamed, or stand in place of others.
	Earlier rename.Steps `json:"earlier,omitzero"`
}

// Sources returns all the sources whose events f takes.
func (f Flow) Sources() []string { return append([]string{f.Source}, f.MoreSources...) }

// HasSource reports whether f takes events of the named source.
func (f Flow) HasSource(name string) bool {
	return f.Source == name || slices.Contains(f.MoreSources, name)
}

// Matches reports whether e starts f.
func (f Flow) Matches(e *store.Event) bool {
	return f.HasSource(e.Source) && f.matchesType(e) && f.matchesBody(e)
}

// matchesType reports whether f takes the type of e. An event without a key of its own is probably
// not what the user expects, so it matches no pattern, and only a type that is named exactly.
func (f Flow) matchesType(e *store.Event) bool {
	if event.IsBodyKey(e.Key) || isStuckAlert(e) {
		return slices.Contains(f.Events, e.Type)
	}
	return slices.ContainsFunc(f.Events, func(pattern string) bool {
		return pattern == e.Type || match.Match(e.Type, pattern)
	})
}

// isStuckAlert is true for the one alert that no pattern matches: an outage can raise thousands of it.
func isStuckAlert(e *store.Event) bool {
	return e.Source == store.AlertSource && e.Type == store.StuckType
}

func (f Flow) matchesBody(e *store.Event) bool {
	if len(f.Match) == 0 {
		return true
	}
	body := event.BodyOf(e.ContentType, e.Body)
	for path, want := range f.Match {
		if !body.Has(path, want) {
			return false
		}
	}
	return true
}

// Mismatch says why an event of one of f's sources does not start f, or returns "" if it does.
func (f Flow) Mismatch(e *store.Event) string {
	if !f.matchesType(e) {
		if event.IsBodyKey(e.Key) {
			return "the event has no key, and so starts only flows that name its type exactly"
		}
		if isStuckAlert(e) {
			return "only flows that name " + store.StuckType + " exactly take it"
		}
		return "it takes only " + strings.Join(f.Events, " or ")
	}
	body := event.BodyOf(e.ContentType, e.Body)
	for _, path := range slices.Sorted(maps.Keys(f.Match)) {
		if !body.Has(path, f.Match[path]) {
			return fmt.Sprintf("%s is %q, not %q", path, body.Text(path), f.Match[path])
		}
	}
	return ""
}

// GroupOf returns the group of e's run. If f is serial and there is none, it returns the reason.
// Header is that of the delivery; if it is nil, the headers that were stored with e are used.
// Labels are those of the job's expectation.
func (f Flow) GroupOf(e *store.Event, header http.Header, labels map[string]string) (string, event.NoGroup) {
	if len(f.Serial) == 0 {
		return "", ""
	}
	if header == nil {
		header = http.Header{"Content-Type": {e.ContentType}}
		for name, value := range e.Headers {
			header.Set(name, value)
		}
	}
	return f.Serial.Group(header, e.Body, labels)
}

// Flows is a set of flows with distinct names.
type Flows []Flow

// Find returns the flow of that name.
func (fs Flows) Find(name string) (Flow, bool) {
	if i := slices.IndexFunc(fs, func(f Flow) bool { return f.Name == name }); i >= 0 {
		return fs[i], true
	}
	return Flow{}, false
}

// Has reports whether q is a step of one of the flows.
func (fs Flows) Has(q store.Queue) bool {
	f, _ := fs.Find(q.Flow)
	return slices.Contains(f.Steps, q.Step)
}
