package store

import (
	"context"
	"slices"
	"sync"

	"github.com/hookonce/hookonce/internal/rename"
)

// historySetting names the setting that holds the store's [rename.History].
const historySetting = "names"

// ownNames holds the names of the sources that each inbox in this process has declared.
type ownNames struct {
	mu      sync.Mutex
	sources map[string][]string // By the inbox's id.
}

// Declare compares the names in an inbox's configuration with those that the store knows. Unless
// it refuses some, it records them, and returns the history from which the inbox takes its renames.
func (s *Store) Declare(ctx context.Context, inboxID string, c rename.Config) (*rename.History, []rename.Refusal, error) {
	s.ownNames.mu.Lock()
	defer s.ownNames.mu.Unlock()
	var inUse []string
	for id, sources := range s.ownNames.sources {
		if id != inboxID {
			inUse = append(inUse, sources...)
		}
	}

	var history *rename.History
	var refusals []rename.Refusal
	var before string
	update := func(v View) (changed bool, err error) {
		if history, err = v.readHistory(); err != nil {
			return false, err
		}
		if before, err = v.Setting(historySetting); err != nil {
			return false, err
		}
		refusals = history.Update(c, inUse)
		return refusals == nil && encode(history) != before, nil
	}
	// Most starts change nothing, and so work on a store that cannot be written just now.
	changed, err := Read(ctx, s, update)
	if changed {
		err = s.write(ctx, func(t *txn) error {
			t.Lock([]string{historySetting})
			if changed, err := update(View{tx: t}); !changed {
				return err
			}
			return recordNames(t, c, history, before)
		})
	}
	if err != nil || refusals != nil {
		return nil, refusals, err
	}
	s.ownNames.sources[inboxID] = nil
	for _, source := range c.Sources {
		s.ownNames.sources[inboxID] = append(s.ownNames.sources[inboxID], source.Name)
	}
	s.aliases.Store(new(history.Aliases()))
	return history, nil, nil
}

// recordNames stores a history that has changed. Renamed steps take their pauses and dead runs with them.
func recordNames(t *txn, c rename.Config, history *rename.History, before string) error {
	var earlier rename.History
	_ = decode(before, &earlier) // It is empty at first.
	for _, f := range c.Flows {
		steps := history.Steps(f.Name)
		for _, step := range f.Steps {
			for _, old := range slices.Concat(steps.Names(step.Name)[1:], steps.Replaces[step.Name]) {
				from := Queue{Flow: f.Name, Step: old}
				if !earlier.Steps(f.Name).MayBe(step.Name, old) {
					if err := copyPause(t, from, step.Name); err != nil {
						return err
					}
				}
				if steps.Present(old) == step.Name {
					renameDeadRuns.send(t, []renameRow{{Flow: f.Name, Old: old, Step: step.Name}}, nil)
				}
			}
		}
	}
	return setSetting(t, historySetting, encode(history))
}

// readHistory returns the history of names. That of a store which an earlier release
// wrote begins with the sources and flows of its last nodes.
func (v View) readHistory() (*rename.History, error) {
	history, err := v.renames()
	if err != nil || len(history.Sources)+len(history.Flows) > 0 {
		return history, err
	}
	nodes, err := readNodes(v)
	var all rename.Config
	for _, n := range slices.Backward(nodes) {
		for _, name := range n.Sources {
			if source := (rename.Source{Name: name}); name != AlertSource && !slices.Contains(all.Sources, source) {
				all.Sources = append(all.Sources, source)
			}
		}
		for _, f := range n.Flows {
			flow := rename.Flow{Name: f.Name}
			for _, step := range f.Steps {
				flow.Steps = append(flow.Steps, rename.Step{Name: step, Was: rename.None})
			}
			all.Flows = append(all.Flows, flow)
		}
	}
	history.Update(all, nil)
	return history, err
}

// renames returns the stored history, which is empty until an inbox has declared its names.
func (v View) renames() (*rename.History, error) {
	history := new(rename.History)
	_, err := Get(v.tx, `SELECT value FROM settings WHERE name = ?`, []any{historySetting}, JSON(history))
	return history, err
}

// LoadAliases makes a store that has just been opened know its sources by their present names.
func (s *Store) LoadAliases(ctx context.Context) error {
	history, err := Read(ctx, s, View.renames)
	if err == nil {
		s.aliases.Store(new(history.Aliases()))
	}
	return err
}
