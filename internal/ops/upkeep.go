package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/backup"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// CopyTo carries all that the store holds into an empty one, and returns how many
// events that was. See [upkeep.Copy].
func (o Ops) CopyTo(ctx context.Context, to Ops, progress func(done, total int64)) (events int64, err error) {
	return upkeep.Copy(ctx, o.store, to.store, progress)
}

// Backup implements [api.Operations].
func (o Ops) Backup(ctx context.Context, r api.BackupRequest) error {
	if r.File == "" {
		return invalid("name the file to write")
	}
	if upkeep.WriteBackup == nil {
		return invalid("a backup is an SQLite file, so the program must import package store/sqlite")
	}
	err := upkeep.WriteBackup(ctx, o.store, r.File)
	if _, isFlawed := errors.AsType[*backup.FlawError](err); (err == nil || isFlawed) && o.hasAudit(ctx) {
		o.Record(ctx, audit.Backup)
	}
	return err
}

// maxFlaws is how many flaws a verdict lists.
const maxFlaws = 100

// Verify implements [api.Operations].
func (o Ops) Verify(ctx context.Context, r api.VerifyRequest) (api.Verdict, error) {
	verdict := api.Verdict{Flaws: []api.Flaw{}}
	for page, err := range upkeep.Verify(ctx, o.store) {
		verdict.Events += page.Events
		verdict.FlawsFound += len(page.Flaws)
		listed := page.Flaws[:min(len(page.Flaws), maxFlaws-len(verdict.Flaws))]
		verdict.Flaws = append(verdict.Flaws, convertAll(listed, flawOf)...)
		if err != nil {
			return verdict, err
		}
		if r.Progress != nil {
			r.Progress(verdict.Events)
		}
	}
	return verdict, nil
}

// RebuildIndex implements [api.Operations].
func (o Ops) RebuildIndex(ctx context.Context) error { return upkeep.RebuildKeyIndex(ctx, o.store) }

// Import implements [api.Operations].
func (o Ops) Import(ctx context.Context, r api.ImportRequest) (n api.Imported, err error) {
	if err := setting.CheckName(r.Source); err != nil {
		return n, invalid("source: %v", err)
	}
	if len(r.Keys) == 0 || slices.Contains(r.Keys, "") {
		return n, invalid("give one key or more, and none that is empty")
	}
	defer store.Yield(ctx, time.Now())
	imported, err := intake.Import(ctx, o.store, r.Source, convertAll(r.Keys, event.TypedKey))
	if err != nil {
		return n, err
	}
	return api.Imported{New: imported, Known: len(r.Keys) - imported}, nil
}
