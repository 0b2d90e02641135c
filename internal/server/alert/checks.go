package alert

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

// Each check returns a body whose count is 0 if all is well. None looks at the
// runs of alerts: an alert that fails must not raise another.

const (
	maxKeys          = 10
	rejectionsWithin = 10 * time.Minute
	failingPasses    = 3
)

func (w *Watcher) deadRuns(ctx context.Context, in checkInput) (body, error) {
	died, err := w.ops.Incidents(ctx, api.IncidentsRequest{Kind: api.DeadRuns, Since: in.since})
	message := plural(died.Count, "run has", "runs have") +
		" died. See hookonce events list --state dead; hookonce retry sends a run on."
	return body{Count: died.Count, Keys: died.Keys, Message: message}, err
}

// heldGroups comes again each hour, as the work behind a dead run grows until somebody acts.
func (w *Watcher) heldGroups(_ context.Context, in checkInput) (b body, _ error) {
	var held int64
	for _, group := range in.backlog.StuckGroups {
		if slices.Contains(w.alertFlows, group.Flow) {
			continue
		}
		b.Count++
		held += group.Held
		if len(b.Keys) < maxKeys {
			b.Keys = append(b.Keys, group.Key)
		}
	}
	b.Message = fmt.Sprintf("%s held by a dead run, with %s behind. See hookonce status; retry or skip each dead run.",
		plural(b.Count, "group is", "groups are"), plural(held, "run", "runs"))
	if len(in.backlog.StuckGroups) == api.MaxStuckGroups {
		b.Message = "At least " + b.Message
	}
	return b, nil
}

func (w *Watcher) conflicts(ctx context.Context, in checkInput) (body, error) {
	conflicted, err := w.ops.Incidents(ctx, api.IncidentsRequest{Kind: api.Conflicts, Since: in.since})
	message := plural(conflicted.Count, "key", "keys") +
		" came again with another event type, which started nothing. See hookonce events show KEY."
	return body{Count: conflicted.Count, Keys: conflicted.Keys, Message: message}, err
}

func (w *Watcher) oldBacklog(_ context.Context, in checkInput) (b body, _ error) {
	var steps []string
	for _, s := range in.backlog.Steps {
		if !slices.Contains(w.alertFlows, s.Flow) && s.OldestWait() > w.Backlog {
			b.Count += s.Backlog()
			steps = append(steps, fmt.Sprintf("%s has %s, the oldest for %s",
				s.Scope, plural(s.Backlog(), "run", "runs"), units.Brief(s.OldestWait())))
		}
	}
	b.Message = "Work is held up: " + strings.Join(steps, "; ") + ". See hookonce status."
	return b, nil
}

func (w *Watcher) badSignatures(ctx context.Context, in checkInput) (body, error) {
	from := in.now.Add(-rejectionsWithin)
	if in.since.After(from) {
		from = in.since
	}
	rejected, err := w.ops.Incidents(ctx, api.IncidentsRequest{Kind: api.BadSignatures, Since: from})
	if rejected.Count < int64(w.Rejections) {
		return body{}, err
	}
	message := plural(rejected.Count, "delivery was", "deliveries were") + " rejected for a wrong signature or time. " +
		"If the secret was rotated, add the new one. The log gives each cause."
	return body{Count: rejected.Count, Message: message}, err
}

func (w *Watcher) missedWebhooks(context.Context, checkInput) (body, error) {
	count := w.missed.Load()
	message := "The reconciler found " + plural(count, "job", "jobs") + " whose webhook never came. " +
		"The work is under way; check that the provider can reach this server."
	return body{Count: count, Message: message}, nil
}

func (*Watcher) pollFailing(_ context.Context, in checkInput) (b body, _ error) {
	for _, r := range in.backlog.Reconcile {
		if r.Failures >= failingPasses && r.At.After(in.since) {
			b.Count = int64(r.Failures)
			b.Message = fmt.Sprintf("The reconciler of %s has failed %d times in a row: %s", r.Source, r.Failures, r.Error)
		}
	}
	return b, nil
}

func (w *Watcher) lowDisk(context.Context, checkInput) (b body, _ error) {
	for _, folder := range w.Folders {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(folder, &disk); err != nil {
			continue // A save step makes its folder with its first file.
		}
		if free := disk.Bavail * uint64(disk.Bsize); free < uint64(w.DiskFree) {
			b.Count++
			b.Message = fmt.Sprintf("Only %s are free on the disk of %s.", humanize.IBytes(free), folder)
		}
	}
	return b, nil
}

func plural(n int64, one, many string) string { return english.Plural(int(n), one, many) }
