package rig

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// The types in this file spell out the JSON that the commands promise. They repeat the product's
// structs on purpose: if a field or a value is renamed there, a test here fails.

// A State is the state of a run.
type State = store.State

// The states of a run, as the JSON spells them.
const (
	Waiting State = "waiting"
	Running State = "running"
	Done    State = "done"
	Dead    State = "dead"
	Skipped State = "skipped"
)

// An Event is a line of "events list".
type Event struct {
	Source         string            `json:"source"`
	Key            string            `json:"key"`
	Type           string            `json:"type"`
	Origin         store.Origin      `json:"origin"`
	ReceivedAt     time.Time         `json:"received_at"`
	Deliveries     int               `json:"deliveries"`
	LastDeliveryAt time.Time         `json:"last_delivery_at"`
	Labels         map[string]string `json:"labels"`
	Runs           []Run             `json:"runs"`
	Conflicts      []Conflict        `json:"conflicts"`
}

// A Run is one flow's work on an event.
type Run struct {
	Flow    string                     `json:"flow"`
	Step    string                     `json:"step"`
	State   State                      `json:"state"`
	Since   time.Time                  `json:"since"`
	DueAt   time.Time                  `json:"due_at"`
	Error   string                     `json:"error"`
	Outputs map[string]json.RawMessage `json:"outputs"`
}

// A Conflict is a delivery of a known key with another type.
type Conflict struct {
	Type       string    `json:"type"`
	ReceivedAt time.Time `json:"received_at"`
	Deliveries int       `json:"deliveries"`
}

// A Detail is the answer of "events show".
type Detail struct {
	Event
	HasBody     bool              `json:"has_body"`
	SizeBytes   int64             `json:"size_bytes"`
	ContentType string            `json:"content_type"`
	Headers     map[string]string `json:"headers"`
	Attempts    []Attempt         `json:"attempts"`
	Files       []SavedFile       `json:"files"`
}

// An Attempt is one try at a step.
type Attempt struct {
	Flow       string    `json:"flow"`
	Step       string    `json:"step"`
	Number     int       `json:"number"`
	StartedAt  time.Time `json:"started_at"`
	DurationMS float64   `json:"duration_ms"`
	Error      string    `json:"error"`
}

// A Status is the answer of "status".
type Status struct {
	Events       int64           `json:"events"`
	Duplicates   int64           `json:"duplicates"`
	Conflicts    int64           `json:"conflicts"`
	Runs         map[State]int64 `json:"runs"`
	Nodes        int             `json:"nodes"`
	Steps        []Step          `json:"steps"`
	Pauses       []Pause         `json:"pauses"`
	Reconcile    []Pass          `json:"reconcile"`
	Secrets      []SecretUse     `json:"secrets"`
	Destinations []Destination   `json:"destinations"`
}

// A Step is the backlog of one step.
type Step struct {
	Flow         string    `json:"flow"`
	Step         string    `json:"step"`
	Waiting      int64     `json:"waiting"`
	Running      int64     `json:"running"`
	Dead         int64     `json:"dead"`
	WaitingSince time.Time `json:"waiting_since"`
	Paused       bool      `json:"paused"`
	Down         bool      `json:"down"`
	Unknown      bool      `json:"unknown"`
}

// A Pause holds a step, a flow or everything.
type Pause struct {
	Flow   string    `json:"flow"`
	Step   string    `json:"step"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
}

// A Pass is the reconciler's report of its last pass over a source.
type Pass struct {
	Source     string    `json:"source"`
	At         time.Time `json:"at"`
	CompleteAt time.Time `json:"complete_at"`
	Seen       int       `json:"seen"`
	Accepted   int       `json:"accepted"`
	Pending    int       `json:"pending"`
	Failures   int       `json:"failures"`
	Error      string    `json:"error"`
}

// A SecretUse says when one of a source's secrets last matched.
type SecretUse struct {
	Source    string    `json:"source"`
	Position  int       `json:"position"`
	MatchedAt time.Time `json:"matched_at"`
}

// A SavedFile is one of the files of an event, or in the output of a save step.
type SavedFile struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	URL       string    `json:"url"`
	Location  string    `json:"location"`
	Step      string    `json:"step"`
	RemovedAt time.Time `json:"removed_at"`
}

// JSON calls the binary with --json and decodes each line of its output.
func JSON[T any](s *Site, args ...string) []T {
	s.t.Helper()
	var all []T
	for line := range strings.Lines(s.Run(append(args, "--json")...)) {
		var v T
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			s.t.Fatalf("hookonce %s: %v in %q", strings.Join(args, " "), err, line)
		}
		all = append(all, v)
	}
	return all
}

// Events lists all events that pass the filter.
func (s *Site) Events(filter ...string) []Event {
	s.t.Helper()
	return JSON[Event](s, append([]string{"events", "list", "--limit", "0"}, filter...)...)
}

// Show returns one event.
func (s *Site) Show(key string) Detail {
	s.t.Helper()
	return JSON[Detail](s, "events", "show", key)[0]
}

// Status returns the store's status.
func (s *Site) Status() Status {
	s.t.Helper()
	return JSON[Status](s, "status")[0]
}

// AwaitStuck waits for n job.stuck events. Each comes a moment after its run has died, so a test
// that has dead runs calls this before it counts events.
func (s *Site) AwaitStuck(n int) {
	s.t.Helper()
	Eventually(s.t, "the job.stuck events", func() bool { return len(s.Events("--type", "job.stuck")) == n })
}

// AwaitRuns waits until exactly n runs are in a state. For dead runs, it waits for their job.stuck events too.
func (s *Site) AwaitRuns(n int64, state State) {
	s.t.Helper()
	Eventually(s.t, "runs to be "+string(state), func() bool { return s.Status().Runs[state] == n })
	if state == Dead {
		s.AwaitStuck(int(n))
	}
}
