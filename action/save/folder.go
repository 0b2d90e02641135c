package save

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// These extended attributes hold a file's mark, and the random id of a folder.
const (
	markAttribute   = "user.hookonce.artifact"
	volumeAttribute = "user.hookonce.volume"
)

// A folder is a destination on this machine. All work below it goes through an [os.Root],
// so not even a symbolic link leads out. The one exception is [openMarked], which only reads.
type folder struct {
	dir string // It is absolute.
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
	return folder{dir: dir}, errors.Join(errs...)
}

func (f folder) describe() files.Destination { return files.Destination{Location: f.dir} }

func (f folder) location(name string) string { return filepath.Join(f.dir, name) }

// prepare gives the folder an id if it has none. Not every file system has extended attributes.
func (f folder) prepare() (volume string, err error) {
	if err := makeDurable(f.dir); err != nil {
		return "", err
	}
	dir, err := os.Open(f.dir)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	if volume = readAttribute(dir, volumeAttribute); volume != "" {
		return volume, nil
	}
	if unix.Fsetxattr(int(dir.Fd()), volumeAttribute, []byte(rand.Text()), unix.XATTR_CREATE) == nil {
		_ = dir.Sync()
	}
	return readAttribute(dir, volumeAttribute), nil
}

func (f folder) checkVolume(volume string) error {
	dir, err := os.Open(f.dir)
	if err != nil {
		return cmp.Or(unlessMissing(err), saved.ErrElsewhere)
	}
	defer dir.Close()
	if volume == "" {
		// With no id to compare, an empty folder may be a mount point with nothing mounted on it.
		if _, err = dir.Readdirnames(1); errors.Is(err, io.EOF) {
			return saved.ErrElsewhere
		}
		return err
	}
	if readAttribute(dir, volumeAttribute) != volume {
		return saved.ErrElsewhere
	}
	return nil
}

// readAttribute returns "" if the file has no such attribute.
func readAttribute(file *os.File, name string) string {
	value := make([]byte, 64)
	n, err := unix.Fgetxattr(int(file.Fd()), name, value)
	if err != nil {
		return ""
	}
	return string(value[:n])
}

var errNotRegular = fmt.Errorf("it is not a regular file: %w", fs.ErrNotExist)

func (f folder) stat(ctx context.Context, name string) (*stored, error) {
	file, found, err := f.open(ctx, name)
	if errors.Is(err, errNotRegular) {
		return &stored{isOther: true}, nil
	}
	if err != nil {
		return nil, blameName(unlessMissing(err))
	}
	return found, file.Close()
}

func (f folder) open(_ context.Context, name string) (io.ReadSeekCloser, *stored, error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, nil, retry.Unavailable(err)
	}
	defer root.Close()
	info, err := root.Lstat(name)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errNotRegular
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, nil, err
	}
	read := func(ctx context.Context) (content, error) { return f.measure(ctx, name) }
	mark := readAttribute(file, markAttribute)
	return file, &stored{size: info.Size(), modified: info.ModTime(), mark: mark, read: read}, nil
}

// openMarked returns the file at location if it has the mark, and otherwise nil. A player asks for many
// ranges, and this takes far fewer system calls than [folder.open]. It needs no [os.Root], because the
// mark shows that it is the right file wherever the path has led.
func openMarked(location, mark string) *os.File {
	file, err := os.OpenFile(location, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0) // A named pipe must not block it.
	if err != nil {
		return nil
	}
	if mark == "" || readAttribute(file, markAttribute) != mark {
		_ = file.Close()
		return nil
	}
	return file
}

// measure also syncs the file's folders, as the attempt that saved it may have crashed before it did.
func (f folder) measure(ctx context.Context, name string) (content, error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return content{}, err
	}
	defer root.Close()
	if err := syncParents(root, name); err != nil {
		return content{}, err
	}
	file, err := root.Open(name)
	if err != nil {
		return content{}, err
	}
	defer file.Close()
	return measure(ctx, file)
}

// remove also removes the folders that it leaves empty, since their names may say whose the file was.
func (f folder) remove(_ context.Context, name string) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := unlessMissing(root.Remove(name)); err != nil {
		return err
	}
	parent := path.Dir(name)
	for ; parent != "."; parent = path.Dir(parent) {
		if info, err := root.Lstat(parent); err != nil || !info.IsDir() || root.Remove(parent) != nil {
			break
		}
	}
	return unlessMissing(syncDir(root.Open, parent))
}

// blameName marks an error as one file's if it is about the file's name, as when
// something else stands in its way, and not about the disk.
func blameName(err error) error {
	if err == nil {
		return nil
	}
	if retry.HintOf(err).Blame != retry.Unknown {
		return err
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
