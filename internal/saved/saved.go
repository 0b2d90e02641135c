// Package saved looks after files once they have names: it records what an attempt
// saves, signs links when they are read, and removes files that are erased or expired.
//
// It goes by the store alone, so it works the same in a node and in a command. The rows
// are in package store/files, and the code for folders and buckets in package action/save.
package saved

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
)

// A Storage reaches the files of one destination. It never takes another file that
// stands at a row's location for that row's.
type Storage interface {
	// Open returns an error that wraps [io/fs.ErrNotExist] if the file is not there.
	Open(ctx context.Context, f files.File) (io.ReadSeekCloser, error)
	// Presign returns a bucket's own link to the file. The same arguments give the same link.
	// It returns "" if it finds that the object is missing, or is another.
	Presign(ctx context.Context, f files.File, from time.Time, lasts time.Duration) (string, error)
	// Remove returns nil once neither the file nor any part of it is there.
	Remove(ctx context.Context, f files.File) error
}

// ErrElsewhere is wrapped by the error of [Storage.Remove] if the file is missing from
// a folder that may not be the one that it was saved to.
var ErrElsewhere = errors.New("its folder has been moved or deleted, is not mounted, or is on another machine")

// ErrTooLarge is wrapped by the error for a file that is over its step's max_size.
var ErrTooLarge = errors.New("the file is over the limit")

// newStorage is replaced by package save, so that a program without that action links no S3 client.
var newStorage = func(files.Destination) (Storage, error) {
	return nil, errors.New("this program cannot reach saved files, as it does not import the package action/save")
}

// RegisterStorage sets the function that makes a [Storage]. Package save calls it from init.
func RegisterStorage(open func(files.Destination) (Storage, error)) { newStorage = open }

// Files is the saved files of one store. It is safe for concurrent use.
type Files struct {
	store *store.Store

	mu       sync.Mutex
	storages map[files.Destination]Storage // Kept for their connections.
}

// In returns the files of s.
func In(s *store.Store) *Files {
	return &Files{store: s, storages: map[files.Destination]Storage{}}
}

// ErrRemoved is returned by [Files.Reach] for a file that is gone, or is about to be.
var ErrRemoved = errors.New("the file has been removed")

// Reach returns the row with an id, and the storage that has its file.
func (fs *Files) Reach(ctx context.Context, id string) (files.File, Storage, error) {
	var destinations files.Destinations
	f, err := store.Read(ctx, fs.store, func(v store.View) (f *files.File, err error) {
		if destinations, err = files.ReadDestinations(v); err != nil {
			return nil, err
		}
		return files.ByID(v, id)
	})
	switch {
	case err != nil:
		return files.File{}, nil, err
	case f == nil:
		return files.File{}, nil, fmt.Errorf("the store has no row for the file, as after a restore: %w", os.ErrNotExist)
	case f.State != files.Saved:
		return *f, nil, ErrRemoved
	}
	storage, err := fs.storageOf(*f, destinations)
	return *f, storage, err
}

func (fs *Files) storageOf(f files.File, destinations files.Destinations) (Storage, error) {
	d, isKnown := destinations.Of(f)
	switch {
	case !isKnown && path.IsAbs(f.Location):
		return newStorage(files.Destination{Location: path.Dir(f.Location), IsGuessed: true})
	case !isKnown:
		return nil, errors.New("no step saves to its bucket, so the service is not known; add a step that does")
	}

	fs.mu.Lock()
	defer fs.mu.Unlock()
	if known, ok := fs.storages[d]; ok {
		return known, nil
	}
	storage, err := newStorage(d)
	if err == nil {
		fs.storages[d] = storage
	}
	return storage, err
}

// A Saver is an action, or a part of one, that saves files.
type Saver interface {
	// Attach gives the saver the files of its inbox's store, and returns its present settings.
	Attach(*Files) files.Settings
}

// Announce records the settings of steps. Files that are saved already get their links by them.
// Most starts change nothing, and so work on a store that cannot be written just now.
func (fs *Files) Announce(ctx context.Context, all ...files.Settings) error {
	known, err := store.Read(ctx, fs.store, files.ReadDestinations)
	if err != nil {
		return err
	}
	for _, s := range known.WithFormer(all) {
		isStored, err := store.Read(ctx, fs.store, s.IsStored)
		if err == nil && !isStored {
			err = fs.store.Write(ctx, s.Put)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write returns what fn makes in a transaction of its own. It may call fn more than once.
func write[T any](ctx context.Context, s *store.Store, fn func(*store.Txn) (T, error)) (result T, err error) {
	err = s.Write(ctx, func(t *store.Txn) (err error) {
		result, err = fn(t)
		return err
	})
	return result, err
}
