package save

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// markAttribute is the extended attribute that holds a file's mark.
const markAttribute = "user.hookonce.artifact"

// A folder is a destination on this machine. All work below it goes through an
// [os.Root], so not even a symbolic link leads out.
type folder struct {
	dir   string // It is absolute.
	links *LinkServer
}

// storageAddress matches the ways in which other tools name a bucket, also once they
// have been taken for a relative path and put after a folder.
var storageAddress = regexp.MustCompile(`://|(^|/)(?i:s3|r2|b2|gs|arn|file|https?):`)

func newFolder(c Config) (folder, error) {
	var errs []error
	dir, err := filepath.Abs(c.To)
	switch {
	case strings.TrimSpace(c.To) == "":
		return folder{}, setting.Errorf("to", "is missing; give a folder, or s3://bucket/prefix")
	case storageAddress.MatchString(c.To):
		return folder{}, setting.Errorf("to",
			"must be a folder, or s3://bucket/prefix; the URL of a service goes in endpoint")
	case strings.HasPrefix(c.To, "~"), strings.HasSuffix(c.To, "/~"):
		errs = append(errs, setting.Errorf("to", "only a shell knows what ~ means; write the whole path"))
	case err != nil:
		errs = append(errs, setting.Errorf("to", "%w", err))
	}

	const onlyForBucket = "is for a bucket, but to is a folder; write to as s3://bucket/prefix"
	if c.Endpoint != "" {
		errs = append(errs, setting.Errorf("endpoint", onlyForBucket))
	}
	if c.Region != "" {
		errs = append(errs, setting.Errorf("region", onlyForBucket))
	}
	if c.PathStyle != nil {
		errs = append(errs, setting.Errorf("path_style", onlyForBucket))
	}
	if c.Link > 0 && c.LinkServer == nil {
		errs = append(errs, setting.Errorf("link", "needs a LinkServer to serve the files of a folder"))
	}
	if len(errs) > 0 {
		return folder{}, errors.Join(errs...)
	}
	if c.Link > 0 {
		c.LinkServer.addFolder(dir)
	}
	return folder{dir: dir, links: c.LinkServer}, nil
}

func (f folder) location(name string) string { return filepath.Join(f.dir, name) }

func (f folder) link(_ context.Context, name string, lasts time.Duration) (string, error) {
	return f.links.link(f.dir, name, time.Now().Add(lasts))
}

func (f folder) find(ctx context.Context, t target) (*content, error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer root.Close()
	file, err := openRegular(root, t.name)
	if err != nil {
		return nil, blameName(unlessMissing(err))
	}
	defer file.Close()
	if !t.mayOwn(readMark(file)) {
		return nil, nil
	}
	// The attempt that saved it may have crashed before it synced the folders.
	if err := syncParents(root, t.name); err != nil {
		return nil, err
	}
	return measure(ctx, file)
}

// openRegular opens a file for reading. Anything else under that name counts as missing.
func openRegular(root *os.Root, name string) (*os.File, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return root.Open(name)
}

// readMark returns a file's mark, or "" if it has none.
func readMark(file *os.File) string {
	mark := make([]byte, 64)
	n, err := unix.Fgetxattr(int(file.Fd()), markAttribute, mark)
	if err != nil {
		return ""
	}
	return string(mark[:n])
}

func (f folder) put(_ context.Context, t target, d *download) error {
	if err := makeDurable(f.dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()

	sweepPartials(root) // This comes first, as they may be what fills the disk.
	file, partial, err := createPartial(root)
	if err != nil {
		return err
	}
	defer file.Close()
	defer func() { _ = root.Remove(partial) }()

	if err := writePartial(file, t.mark, d); err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(t.name), 0o777); err != nil {
		return blameName(err)
	}
	if err := root.Rename(partial, t.name); err != nil {
		return blameName(err)
	}
	return syncParents(root, t.name)
}

// writePartial copies d into file, and returns nil once the file system has all of it.
func writePartial(file *os.File, mark string, d *download) error {
	w, err := newReserveWriter(file, max(d.length, d.art.SizeBytes))
	if err != nil {
		return err
	}
	if _, err := io.CopyBuffer(w, d, make([]byte, chunkSize)); err != nil {
		return err
	}
	// Not every file system has extended attributes, and a file can do without its mark.
	_ = unix.Fsetxattr(int(file.Fd()), markAttribute, []byte(mark), 0)
	if err := file.Sync(); err != nil {
		return err
	}
	// A network mount may report a failed upload only when the file is closed. Closing a
	// second descriptor has that effect, while the first keeps the file locked until it has its name.
	second, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return os.NewFile(uintptr(second), file.Name()).Close()
}

// blameName marks an error as one file's if it is about the file's name, as when
// something else stands in its way, and not about the disk.
func blameName(err error) error {
	if err == nil {
		return nil
	}
	errno, isErrno := errors.AsType[syscall.Errno](err)
	if !isErrno {
		return retry.Refused(err) // It is the refusal of a link that leads out of the folder.
	}
	switch errno {
	case syscall.ENOTDIR, syscall.EISDIR, syscall.EEXIST, syscall.ENOTEMPTY, syscall.ELOOP,
		syscall.ENAMETOOLONG, syscall.EINVAL:
		return retry.Refused(err)
	}
	return err
}

func (f folder) tidy(context.Context, string, bool) {
	if root, err := os.OpenRoot(f.dir); err == nil {
		defer root.Close()
		sweepPartials(root)
	}
}

// makeDurable is [os.MkdirAll] with a sync of each folder that gains an entry.
func makeDurable(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDurable(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return syncDir(os.Open, filepath.Dir(dir))
}

// syncParents makes the path to name outlast a loss of power.
func syncParents(root *os.Root, name string) error {
	for name != "." {
		name = path.Dir(name)
		if err := syncDir(root.Open, name); err != nil {
			return err
		}
	}
	return nil
}

func syncDir(open func(string) (*os.File, error), name string) error {
	dir, err := open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder, and say so in these ways.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
