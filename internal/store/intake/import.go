package intake

import (
	"context"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
)

// Import stores keys that another receiver has handled, with no body and no run, and returns how many were new.
func Import(ctx context.Context, s *store.Store, source string, keys []string) (imported int, err error) {
	entry := audit.New(ctx, audit.Import, audit.Selection{Source: source})
	err = s.Write(ctx, func(t *store.Txn) error {
		all := make([]*pending, len(keys))
		for i, key := range keys {
			all[i] = newPending(&NewEvent{Event: store.Event{Source: source, Key: key, Origin: store.Import}})
		}
		if err := acceptAll(t, all); err != nil {
			return err
		}
		imported = 0
		for _, p := range all {
			if p.Outcome == "" {
				return errKeyLocked
			}
			if p.Outcome == store.Accepted {
				imported++
			}
		}
		return audit.Record(t, entry, imported)
	})
	return imported, err
}
