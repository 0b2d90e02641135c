// Package rename keeps track of which source or step a name stands for.
//
// Keys belong to a source and results to a step, but a configuration has only their names.
// If a new name were simply a new thing, a rename would repeat work that is done. So a
// store keeps a [History] of the names that it has seen, and each configuration is
// compared with it. The user says what a new name means: "was: OLD" or "was: none".
package rename

// None is the value of Was for a source or a step that is new, and not an earlier one renamed.
const None = "none"

// Config is the names in one inbox's configuration.
type Config struct {
	Sources []Source
	Flows   []Flow
}

// History is what a store remembers of the configurations that have used it.
type History struct {
	Sources []*knownSource        `json:"sources,omitempty"`
	Flows   map[string]*knownFlow `json:"flows,omitempty"`
}

// A Refusal says why a configuration cannot be used with a store, and how to go on.
type Refusal struct {
	// Either Source is set, or Flow and Step.
	Source, Flow, Step string
	Setting            string
	Reason             string
}

// Update adds a configuration to the history. After a refusal the history must be discarded.
// InUse names the sources that other inboxes of the same program have.
func (h *History) Update(c Config, inUse []string) []Refusal {
	refusals := h.updateSources(c.Sources, inUse)
	for _, f := range c.Flows {
		if h.Flows == nil {
			h.Flows = map[string]*knownFlow{}
		}
		if h.Flows[f.Name] == nil {
			h.Flows[f.Name] = new(knownFlow)
		}
		refusals = append(refusals, h.Flows[f.Name].update(f)...)
	}
	return refusals
}

// earlierName returns the name that a value of Was gives, or "" if it gives none.
func earlierName(was string) string {
	if was == None {
		return ""
	}
	return was
}
