package exec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/store/files"
)

const (
	outVariable = "HOOKONCE_OUT"
	outPrefix   = "hookonce-out-"
)

// An outFolder is where one attempt's command leaves its files. It is locked while the
// attempt lasts. A lock ends with its process, so a folder with none was left by a crash.
type outFolder struct {
	lock *os.File
	root *os.Root // Opened before the command runs, so that the command cannot swap the folder.
}

func newOutFolder() (out outFolder, err error) {
	sweepOutFolders()
	// Until the lock is held, another attempt's sweep can take the folder.
	for range 100 {
		if out, err = tryOutFolder(); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return out, fmt.Errorf("making $%s: %w; set TMPDIR to a folder that can be written", outVariable, err)
	}
	return out, nil
}

func tryOutFolder() (out outFolder, err error) {
	dir, err := os.MkdirTemp("", outPrefix)
	if err != nil {
		return out, err
	}
	if out.lock, err = os.Open(dir); err != nil {
		return out, err
	}
	_ = syscall.Flock(int(out.lock.Fd()), syscall.LOCK_EX) // Where there are no locks, no sweep gets one either.
	if out.root, err = os.OpenRoot(dir); err != nil {
		_ = out.lock.Close()
	}
	return out, err
}

func sweepOutFolders() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), outPrefix) {
			continue
		}
		dir, err := os.Open(filepath.Join(os.TempDir(), entry.Name()))
		if err != nil {
			continue
		}
		if syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			_ = os.RemoveAll(dir.Name())
		}
		_ = dir.Close()
	}
}

func (out outFolder) path() string { return out.root.Name() }

func (out outFolder) remove() {
	_ = out.root.Close()
	_ = os.RemoveAll(out.path()) // If this fails, a later sweep does it.
	_ = out.lock.Close()
}

// save saves the files in the order of their names. It saves none unless all are regular files, and few enough.
func (out outFolder) save(ctx context.Context, to hookonce.FileSaver, a *hookonce.Attempt) error {
	var names []string
	err := fs.WalkDir(out.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		isScratch := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case isScratch && entry.IsDir():
			return fs.SkipDir
		case err != nil, isScratch, entry.IsDir():
			return err
		case !entry.Type().IsRegular():
			return hookonce.Permanent(fmt.Errorf("%.300q is a symbolic link or another special file; copy the file there", name))
		case len(names) == files.MaxPerStep:
			return hookonce.Permanent(files.ErrTooMany)
		}
		names = append(names, name)
		return nil
	})
	if err != nil {
		return fmt.Errorf("in $%s: %w", outVariable, err)
	}
	for _, name := range names {
		if err := out.saveFile(ctx, to, a, name); err != nil {
			return err
		}
	}
	return nil
}

func (out outFolder) saveFile(ctx context.Context, to hookonce.FileSaver, a *hookonce.Attempt, name string) error {
	file, err := out.root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return to.SaveFile(ctx, a, name, file, info.Size())
}
