package rename

import (
	"cmp"
	"fmt"
	"slices"
)

// A Flow is a flow in a configuration.
type Flow struct {
	Name  string
	Steps []Step
}

// A Step is a step in a configuration.
type Step struct{ Name, Was string }

type knownFlow struct {
	// Steps holds every step that the flow has had, in order. Those that were removed keep their places.
	Steps []*knownStep `json:"steps"`
	// Undecided holds pairs of names. In each, one step took the other's place, and nobody has said if they are the same.
	Undecided [][2]string `json:"undecided,omitempty"`
	// KeyNames gives the name that goes into a step's idempotency keys, where that is not its own.
	KeyNames map[string]string `json:"key_names,omitempty"`
}

type knownStep struct {
	Names   []string `json:"names"` // The present one comes first.
	Removed bool     `json:"removed,omitempty"`
}

func (f *knownFlow) step(name string) *knownStep {
	for _, s := range f.Steps {
		if slices.Contains(s.Names, name) {
			return s
		}
	}
	return nil
}

func (f *knownFlow) update(flow Flow) (refusals []Refusal) {
	var present []*knownStep
	for _, s := range flow.Steps {
		known := f.identify(s)
		sharesAName := func(other *knownStep) bool {
			return slices.ContainsFunc(other.Names, func(name string) bool { return slices.Contains(known.Names, name) })
		}
		if i := slices.IndexFunc(present, sharesAName); i >= 0 {
			reason := fmt.Sprintf("it is an earlier or later name of step %q, whose results it would share; "+
				"give one of them a name that has not been used", flow.Steps[i].Name)
			refusals = append(refusals, Refusal{Flow: flow.Name, Step: s.Name, Setting: "name", Reason: reason})
		}
		present = append(present, known)
	}
	if refusals != nil {
		return refusals
	}

	for i, s := range present {
		if !slices.Contains(f.Steps, s) && flow.Steps[i].Was != None {
			for _, old := range f.removedAround(present, i) {
				f.Undecided = append(f.Undecided, [2]string{old.Names[0], s.Names[0]})
			}
		}
	}
	f.arrange(present)
	f.Undecided = slices.DeleteFunc(f.Undecided, func(pair [2]string) bool {
		bothArePresent := !f.step(pair[0]).Removed && !f.step(pair[1]).Removed
		isDeclaredNew := slices.ContainsFunc(flow.Steps, func(s Step) bool {
			return s.Was == None && slices.Contains(pair[:], s.Name)
		})
		return bothArePresent || isDeclaredNew
	})
	return nil
}

// identify returns the known step that s is, under the name of s, or a new one that is not yet in the flow.
func (f *knownFlow) identify(s Step) *knownStep {
	was := earlierName(s.Was)
	byName := f.step(s.Name)
	byWas := f.step(was)
	known := cmp.Or(byName, byWas, new(knownStep))
	switch {
	case was == "" || byWas != nil && byWas == byName:
	case byName == nil:
		if f.KeyNames == nil {
			f.KeyNames = map[string]string{}
		}
		f.KeyNames[s.Name] = cmp.Or(f.KeyNames[was], was)
		known.addName(was)
	case byWas != nil:
		// The step has been in use for a while without its Was. It keeps the keys that it has had since,
		// and it is now known not to be any other step that it replaced.
		f.Undecided = slices.DeleteFunc(f.Undecided, func(pair [2]string) bool {
			return slices.Contains(known.Names, pair[0]) || slices.Contains(known.Names, pair[1])
		})
		known.Names = append(known.Names, byWas.Names...)
		f.Steps = slices.DeleteFunc(f.Steps, func(other *knownStep) bool { return other == byWas })
	}
	known.addName(s.Name)
	return known
}

// addName makes name the present one.
func (s *knownStep) addName(name string) {
	others := slices.DeleteFunc(s.Names, func(other string) bool { return other == name })
	s.Names = slices.Insert(others, 0, name)
}

// removedAround returns the removed steps that stood where the new step present[i] stands:
// between its nearest neighbours that the flow had before.
func (f *knownFlow) removedAround(present []*knownStep, i int) []*knownStep {
	from, to := 0, len(f.Steps)
	for _, before := range present[:i] {
		if at := slices.Index(f.Steps, before); at >= 0 {
			from = at + 1
		}
	}
	for _, after := range slices.Backward(present[i+1:]) {
		if at := slices.Index(f.Steps, after); at >= 0 {
			to = at
		}
	}
	if from > to { // The neighbours have changed places, so any step may have stood here.
		from, to = 0, len(f.Steps)
	}
	isPresent := func(s *knownStep) bool { return slices.Contains(present, s) }
	return slices.DeleteFunc(slices.Clone(f.Steps[from:to]), isPresent)
}

// arrange puts the steps in the order of present, each removed one before the next that has stayed.
func (f *knownFlow) arrange(present []*knownStep) {
	all := slices.Clone(present)
	at := len(all)
	for _, s := range slices.Backward(f.Steps) {
		if s.Removed = !slices.Contains(present, s); s.Removed {
			all = slices.Insert(all, at, s)
		} else {
			at = slices.Index(all, s)
		}
	}
	f.Steps = all
}

// Steps says how the steps of a flow relate to those that it had earlier. The zero value says that none does.
type Steps struct {
	// Same holds the names of each step that has had several, the present one first.
	Same [][]string `json:"same,omitempty"`
	// Replaces holds, for a step, the removed steps that it has replaced. It may be one of them, renamed.
	Replaces map[string][]string `json:"replaces,omitempty"`
	// KeyNames gives the name that goes into a step's idempotency keys, where that is not its own.
	KeyNames map[string]string `json:"key_names,omitempty"`
}

// Steps returns how the steps of a flow's latest version relate to earlier ones.
func (h *History) Steps(flow string) (steps Steps) {
	f := h.Flows[flow]
	if f == nil {
		return steps
	}
	steps.KeyNames = f.KeyNames
	for _, s := range f.Steps {
		if len(s.Names) > 1 {
			steps.Same = append(steps.Same, s.Names)
		}
	}
	for _, pair := range f.Undecided {
		old, successor := f.step(pair[0]), f.step(pair[1])
		if successor.Removed { // The edit has been rolled back.
			old, successor = successor, old
		}
		if successor.Removed {
			continue
		}
		if steps.Replaces == nil {
			steps.Replaces = map[string][]string{}
		}
		name := successor.Names[0]
		steps.Replaces[name] = append(steps.Replaces[name], old.Names...)
	}
	return steps
}

// Names returns all the names of a step, the present one first.
func (s Steps) Names(step string) []string {
	for _, names := range s.Same {
		if slices.Contains(names, step) {
			return names
		}
	}
	return []string{step}
}

// Present returns the present name of a step.
func (s Steps) Present(step string) string { return s.Names(step)[0] }

// IsOrReplaces reports whether step is the one that had the name old, or has replaced it.
func (s Steps) IsOrReplaces(step, old string) bool {
	return slices.Contains(s.Names(step), old) || slices.Contains(s.Replaces[step], old)
}

// KeyName returns the name that goes into the idempotency keys of a step.
func (s Steps) KeyName(step string) string { return cmp.Or(s.KeyNames[step], step) }

// Question says why a run waits at a step that has replaced one which it has done, and how to go on.
func (s Steps) Question(step string) string {
	old := s.Replaces[step]
	if len(old) == 0 {
		return ""
	}
	return fmt.Sprintf("step %q stands in place of step %[2]q, so runs that have done that one wait. "+
		"If it is the same step, add was: %[2]s to it. If it is a new one, add was: %s", step, old[0], None)
}
