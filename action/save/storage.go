package save

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store/files"
)

// uploadArrivesWithin is how long after its attempt was stopped an upload may still become an object.
const uploadArrivesWithin = 2 * time.Minute

// A storage is a destination as package saved uses it.
type storage struct {
	to destination
	// needsMark is set if a checksum does not prove that Hookonce saved a file.
	needsMark bool
}

func init() { saved.RegisterStorage(newStorage) }

func newStorage(d files.Destination) (saved.Storage, error) {
	if !strings.HasPrefix(d.Location, "s3://") {
		return storage{to: folder{dir: d.Location}, needsMark: d.IsGuessed}, nil
	}
	c := Config{To: d.Location, Endpoint: d.Endpoint, Region: d.Region, PathStyle: &d.PathStyle}
	to, err := newDestination(c.withDefaults())
	return storage{to: to}, err
}

func (s storage) nameOf(f files.File) string {
	name, _ := s.to.describe().NameOf(f.Location)
	return name
}

func (s storage) Open(ctx context.Context, f files.File) (io.ReadSeekCloser, error) {
	if _, isFolder := s.to.(folder); isFolder {
		if file := openMarked(f.Location, f.Mark); file != nil {
			return file, nil
		}
	}
	file, found, err := s.to.open(ctx, s.nameOf(f))
	if err != nil {
		return nil, err
	}
	if isOwn, err := s.mayServe(ctx, found, f); !isOwn {
		_ = file.Close()
		return nil, cmp.Or(err, fmt.Errorf("another file has taken its place: %w", fs.ErrNotExist))
	}
	return file, nil
}

// mayServe is [stored.isOf] for a file that is opened often. It reads the file only if it must, and then once.
func (s storage) mayServe(ctx context.Context, found *stored, f files.File) (bool, error) {
	_, isBucket := s.to.(*bucket)
	switch {
	case found.mark == f.Mark:
		return true, nil
	case s.needsMark, found.size != f.Size, found.mark != "" && f.Old == nil:
		return false, nil
	case found.known != nil:
		return found.known.sha256 == f.SHA256, nil
	case f.Old == nil && found.modified.Before(f.SavedAt):
		return true, nil // Nothing has been written there since it was saved.
	case isBucket && found.mark == "":
		return true, nil // A link cannot wait for an object to be downloaded, so its size has to do.
	}
	sum, err := checksums.get(ctx, f.Location, found)
	return err == nil && sum == f.SHA256, err
}

func (s storage) Presign(ctx context.Context, f files.File, from time.Time, lasts time.Duration) (string, error) {
	b, isBucket := s.to.(*bucket)
	if !isBucket {
		return "", errors.New("a folder's files have links only through a LinkServer")
	}
	// An earlier release may have overwritten the object, with no row to show for it.
	if f.Old != nil {
		ctx, cancel := context.WithTimeout(ctx, storeWithin)
		defer cancel()
		object, err := s.Open(ctx, f)
		if errors.Is(err, errMayBeMissing) {
			return "", nil
		}
		if err != nil {
			return "", unlessMissing(err)
		}
		_ = object.Close()
	}
	return b.link(ctx, s.nameOf(f), from, lasts)
}

func (s storage) Remove(ctx context.Context, f files.File) error {
	if err := s.removeNow(ctx, f); err != nil {
		return err
	}
	// A folder's unfinished file has just been deleted, but a request to a bucket cannot be called back.
	_, isBucket := s.to.(*bucket)
	if isBucket && f.NextSHA256 != "" && time.Since(f.RemovingAt) < uploadArrivesWithin {
		return errors.New("its upload may still arrive, so it is looked for again for two minutes")
	}
	return nil
}

// removeNow removes what there is of f at present.
func (s storage) removeNow(ctx context.Context, f files.File) error {
	name := s.nameOf(f)
	if !validName(name) {
		return nil // Hookonce has never saved a file under such a name.
	}
	if err := s.to.abort(ctx, name, f.Mark); err != nil || f.SHA256 == "" && f.NextSHA256 == "" {
		return err // A file that was never published has left nothing else.
	}
	found, err := s.to.stat(ctx, name)
	if err != nil {
		return err
	}
	if found == nil {
		return s.to.checkVolume(f.Volume)
	}
	isOwn, err := found.isOf(ctx, f)
	switch {
	case err != nil:
		return err
	case !isOwn:
		return s.to.checkVolume(f.Volume) // Another file has taken its place.
	case found.mark != f.Mark && s.needsMark:
		return errors.New("no step saves to its folder, and no mark shows that Hookonce saved it; remove it yourself")
	case found.size != f.Size && f.NextSHA256 == "":
		return errors.New("another program has changed it since it was saved; remove it or move it yourself")
	}
	return s.to.remove(ctx, name)
}
