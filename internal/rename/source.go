package rename

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Source is a source in a configuration.
type Source struct {
	Name, Was string
	// Provider tells its provider from others, and Key says where its keys are.
	// Both are empty for a source of an earlier release, which recorded neither.
	Provider, Key string
	// KeyWas is the user's word that an earlier Key gave the same keys.
	KeyWas string
}

type knownSource struct {
	// Names holds every name that it has had. Its rows are stored under the first.
	Names    []string `json:"names"`
	Name     string   `json:"name"` // The present one.
	Provider string   `json:"provider,omitempty"`
	Key      string   `json:"key,omitempty"`
	// Retired says that a new source was declared not to be this one, which had been removed.
	Retired bool `json:"retired,omitempty"`
}

func (h *History) source(name string) *knownSource {
	for _, s := range h.Sources {
		if slices.Contains(s.Names, name) {
			return s
		}
	}
	return nil
}

func (h *History) updateSources(sources []Source, inUse []string) (refusals []Refusal) {
	// A known source that nobody has any more may be what a new name stands for.
	missing := slices.DeleteFunc(slices.Clone(h.Sources), func(known *knownSource) bool {
		return known.Retired || known.isNamedIn(sources) || slices.Contains(inUse, known.Name)
	})
	owners := map[*knownSource]string{}
	for _, s := range sources {
		known, refusal := h.identify(s, missing)
		if refusal == nil && owners[known] != "" {
			refusal = refuse(s, "name", "it is an earlier or later name of source %q, whose keys it would share; "+
				"give one of them a name that has not been used", owners[known])
		}
		if refusal == nil {
			owners[known] = s.Name
			refusal = known.update(s)
		}
		if refusal != nil {
			refusals = append(refusals, *refusal)
		}
	}
	return refusals
}

func (known *knownSource) isNamedIn(sources []Source) bool {
	return slices.ContainsFunc(sources, func(s Source) bool {
		return slices.Contains(known.Names, s.Name) || slices.Contains(known.Names, earlierName(s.Was))
	})
}

// identify returns the known source that s is, which it adds if s is new.
func (h *History) identify(s Source, missing []*knownSource) (*knownSource, *Refusal) {
	byName := h.source(s.Name)
	byWas := h.source(earlierName(s.Was))
	if byName != nil && byWas != nil && byName != byWas {
		return nil, refuse(s, "was", "%q and %q have both been in use as sources of their own, "+
			"and their keys cannot be merged; remove was, or choose a name that has not been used", s.Was, s.Name)
	}
	if known := cmp.Or(byName, byWas); known != nil {
		return known, nil
	}

	for _, old := range missing {
		switch {
		case old.Provider != s.Provider && old.Provider != "":
		case s.Was == None:
			old.Retired = true
		default:
			return nil, refuse(s, "was", "it stands in place of source %[1]q, whose jobs it would work again. "+
				"If it is the same source, add was: %[1]s to it. If it is a new one, add was: %s", old.Name, None)
		}
	}
	added := &knownSource{Names: []string{cmp.Or(earlierName(s.Was), s.Name)}}
	h.Sources = append(h.Sources, added)
	return added, nil
}

func (known *knownSource) update(s Source) *Refusal {
	if known.Key != "" && s.Key != known.Key && s.KeyWas != known.Key {
		return refuse(s, "key", "its key has changed from %[1]q to %[2]q, "+
			"so the jobs that it has had could be worked again. "+
			"If both give the same keys, add key_was: %[1]q. "+
			"If the keys are new, give the source a new name and add was: %[3]s",
			known.Key, s.Key, None)
	}
	if !slices.Contains(known.Names, s.Name) {
		known.Names = append(known.Names, s.Name)
	}
	known.Name = s.Name
	known.Provider = s.Provider
	known.Key = s.Key
	known.Retired = false
	return nil
}

func refuse(s Source, setting, format string, args ...any) *Refusal {
	return &Refusal{Source: s.Name, Setting: setting, Reason: fmt.Sprintf(format, args...)}
}

// Aliases translates between the names of renamed sources and the names that their rows are stored under.
// The zero value changes no name.
type Aliases struct{ stored, present map[string]string }

// Aliases returns those of the sources that have been renamed.
func (h *History) Aliases() Aliases {
	a := Aliases{stored: map[string]string{}, present: map[string]string{}}
	for _, s := range h.Sources {
		for _, name := range s.Names[1:] {
			a.stored[name] = s.Names[0]
			a.present[s.Names[0]] = s.Name
		}
	}
	return a
}

// IsEmpty reports whether no source has been renamed.
func (a Aliases) IsEmpty() bool { return len(a.stored) == 0 }

// Equal reports whether both translate alike.
func (a Aliases) Equal(other Aliases) bool {
	return maps.Equal(a.stored, other.stored) && maps.Equal(a.present, other.present)
}

// Stored returns the name under which the rows of a source are stored.
func (a Aliases) Stored(name string) string { return cmp.Or(a.stored[name], name) }

// Present returns the present name of the source whose rows are stored under a name.
func (a Aliases) Present(stored string) string { return cmp.Or(a.present[stored], stored) }
