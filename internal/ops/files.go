package ops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/sleep"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/nodes"
)

const (
	// nodesRemoveWithin is how long a command leaves the removal of files to the
	// running nodes, which are surer than it is to have the folders and the keys.
	nodesRemoveWithin = 2 * time.Second
	// removeWithin is how long erase itself works on files. The rest stay pending.
	removeWithin = 15 * time.Second
)

// addFiles signs the links of an event's files, and puts them into its detail and outputs.
func (o Ops) addFiles(ctx context.Context, detail *api.EventDetail, listing files.Listing) saved.List {
	list := o.files.Sign(ctx, listing)
	detail.Files = list.Public()
	for i := range detail.Runs {
		detail.Runs[i].Outputs = list.Refresh(detail.Runs[i].Outputs)
	}
	return list
}

func destinations(v store.View) ([]api.Destination, error) {
	totals, err := files.Totals(v)
	return convertAll(totals, func(t files.Total) api.Destination {
		return api.Destination{
			Name:     cmp.Or(t.Destination, "where no step saves any more"),
			Files:    t.Files,
			Bytes:    t.Bytes,
			Removing: t.Removing,
			Problem:  t.Problem,
		}
	}), err
}

// OpenFile implements [api.Operations].
func (o Ops) OpenFile(ctx context.Context, r api.FileRequest) (io.ReadSeekCloser, error) {
	content, err := o.openFile(ctx, r)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound("%.500s has been removed or moved, or is on another node's disk", r.Location)
	}
	return content, err
}

func (o Ops) openFile(ctx context.Context, r api.FileRequest) (io.ReadSeekCloser, error) {
	all, err := read(ctx, o, func(v store.View) ([]files.File, error) {
		id, err := lookUp(v, r.Source, r.Key)
		if err != nil {
			return nil, err
		}
		return files.Of(v, id)
	})
	i := slices.IndexFunc(all, func(f files.File) bool { return f.Location == r.Location && f.State == files.Saved })
	if err != nil || i < 0 {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	f, storage, err := o.files.Reach(ctx, all[i].ID)
	if errors.Is(err, saved.ErrRemoved) {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	return storage.Open(ctx, f)
}

// countFiles adds the files of some events to a report, and reports whether
// any is pending that nobody has tried to remove yet.
func countFiles(v store.View, events []store.Ref, report *api.EraseReport) (isUntried bool, err error) {
	for _, event := range events {
		all, err := files.OfWithOld(v, event.ID)
		if err != nil {
			return false, err
		}
		for _, f := range all {
			if f.State == files.Removed {
				report.FilesRemoved++
				continue
			}
			report.FilesPending++
			report.Files = append(report.Files, f.Location)
			report.FilesProblem = cmp.Or(report.FilesProblem, f.Problem)
			isUntried = isUntried || f.Problem == ""
		}
	}
	return isUntried, nil
}

// removeFiles sees to it that the removal of erased events' files is tried once, and says how that went.
func (o Ops) removeFiles(ctx context.Context, events []store.Ref, report *api.EraseReport) error {
	count := func() (isUntried bool, err error) {
		report.Files, report.FilesRemoved, report.FilesPending, report.FilesProblem = []string{}, 0, 0, ""
		defer func() { slices.Sort(report.Files) }()
		for page := range slices.Chunk(events, pageSize) {
			more, err := read(ctx, o, func(v store.View) (bool, error) { return countFiles(v, page, report) })
			if err != nil {
				return false, err
			}
			isUntried = isUntried || more
		}
		return isUntried, nil
	}
	published, err := nodes.LoadPublished(ctx, o.store)
	if err != nil {
		return err
	}
	var leaveToNodes time.Duration
	if o.inbox == nil && published.Live > 0 {
		leaveToNodes = nodesRemoveWithin
	}

	for start := time.Now(); ; sleep.For(ctx, 100*time.Millisecond) {
		isUntried, err := count()
		if err != nil || !isUntried || time.Since(start) > removeWithin {
			return err
		}
		if time.Since(start) >= leaveToNodes {
			removing, stop := context.WithDeadline(ctx, start.Add(removeWithin))
			err := o.files.RemoveDue(removing, slog.New(slog.DiscardHandler))
			stop()
			if err != nil && !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
	}
}
