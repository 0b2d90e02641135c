package store

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hookonce/hookonce/internal/timing"
)

// Format is the format of the stores that this version makes. Each driver has a
// migration for every format up to it.
const Format = 3

var (
	// ErrNoStore is returned when a store that has to exist does not.
	ErrNoStore = errors.New("there is no store")
	// ErrOlderNode is returned when a store needs a migration, and an older version is still running on it.
	ErrOlderNode = errors.New("a node of an older Hookonce is running on the store")
)

// Pending returns the scripts that bring a store of the given format up to date.
// Migrations holds one file for each format, numbered from 1.
func Pending(migrations fs.FS, format int) ([]string, error) {
	if format < 0 || format > Format {
		return nil, fmt.Errorf("the store has format %d, and this Hookonce knows formats up to %d; use a newer Hookonce",
			format, Format)
	}
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	var scripts []string
	for _, name := range names[format:] {
		script, err := fs.ReadFile(migrations, name)
		if err != nil {
			return nil, err
		}
		scripts = append(scripts, string(script))
	}
	return scripts, nil
}

// CheckMayMigrate returns an [ErrOlderNode] if a node is running on a store of an older
// format. After the migration that node could not record the steps that it has begun.
func CheckMayMigrate(tx Tx, format int) error {
	if format == 0 || format == Format {
		return nil
	}
	heartbeats, err := View{tx: tx}.Heartbeats()
	if err != nil || len(heartbeats) == 0 {
		return err
	}
	return fmt.Errorf("%w, which must be upgraded from format %d to %d; stop that node first "+
		"(one that was killed counts as running for %v more)", ErrOlderNode, format, Format, timing.NodeTimeout)
}
