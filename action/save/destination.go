package save

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/files"
)

// A destination is a folder or a bucket. Names are paths below it, with slashes.
//
// Its errors count as an outage, unless it marks them as the fault of one file.
type destination interface {
	describe() files.Destination
	location(name string) string
	// prepare makes a folder if need be, and returns the id of its volume, or "".
	prepare() (volume string, err error)
	// stat returns what is under a name, or nil.
	stat(ctx context.Context, name string) (*stored, error)
	open(ctx context.Context, name string) (io.ReadSeekCloser, *stored, error)
	// memoryFor returns the memory that stage needs for a file of a size, which is 0 if it is not known.
	memoryFor(size int64) int64
	// stage writes d where no reader sees it. It returns nil only if d ends with io.EOF.
	// It may take more memory from spare, if that makes it faster.
	stage(ctx context.Context, name, mark string, d *download, spare *semaphore.Weighted) (staged, error)
	// tidy removes, as far as it can, what crashed attempts have left behind. It
	// spoils no work in progress, except on a name that is saved already.
	tidy(ctx context.Context, name string, saved bool)
	// abort removes the unfinished writes of one file, so that none of them can be published.
	abort(ctx context.Context, name, mark string) error
	remove(ctx context.Context, name string) error
	// checkVolume returns saved.ErrElsewhere if this may not be the place that prepare returned volume for.
	checkVolume(volume string) error
}

// A staged file is whole, and does not have its name yet.
type staged interface {
	// publish returns nil once the file is durable under its name. Unless replace is
	// set, it returns [errNameTaken] if anything is there, and may be called again.
	publish(ctx context.Context, replace bool) error
	// discard frees what is left of the file, published or not.
	discard()
}

var (
	errNameTaken = errors.New("the name is taken")
	// errMayBeMissing is what S3 says of a missing object, if the keys may not list the bucket.
	errMayBeMissing = errors.New("the service answered 403; check the keys, which need s3:GetObject and s3:ListBucket")
)

func newDestination(c Config) (destination, error) {
	if err := checkLiteral(c.To); err != nil {
		return nil, setting.Errorf("to", "%w", err)
	}
	scheme, rest, found := strings.Cut(c.To, "://")
	if found && strings.EqualFold(scheme, "s3") {
		return newBucket(rest, c)
	}
	return newFolder(c)
}

// A stored is what a destination has under a name.
type stored struct {
	size     int64
	modified time.Time
	// mark is "" if the storage keeps none, a copy has lost it, or another program wrote the file.
	mark string
	// isOther is set for a folder, a symbolic link or the like.
	isOther bool

	read  func(context.Context) (content, error)
	known *content
}

// content reads the file, once.
func (s *stored) content(ctx context.Context) (content, error) {
	if s.known == nil {
		c, err := s.read(ctx)
		if err != nil {
			return c, err
		}
		s.known = &c
	}
	return *s.known, nil
}

// isOf reports whether s is the file of a row. The mark decides if there is one. An earlier
// release left another job's mark on a file with the same content, so there the checksum does.
func (s *stored) isOf(ctx context.Context, row files.File) (bool, error) {
	switch {
	case s.isOther:
		return false, nil
	case s.mark == row.Mark:
		return row.SHA256 != "" || row.NextSHA256 != "", nil
	case s.mark != "" && row.Old == nil, s.size != row.Size && row.NextSHA256 == "":
		return false, nil
	}
	c, err := s.content(ctx)
	return err == nil && (c.sha256 == row.SHA256 || c.sha256 == row.NextSHA256), err
}

// showsItIs reports whether s, which no row accounts for, is the artifact of t as it should be.
func (s *stored) showsItIs(ctx context.Context, t target) (bool, error) {
	if t.isMade {
		return s.mark == t.mark, nil // Each attempt may make other content, so only the mark can show it.
	}
	if s.isOther || s.mark != t.mark && (s.mark != "" || t.SHA256 == "") {
		return false, nil
	}
	c, err := s.content(ctx)
	return err == nil && t.accepts(c), err
}
