// Package sqlite keeps an inbox in one SQLite file, with no cgo.
//
// The file is in WAL mode and every commit is synced. Several processes on one
// machine may share it, but it must not be on a network file system.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/store"
)

// Open opens the store at path and brings its format up to date. If there is no
// file it makes one that only its owner can read. A file that is damaged, is not
// a store or is of a newer format is refused and left as it is.
func Open(ctx context.Context, path string) (*hookonce.Store, error) {
	if err := create(path); err != nil {
		return nil, fmt.Errorf("creating the store: %w", err)
	}
	return open(ctx, path, true)
}

// OpenExisting is like [Open], but fails where there is no store yet.
func OpenExisting(ctx context.Context, path string) (*hookonce.Store, error) {
	return open(ctx, path, false)
}

// create makes an empty file, unless there is one. SQLite gives the -wal and
// -shm files the same mode.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// O_EXCL matters: closing a database that this process has open would drop its locks.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// examine returns the absolute path of a store that can be used, and whether it lacks a migration.
func examine(ctx context.Context, path string, mayBeNew bool) (absolute string, pending bool, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return "", false, err
	}
	format, pending, err := inspect(ctx, path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && format == 0 && !mayBeNew {
		return "", false, fmt.Errorf("%w at %s", store.ErrNoStore, path)
	}
	if err != nil {
		return "", false, fmt.Errorf("cannot use %s, and left it unchanged: %w", path, err)
	}
	return path, pending, nil
}

func open(ctx context.Context, path string, mayBeNew bool) (*hookonce.Store, error) {
	path, pending, err := examine(ctx, path, mayBeNew)
	if err != nil {
		return nil, err
	}
	d, err := newDB(path)
	if err != nil {
		return nil, err
	}
	if pending && !store.KeepsFormat(ctx) {
		if err := migrate(ctx, d); err != nil {
			return nil, errors.Join(fmt.Errorf("preparing %s: %w", path, err), d.Close())
		}
	}
	return store.Open(ctx, d)
}
