package upkeep

import (
	"context"
	"crypto/rand"

	"github.com/hookonce/hookonce/internal/store"
)

// A Scrubber is a DB that can clear its files of all that has been deleted.
type Scrubber interface {
	Scrub(ctx context.Context) error
}

// scrubDue names a setting that every erasure changes. It stays if a scrub fails, so that the next call tries again.
const scrubDue = "scrub_due"

// MarkScrubDue records that a commit deletes something whose bytes must leave the database's files.
func MarkScrubDue(t *store.Txn) error { return t.SetSetting(scrubDue, rand.Text()) }

// Scrub clears the database's files of what has been erased, if anything has been and the database can.
func Scrub(ctx context.Context, s *store.Store) error {
	due, err := store.Read(ctx, s, func(v store.View) (string, error) { return v.Setting(scrubDue) })
	if err != nil || due == "" {
		return err
	}
	if db, ok := store.DriverOf(s).(Scrubber); ok {
		if err := db.Scrub(ctx); err != nil {
			return err
		}
	}
	return s.Write(ctx, func(t *store.Txn) error { return t.DeleteSetting(scrubDue, due) })
}
