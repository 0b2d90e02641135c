package api

import "time"

// A Scope is one step of a flow. With no step it is the whole flow, and with no flow it is everything.
type Scope struct {
	Flow string `json:"flow"`
	Step string `json:"step"`
}

// String returns "flow/step", "flow" or "everything".
func (s Scope) String() string {
	switch {
	case s.Flow == "":
		return "everything"
	case s.Step == "":
		return s.Flow
	default:
		return s.Flow + "/" + s.Step
	}
}

// Covers reports whether other is s, or is within it.
func (s Scope) Covers(other Scope) bool {
	return s.Flow == "" || s.Flow == other.Flow && (s.Step == "" || s.Step == other.Step)
}

// A Pause keeps the runs in its scope from being tried.
type Pause struct {
	Scope
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`
}

// A PauseRequest names a flow, with or without one of its steps, or says all.
type PauseRequest struct {
	Scope
	All bool `json:"all,omitempty"`
	// Reason is shown with the pause.
	Reason string `json:"reason,omitempty" api:"empty"`
}

// A ResumeRequest names a flow, with or without one of its steps, or says all.
type ResumeRequest struct {
	Scope
	All bool `json:"all,omitempty"`
	// Only lifts the pause of exactly this scope, and leaves those within it and around it.
	Only bool `json:"only,omitempty"`
}

// Paused is the answer to a pause or a resume.
type Paused struct {
	Scope
	Paused bool `json:"paused"`
	// Lifted is how many pauses a resume has lifted.
	Lifted int `json:"lifted,omitempty"`
}
