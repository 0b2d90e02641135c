// Package backup has what a backup from a store and one from a server share: how its file is written.
package backup

import (
	"fmt"
	"os"
	"path/filepath"
)

// FlawHeader is the header in which a server sends the flaw of a backup.
const FlawHeader = "Hookonce-Flaw"

// A FlawError says that a backup was written, and that something is wrong with its index of keys.
type FlawError struct{ File, Flaw string }

func (e *FlawError) Error() string {
	return fmt.Sprintf("wrote %s, but %s; run hookonce verify on the store", e.File, e.Flaw)
}

// Write has fill write an empty file, which gets the name to only once it is whole and on disk.
// It replaces no file. If fill finds a flaw, the file is kept and the error is a [*FlawError].
func Write(to string, fill func(*os.File) (flaw string, err error)) error {
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists, and a backup replaces nothing; name a new file", to)
	}
	to, err := filepath.Abs(to)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(to), filepath.Base(to)+".partial-*")
	if err != nil {
		return err
	}
	defer partial.Close()
	defer func() { _ = os.Remove(partial.Name()) }()

	flaw, err := fill(partial)
	if err != nil {
		return err
	}
	if err := renameDurably(partial, to); err != nil {
		return err
	}
	if flaw != "" {
		return &FlawError{File: to, Flaw: flaw}
	}
	return nil
}

func renameDurably(file *os.File, to string) error {
	if err := file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
