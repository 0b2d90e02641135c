// Package names compares the names in an inbox's configuration with those that the store
// has seen, and carries out renames. Package rename has the rules.
//
// It changes runs, pauses and settings only through the packages that own them.
//
// Tables written: none.
package names

import (
	"context"
	"slices"
	"sync"

	"github.com/hookonce/hookonce/internal/rename"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// ownSources holds the names of the sources that each inbox in this process has declared.
type ownSources struct {
	mu      sync.Mutex
	byInbox map[string][]string
}

// Declare compares the names in an inbox's configuration with those that the store knows. Unless
// it refuses some, it records them, and returns the updated history.
func Declare(
	ctx context.Context, s *store.Store, inboxID string, c rename.Config,
) (*rename.History, []rename.Refusal, error) {
	own := store.Local[ownSources](s)
	own.mu.Lock()
	defer own.mu.Unlock()
	d := declaration{config: c}
	for id, sources := range own.byInbox {
		if id != inboxID {
			d.inUse = append(d.inUse, sources...)
		}
	}

	// Most starts change nothing, and so succeed even on a store that cannot be written just now.
	err := s.Read(ctx, d.compare)
	if err == nil && d.needsWrite() {
		err = s.Write(ctx, d.record)
	}
	if err != nil || d.refusals != nil {
		return nil, d.refusals, err
	}

	if own.byInbox == nil {
		own.byInbox = map[string][]string{}
	}
	own.byInbox[inboxID] = nil
	for _, source := range c.Sources {
		own.byInbox[inboxID] = append(own.byInbox[inboxID], source.Name)
	}
	s.SetAliases(d.after.Aliases())
	return d.after, nil, nil
}

// A declaration is one call of [Declare].
type declaration struct {
	config rename.Config
	inUse  []string // The sources of the other inboxes in this process.

	before, after *rename.History
	refusals      []rename.Refusal
}

func (d *declaration) compare(v store.View) (err error) {
	if d.before, err = v.History(); err != nil {
		return err
	}
	d.after = new(rename.History)
	if err := store.Decode(store.Encode(d.before), d.after); err != nil {
		return err
	}
	if len(d.before.Sources)+len(d.before.Flows) == 0 {
		if err := addAnnouncedNames(v, d.after); err != nil {
			return err
		}
	}
	d.refusals = d.after.Update(d.config, d.inUse)
	return nil
}

func (d *declaration) needsWrite() bool {
	return d.refusals == nil && store.Encode(d.after) != store.Encode(d.before)
}

// record stores the new history. Renamed steps take their pauses and their dead runs with them.
func (d *declaration) record(t *store.Txn) error {
	t.Lock([]string{store.HistorySetting})
	if err := d.compare(t.View); err != nil || !d.needsWrite() {
		return err
	}
	for _, f := range d.config.Flows {
		before := d.before.Steps(f.Name)
		after := d.after.Steps(f.Name)
		for _, step := range f.Steps {
			for _, old := range slices.Concat(after.Names(step.Name)[1:], after.Replaces[step.Name]) {
				from := store.Queue{Flow: f.Name, Step: old}
				if after.Present(old) == step.Name {
					runs.RenameDead(t, from, step.Name)
				}
				if before.IsOrReplaces(step.Name, old) {
					continue
				}
				if err := runs.CopyPause(t, from, step.Name); err != nil {
					return err
				}
			}
		}
	}
	return t.SetSetting(store.HistorySetting, store.Encode(d.after))
}

// addAnnouncedNames starts the history of a store that an earlier release wrote,
// from the sources and flows of its last nodes.
func addAnnouncedNames(v store.View, history *rename.History) error {
	all, err := nodes.All(v)
	var announced rename.Config
	for _, n := range slices.Backward(all) {
		for _, name := range n.Sources {
			source := rename.Source{Name: name}
			if name != store.AlertSource && !slices.Contains(announced.Sources, source) {
				announced.Sources = append(announced.Sources, source)
			}
		}
		for _, f := range n.Flows {
			flow := rename.Flow{Name: f.Name}
			for _, step := range f.Steps {
				flow.Steps = append(flow.Steps, rename.Step{Name: step, Was: rename.None})
			}
			announced.Flows = append(announced.Flows, flow)
		}
	}
	history.Update(announced, nil)
	return err
}
