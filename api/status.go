package api

import "time"

// Status is the state of a whole store.
type Status struct {
	Events     int64 `json:"events"`
	Duplicates int64 `json:"duplicates"`
	Conflicts  int64 `json:"conflicts"`
	// Runs counts runs by state.
	Runs map[State]int64 `json:"runs"`
	Backlog
	Secrets []SecretUse `json:"secrets"`
	// ClearingPending says that erased bytes are still in an SQLite store's file or its write-ahead log.
	ClearingPending bool `json:"clearing_pending"`
}

// Backlog is the work that is not done yet, and what holds it up.
type Backlog struct {
	// Nodes is how many servers are running.
	Nodes int `json:"nodes"`
	// Steps holds every step that is published or has runs, by flow, and in each flow's own order.
	Steps  []Step  `json:"steps"`
	Pauses []Pause `json:"pauses"`
	// Reconcile holds the last pass of each source that is reconciled.
	Reconcile []ReconcilePass `json:"reconcile"`
	// StuckGroups holds the oldest 100 groups of serial flows that a dead run holds up.
	StuckGroups []StuckGroup `json:"stuck_groups"`
	// Changes holds the retries, replays and skips that are under way.
	Changes []Report `json:"changes"`
	// Destinations holds the folders and buckets that have any saved files.
	Destinations []Destination `json:"destinations"`
	// Notes says what else an operator should know, in a sentence each.
	Notes []string `json:"notes"`
}

// A Step is the state of one step of one flow.
type Step struct {
	Scope
	// Waiting includes the runs that are delayed or held.
	Waiting int64 `json:"waiting"`
	Running int64 `json:"running"`
	Dead    int64 `json:"dead"`
	// Delayed counts the runs that are waiting out a delay or a snooze.
	Delayed int64 `json:"delayed"`
	// Held counts the runs that are waiting for their turn in a group.
	Held int64 `json:"held"`
	// WaitingSince is when the oldest unfinished run came to this step. Delayed and held runs do not count.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	Paused       bool      `json:"paused"`
	// Down means that the step's target has an outage, and is only being probed.
	Down bool `json:"down"`
	// Unknown means that no node has this step, so its runs wait until one does.
	Unknown bool `json:"unknown"`
	// Pulled means that the step is left to workers.
	Pulled bool `json:"pulled,omitempty"`
	// Worker is the last worker to ask for a pulled step's work.
	Worker        string    `json:"worker,omitempty"`
	WorkerAskedAt time.Time `json:"worker_asked_at,omitzero"`
	// NoWorker means that a pulled step has runs to be worked, and no worker has asked for 30 seconds.
	NoWorker bool `json:"no_worker,omitempty"`
}

// Backlog returns how many runs are being worked on, or would be if there were room.
func (s Step) Backlog() int64 { return s.Waiting + s.Running - s.Delayed - s.Held }

// OldestWait returns how long ago WaitingSince was, or 0 if nothing waits.
func (s Step) OldestWait() time.Duration {
	if s.WaitingSince.IsZero() {
		return 0
	}
	return max(time.Since(s.WaitingSince), 0)
}

// A ReconcilePass says how the last pass of a source's reconciler went.
type ReconcilePass struct {
	Source string `json:"source"`
	// At is when the pass ended. It is not set before the first has.
	At time.Time `json:"at,omitzero"`
	// CompleteAt is when the last complete pass ended.
	CompleteAt time.Time `json:"complete_at,omitzero"`
	// Seen counts the jobs that it read in the provider's list.
	Seen int `json:"seen"`
	// Accepted counts the jobs that became events.
	Accepted int `json:"accepted"`
	// Pending counts the jobs that it will look at again.
	Pending int `json:"pending"`
	// Foreign counts the jobs that it passed over as another deployment's: Replicate's by their
	// webhook's URL, and Sume's by their idempotency key.
	Foreign int `json:"foreign"`
	// Failures counts the passes in a row that have failed.
	Failures int `json:"failures"`
	// Error says why the pass failed or, with no failures, that it had to leave some jobs unread.
	Error string `json:"error,omitempty"`
}

// MaxStuckGroups is the most stuck groups that a backlog lists.
const MaxStuckGroups = 100

// A StuckGroup is a group whose first run is dead. Its source and key name that run's event.
type StuckGroup struct {
	Flow   string `json:"flow"`
	Group  string `json:"group"`
	Source string `json:"source"`
	Key    string `json:"key"`
	// Held counts the runs behind the dead one.
	Held int64 `json:"held"`
}

// A SecretUse says when one of a source's secrets last signed a delivery.
type SecretUse struct {
	Source string `json:"source"`
	// Position is the secret's place in the source's list, from 1.
	Position  int       `json:"position"`
	MatchedAt time.Time `json:"matched_at,omitzero"`
}

// MaxProblems is the most problems that are listed.
const MaxProblems = 100

// A ProblemList holds the largest problems, those that concern the most runs first.
type ProblemList struct {
	Problems []Problem `json:"problems"`
}

// A Problem is the failing or dead runs of one step that have one kind of error.
type Problem struct {
	// ID selects these runs in a filter.
	ID string `json:"id"`
	Scope
	// Error is that of the newest run.
	Error string `json:"error"`
	Runs  int64  `json:"runs"`
	// Dead is how many of the runs are dead. The others will be tried again.
	Dead int64 `json:"dead"`
	// HoldsUp is set if the step is down, and this is its present error. It counts all
	// the runs that wait for the step to come back, including those that have not been tried.
	HoldsUp int64 `json:"holds_up,omitempty"`
	// Paused means that the runs are not tried again until their step is resumed.
	Paused bool `json:"paused,omitempty"`
	// Since is when the first of its attempts began.
	Since time.Time `json:"since"`
	// LastAt is when the last of its attempts began.
	LastAt time.Time `json:"last_at"`
	// Keys names up to five of the newest events.
	Keys []string `json:"keys"`
}
