package store

import "errors"

// These errors concern only the rows that a statement touched. Any other is a fault of the whole store.
var (
	// ErrLocked means that another session holds a lock, and did not release it soon.
	ErrLocked = errors.New("another session of the database holds a lock")
	// ErrBadData means that a row is damaged, or that the database refuses it.
	ErrBadData = errors.New("bad data")
	// ErrLeaseLost means that a run is no longer the caller's to work on.
	ErrLeaseLost = errors.New(
		"the lease is lost: the task has timed out, ended, been skipped or passed to another worker")
)

// IsStoreFault reports whether err would have met any write, and not only one that touches a certain row.
func IsStoreFault(err error) bool {
	return err != nil && !errors.Is(err, ErrLocked) && !errors.Is(err, ErrBadData) && !errors.Is(err, ErrLeaseLost)
}

// These errors come from opening a store.
var (
	// ErrNoStore means that a store which has to exist does not.
	ErrNoStore = errors.New("there is no store")
	// ErrOlderNode means that the store needs a migration, and an older version is still running on it.
	ErrOlderNode = errors.New("a node of an older Hookonce is running on the store")
	// ErrBusy means that upkeep has given way to the store's other users, and can be tried again later.
	ErrBusy = errors.New("the store is too busy")
	// ErrUnreachable means that the database is down, starting or cut off, so that waiting
	// may help. The error for a wrong password, for example, does not wrap it.
	ErrUnreachable = errors.New("the database cannot be reached")
)
