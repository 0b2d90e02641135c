package save

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

// partialDir holds a folder's unfinished files, and exists only while there are
// any. Each is locked by its writer. A lock ends with its process, so a file with
// none is litter, whichever attempt or node it was left by.
const partialDir = ".hookonce-partial"

// A partial is a folder's file that does not have its name yet.
type partial struct {
	root       *os.Root
	file       *os.File
	path, name string // Where it is in root, and where it is to be.
}

func (folder) memoryFor(int64) int64 { return chunkSize }

func (f folder) stage(_ context.Context, name, mark string, d *download, _ *semaphore.Weighted) (staged, error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	sweepPartials(root) // This comes first, as they may be what fills the disk.
	p := &partial{root: root, name: name}
	if p.file, p.path, err = createPartial(root, mark); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	if err := p.write(mark, d); err != nil {
		p.discard()
		return nil, err
	}
	return p, nil
}

// write returns nil once the file system has all of d.
func (p *partial) write(mark string, d *download) error {
	w, err := newReserveWriter(p.file, max(d.length, d.art.SizeBytes))
	if err != nil {
		return err
	}
	if _, err := io.CopyBuffer(w, d, make([]byte, chunkSize)); err != nil {
		return err
	}
	// Not every file system has extended attributes, and a file can do without its mark.
	_ = unix.Fsetxattr(int(p.file.Fd()), markAttribute, []byte(mark), 0)
	if err := p.file.Sync(); err != nil {
		return err
	}
	// A network mount may report a failed upload only when the file is closed. Closing a
	// second descriptor has that effect, while the first keeps the file locked until it has its name.
	second, err := unix.FcntlInt(p.file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return os.NewFile(uintptr(second), p.file.Name()).Close()
}

func (p *partial) publish(_ context.Context, replace bool) (err error) {
	// The removal of another file may take the folder away, while it is still empty.
	for range 3 {
		if err = p.root.MkdirAll(path.Dir(p.name), 0o777); err == nil {
			err = p.move(replace)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return blameName(err)
	}
	return syncParents(p.root, p.name)
}

// move gives the file its name. A hard link cannot replace anything; where the file system
// has none, a look just before the rename is the most that can be done.
func (p *partial) move(replace bool) error {
	if !replace {
		if p.root.Link(p.path, p.name) == nil {
			return nil
		}
		if _, err := p.root.Lstat(p.name); err == nil {
			return errNameTaken
		}
	}
	return p.root.Rename(p.path, p.name)
}

func (p *partial) discard() {
	_ = p.root.Remove(p.path)
	_ = p.file.Close()
	_ = p.root.Close()
}

func (f folder) tidy(context.Context, string, bool) {
	if root, err := os.OpenRoot(f.dir); err == nil {
		defer root.Close()
		sweepPartials(root)
	}
}

func (f folder) abort(_ context.Context, _, mark string) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return unlessMissing(err)
	}
	defer root.Close()
	defer sweepPartials(root)
	entries, err := fs.ReadDir(root.FS(), partialDir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), mark) {
			err = errors.Join(err, unlessMissing(root.Remove(path.Join(partialDir, entry.Name()))))
		}
	}
	return unlessMissing(err)
}

// createPartial returns a new, locked file and its name in root, which starts with the file's mark.
func createPartial(root *os.Root, mark string) (file *os.File, name string, err error) {
	// Until the lock is held, another attempt's sweep can take the folder or the file.
	for range 100 {
		file, name, err = tryPartial(root, mark)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, name, err
}

func tryPartial(root *os.Root, mark string) (*os.File, string, error) {
	if err := root.Mkdir(partialDir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, "", err
	}
	name := path.Join(partialDir, mark+"-"+rand.Text())
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, "", err
	}
	// Where there are no locks, no sweep can get one either, and the file is safe.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	if _, err := root.Stat(name); err != nil {
		_ = file.Close()
		return nil, "", err
	}
	return file, name, nil
}

// sweepPartials removes the unfinished files that nobody is writing. What it
// cannot remove is left for the next sweep.
func sweepPartials(root *os.Root) {
	entries, _ := fs.ReadDir(root.FS(), partialDir)
	for _, entry := range entries {
		name := path.Join(partialDir, entry.Name())
		file, err := root.OpenFile(name, os.O_RDWR, 0) // NFS locks only what is open for writing.
		if err != nil {
			continue
		}
		if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			_ = root.Remove(name)
		}
		_ = file.Close()
	}
	_ = root.Remove(partialDir) // Fails unless it is empty.
}
