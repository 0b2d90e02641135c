package saved

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

const (
	// removalPage is how many files are removed at a time. It keeps each transaction short too.
	removalPage = 32
	// removeWithin is the time for one page. It ends well before the claim does.
	removeWithin = files.ClaimFor * 2 / 3
	// elsewhereFor is how long a file is looked for whose folder cannot be found.
	elsewhereFor = 30 * 24 * time.Hour
)

var errAwaitsBackfill = errors.New("it waits until a running server has read the outputs of the earlier release, " +
	"as a newer job may have its name")

// Backfill makes rows for the files that an earlier release has saved, a few in each commit.
func (fs *Files) Backfill(ctx context.Context) error {
	from, err := store.Read(ctx, fs.store, files.BackfillFrom)
	for more := from > 0; more && err == nil; {
		start := time.Now()
		more, err = write(ctx, fs.store, files.Backfill)
		store.Yield(ctx, start)
	}
	return err
}

// RemoveDue removes the files that are erased, or whose time is up. One that cannot be
// removed stays pending, with the reason in its row. Its error is the store's.
func (fs *Files) RemoveDue(ctx context.Context, log *slog.Logger) error {
	for {
		if due, err := store.Read(ctx, fs.store, files.AnyDue); err != nil || !due {
			return err
		}
		if err := fs.removePage(ctx, log); err != nil {
			return err
		}
	}
}

// A removal is one page of claimed files, with what is needed to reach them.
type removal struct {
	claimed       []files.File
	destinations  files.Destinations
	isBackfilling bool
}

func claim(t *store.Txn) (r removal, err error) {
	if r.claimed, err = files.ClaimDue(t, removalPage); err != nil {
		return r, err
	}
	if r.destinations, err = files.ReadDestinations(t.View); err != nil {
		return r, err
	}
	from, err := files.BackfillFrom(t.View)
	r.isBackfilling = from > 0
	return r, err
}

func (fs *Files) removePage(ctx context.Context, log *slog.Logger) error {
	start := time.Now()
	r, err := write(ctx, fs.store, claim)
	store.Yield(ctx, start)
	if err != nil || len(r.claimed) == 0 {
		return err
	}

	removing, cancel := context.WithTimeout(ctx, removeWithin)
	defer cancel()
	problems := make([]string, len(r.claimed))
	var group sync.WaitGroup
	for i, f := range r.claimed {
		group.Go(func() {
			err := fs.remove(removing, r, f)
			if errors.Is(err, ErrElsewhere) && time.Since(f.RemovingAt) > elsewhereFor {
				log.Warn("gave up looking for a file to remove", "destination", f.Destination, "error", err)
			} else if err != nil {
				problems[i] = safetext.Clip(safetext.Storable(fmt.Sprintf("removing %s: %v", f.Location, err)), 1000)
			}
		})
	}
	group.Wait()

	// What has been removed is recorded even at shutdown, so that nobody waits for the claim to lapse.
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	return fs.store.Write(recording, func(t *store.Txn) error {
		for i, f := range r.claimed {
			wasErased, err := files.EndRemoval(t, f, problems[i])
			if err == nil && wasErased {
				err = upkeep.MarkScrubDue(t) // The row has held the file's name until now.
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (fs *Files) remove(ctx context.Context, r removal, f files.File) error {
	if f.Old != nil && r.isBackfilling {
		return errAwaitsBackfill
	}
	storage, err := fs.storageOf(f, r.destinations)
	if err != nil {
		return err
	}
	return storage.Remove(ctx, f)
}
