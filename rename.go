package hookonce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/names"
)

// configureWithin is how long the store has to take note of a configuration.
const configureWithin = 30 * time.Second

// declared returns what the store compares with the sources that it knows.
func (s Source) declared(check checker) rename.Source {
	checkWas(s.Was, check)
	return rename.Source{
		Name:     s.Name,
		Was:      s.Was,
		Provider: strings.TrimPrefix(fmt.Sprintf("%T", s.Provider), "*"),
		Key:      s.describeKey(),
		KeyWas:   s.KeyWas,
	}
}

// describeKey says where the keys of s are, in one spelling for all that mean the same.
func (s Source) describeKey() string {
	selectors, _ := event.ParseSelectors(s.Key) // Mistakes in them are reported elsewhere.
	var parts []string
	for _, selector := range selectors {
		switch {
		case selector.Header != "":
			parts = append(parts, "header:"+strings.ToLower(selector.Header))
		case selector.Path != "":
			parts = append(parts, "body:"+selector.Path)
		default:
			parts = append(parts, "hash")
		}
	}
	text := cmp.Or(strings.Join(parts, ", "), "default")
	if s.Each != "" {
		text += " of each in " + event.BodyPath(s.Each)
	}
	return text
}

func checkWas(was string, check checker) {
	if was != "" && setting.CheckName(was) != nil {
		check.addf("was", "was must be one earlier name, or %s; %.80q is neither", rename.None, was)
	}
}

// declaredNames returns the names in a configuration, and checks that none is taken for two things.
func declaredNames(sources map[string]*source, flows []Flow, check checker) (names rename.Config) {
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if s := sources[name]; !s.builtIn {
			names.Sources = append(names.Sources, s.declared)
		}
	}
	for _, f := range flows {
		flow := rename.Flow{Name: f.Name}
		for i, s := range f.Steps {
			checkWas(s.Was, check.inFlow(f.Name).inStep(s.Name, i+1))
			flow.Steps = append(flow.Steps, rename.Step{Name: s.Name, Was: s.Was})
		}
		names.Flows = append(names.Flows, flow)
	}
	if check.err() == nil {
		addRefusals(check, names, new(rename.History).Update(names, nil))
	}
	return names
}

func addRefusals(check checker, names rename.Config, refusals []rename.Refusal) {
	for _, r := range refusals {
		place := check.inSource(r.Source)
		for _, f := range names.Flows {
			if f.Name == r.Flow {
				number := 1 + slices.IndexFunc(f.Steps, func(s rename.Step) bool { return s.Name == r.Step })
				place = check.inFlow(r.Flow).inStep(r.Step, number)
			}
		}
		place.add(r.Setting, errors.New(r.Reason))
	}
}

// declare compares the names of a snapshot that is not in use yet with those that the store
// knows, and gives the snapshot's flows their renames. It needs no store if no name has changed.
func (in *Inbox) declare(snap *snapshot) error {
	if current := in.current.Load(); current == nil || !reflect.DeepEqual(current.names, snap.names) {
		ctx, cancel := context.WithTimeout(context.Background(), configureWithin)
		defer cancel()
		history, refusals, err := names.Declare(ctx, in.store, in.id, snap.names)
		if err != nil {
			return fmt.Errorf("comparing the sources and steps with those in the store: %w", err)
		}
		if refusals != nil {
			check := newChecker()
			addRefusals(check, snap.names, refusals)
			return check.err()
		}
		in.history = history
	}
	for i, f := range snap.flows {
		snap.flows[i].Earlier = in.history.Steps(f.Name)
	}
	return in.announceSavers(snap)
}
