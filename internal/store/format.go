package store

import (
	"context"
	"fmt"
	"io/fs"
)

// Format is the format of the stores that this version makes. Each driver has a
// migration for every format up to it.
const Format = 3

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

type keepFormatKey struct{}

// KeepFormat returns a context with which a driver opens an older store without
// upgrading it. The caller may then read only what every format has, such as events.
func KeepFormat(ctx context.Context) context.Context {
	return context.WithValue(ctx, keepFormatKey{}, true)
}

// KeepsFormat reports whether ctx comes from [KeepFormat].
func KeepsFormat(ctx context.Context) bool { return ctx.Value(keepFormatKey{}) != nil }
