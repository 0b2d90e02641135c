package saved

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// An Attempt is the files of an event, as one attempt of a step sees and saves them.
// Its writes do nothing once its lease is lost.
type Attempt struct {
	files *Files
	task  runs.Task

	listedSize atomic.Int64
}

// For returns the attempt that holds the lease of t.
func (fs *Files) For(t runs.Task) *Attempt { return &Attempt{files: fs, task: t} }

type attemptKey struct{}

// WithAttempt returns a context in which an action finds a, however the action is wrapped.
func WithAttempt(ctx context.Context, a *Attempt) context.Context {
	return context.WithValue(ctx, attemptKey{}, a)
}

// AttemptIn returns the attempt of ctx, or nil if the action was not called by an inbox.
func AttemptIn(ctx context.Context) *Attempt {
	a, _ := ctx.Value(attemptKey{}).(*Attempt)
	return a
}

// Files returns the files of the whole store.
func (a *Attempt) Files() *Files { return a.files }

func (a *Attempt) lease() files.Lease {
	return files.Lease{Event: a.task.ID.Event, Flow: a.task.Flow, Token: a.task.Token}
}

// Maker identifies this attempt in the rows of the files that it makes.
func (a *Attempt) Maker() files.Maker {
	return files.Maker{StartedAt: a.task.StartedAt, Nonce: a.task.Nonce}
}

func (a *Attempt) isOwn(f files.File) bool { return f.Flow == a.task.Flow && f.Step == a.task.Step }

// List returns the event's files for the step to read.
//
// Backends refuse another body under the same idempotency key. So the attempts of a step get
// the same links until half of their time has passed, and a file that is saved after the first
// attempt has begun is left out until the run snoozes, or is retried after it has died.
func (a *Attempt) List(ctx context.Context) (List, error) {
	hasOutputOfSave := slices.ContainsFunc(slices.Collect(maps.Values(a.task.Outputs)), mayNameFiles)
	if !a.task.HasFiles && !hasOutputOfSave {
		return nil, nil
	}
	var seen files.Seen
	list := func(v store.View) (r files.Listing, err error) {
		if seen, err = files.SeenBy(v, a.lease()); err != nil {
			return r, err
		}
		return files.List(v, a.task.ID.Event)
	}
	listing, err := store.Read(ctx, a.files.store, list)
	if err == nil && seen.MayLackRows && hasOutputOfSave {
		listing, err = write(ctx, a.files.store, func(t *store.Txn) (files.Listing, error) {
			if err := files.BackfillEvents(t, a.task.ID.Event); err != nil {
				return files.Listing{}, err
			}
			return list(t.View)
		})
	}
	if err != nil {
		return nil, err
	}
	listing.Files = slices.DeleteFunc(listing.Files, func(f files.File) bool {
		isOfEarlierStep := f.Flow == a.task.Flow && !a.isOwn(f)
		return !isOfEarlierStep && f.SavedAt.After(seen.SavedBy)
	})
	return a.files.sign(ctx, listing, seen.FirstAttempt)
}

// Own returns the rows that the step has had for this event, in any state.
func (a *Attempt) Own(ctx context.Context) ([]files.File, error) {
	all, err := store.Read(ctx, a.files.store, func(v store.View) ([]files.File, error) {
		return files.Of(v, a.task.ID.Event)
	})
	return slices.DeleteFunc(all, func(f files.File) bool { return !a.isOwn(f) }), err
}

// At returns the rows of the files of any event that have, or have had, a location.
func (a *Attempt) At(ctx context.Context, location string) ([]files.File, error) {
	return a.files.At(ctx, location)
}

// Reserve is [files.Reserve] for a file of this step.
func (a *Attempt) Reserve(ctx context.Context, s files.Settings, f files.File, overwrite bool) (files.File, error) {
	f.Step = a.task.Step
	return a.files.writeRow(ctx, func(t *store.Txn) (files.File, error) {
		if err := s.Put(t); err != nil {
			return f, err
		}
		return files.Reserve(t, a.lease(), f, overwrite)
	})
}

// Publish is [files.Publish].
func (a *Attempt) Publish(ctx context.Context, f files.File, sha256 string) (files.File, error) {
	return a.files.writeRow(ctx, func(t *store.Txn) (files.File, error) {
		return files.Publish(t, a.lease(), f, sha256)
	})
}

// confirmWithin is less than the worker gives a cancelled action to return.
const confirmWithin = 4 * time.Second

// Confirm is [files.Confirm]. The file is there, so it goes on briefly even if ctx has ended.
func (a *Attempt) Confirm(ctx context.Context, f files.File, c files.Content) (files.File, error) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(confirmWithin, cancel) })()
	return a.files.writeRow(lingering, func(t *store.Txn) (files.File, error) { return files.Confirm(t, f, c) })
}

// Link returns the files with links that start now.
func (a *Attempt) Link(ctx context.Context, saved []files.File) (List, error) {
	listing, err := store.Read(ctx, a.files.store, func(v store.View) (files.Listing, error) {
		return files.ListingOf(v, saved)
	})
	if err != nil {
		return nil, err
	}
	list, err := a.files.sign(ctx, listing, listing.ReadAt)
	for _, f := range list {
		const fixedPart = 256 // The names of the fields, the size and the checksum.
		a.listedSize.Add(int64(fixedPart + len(f.Artifact+f.Location+f.ContentType+f.Type+f.Stage+f.URL)))
	}
	return list, err
}

// ListedSize returns the room that the files from [Attempt.Link] take in the step's output.
// It does not count against the limit on outputs, or a step could save its files and then die.
func (a *Attempt) ListedSize() int { return int(a.listedSize.Load()) }

// DropLeftovers is called when the attempt has done its work. It has the files removed that
// failed attempts of the step made and this one did not, so that no later step links to them.
func (a *Attempt) DropLeftovers(ctx context.Context) error {
	if !a.task.HasFiles || a.task.Attempts == 1 {
		return nil
	}
	own, err := a.Own(ctx)
	leftovers := slices.DeleteFunc(own, func(f files.File) bool {
		return !f.IsLive() || !f.IsMade() || f.MadeBy.Nonce != a.task.Nonce || f.MadeBy.StartedAt.Equal(a.task.StartedAt)
	})
	if err != nil || len(leftovers) == 0 {
		return err
	}
	err = a.files.store.Write(ctx, func(t *store.Txn) error { return files.DropLeftovers(t, a.lease(), leftovers) })
	if errors.Is(err, files.ErrLeaseLost) {
		return nil // The attempt's result will not count either.
	}
	return err
}
