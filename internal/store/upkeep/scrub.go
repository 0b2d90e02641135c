package upkeep

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/hookonce/hookonce/internal/store"
)

// A Scrubber is a DB that can clear its files of all that has been deleted, while it is in use.
// Its methods return an error that wraps [store.ErrBusy] if they have to be called again later.
type Scrubber interface {
	// ClearPages overwrites what had been deleted when it was called. Its log may still hold that.
	ClearPages(context.Context) error
	// EmptyLog moves the log into the database, and truncates it.
	EmptyLog(context.Context) error
}

// These settings record how far the clearing has got, so that it outlives a process.
const (
	// scrubDue gets a new value from every erasure.
	scrubDue = "scrub_due"
	// pagesCleared holds the value for which only the log is left.
	pagesCleared = "scrub_pages_cleared"
)

// MarkScrubDue records that a commit deletes something whose bytes must leave the database's files.
func MarkScrubDue(t *store.Txn) error { return t.SetSetting(scrubDue, rand.Text()) }

// IsScrubPending reports whether [Scrub] has erased bytes to clear.
func IsScrubPending(s *store.Store, v store.View) (bool, error) {
	_, canScrub := store.DriverOf(s).(Scrubber)
	due, err := v.Setting(scrubDue)
	return canScrub && due != "", err
}

// Scrub clears the database's files of what has been erased, if anything has been and the
// database can. It reads the whole database, and holds up other writes only for moments.
func Scrub(ctx context.Context, s *store.Store) error {
	db, canScrub := store.DriverOf(s).(Scrubber)
	if !canScrub {
		return nil
	}
	var due, cleared string
	err := s.Read(ctx, func(v store.View) (err error) {
		if due, err = v.Setting(scrubDue); err == nil && due != "" {
			cleared, err = v.Setting(pagesCleared)
		}
		return err
	})
	if err != nil || due == "" {
		return err
	}
	if cleared != due {
		if err := db.ClearPages(ctx); err != nil {
			return err
		}
		if err := s.SetSetting(ctx, pagesCleared, due); err != nil {
			return err
		}
	}
	if err := db.EmptyLog(ctx); err != nil {
		return err
	}
	// After another erasure the first of these has a new value, and stays.
	return s.Write(ctx, func(t *store.Txn) error {
		return errors.Join(t.DeleteSetting(scrubDue, due), t.DeleteSetting(pagesCleared, due))
	})
}
