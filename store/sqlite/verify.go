package sqlite

import (
	"context"
	"errors"
	"strings"

	"github.com/hookonce/hookonce/internal/store"
)

// FindDamage implements store.DB.
func (d *db) FindDamage(ctx context.Context) (damage []string, err error) {
	err = d.Read(ctx, func(tx store.Tx) error {
		verdicts, err := store.SelectColumn[string](tx, `PRAGMA integrity_check(20)`)
		for _, verdict := range verdicts {
			if verdict != "ok" {
				damage = append(damage, strings.Join(strings.Fields(verdict), " "))
			}
		}
		return err
	})
	if errors.Is(err, store.ErrBadData) {
		return append(damage, err.Error()), nil
	}
	return damage, err
}
