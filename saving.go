package hookonce

import (
	"context"
	"fmt"
	"time"

	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker/plan"
)

// addSaver notes how the action of step q saves files, in a snapshot that is being made.
func (snap *snapshot) addSaver(q store.Queue, action Action) {
	var saver any = action
	if maker, ok := action.(FileMaker); ok && maker.FileSaver() != nil {
		snap.fileSavers[q] = maker.FileSaver()
		saver = maker.FileSaver()
	}
	if s, ok := saver.(saved.Saver); ok {
		snap.savers = append(snap.savers, s)
	}
}

// announceSavers tells the store where the steps of snap save, and how they link to their files.
func (in *Inbox) announceSavers(snap *snapshot) error {
	if len(snap.savers) == 0 {
		return nil
	}
	var settings []files.Settings
	for _, s := range snap.savers {
		settings = append(settings, s.Attach(in.files))
	}
	ctx, cancel := context.WithTimeout(context.Background(), configureWithin)
	defer cancel()
	if err := in.files.Announce(ctx, settings...); err != nil {
		return fmt.Errorf("recording where steps save their files: %w", err)
	}
	return nil
}

// attemptWithFiles is [Inbox.attemptOf] with the event's files, and fresh links in the outputs.
func (in *Inbox) attemptWithFiles(ctx context.Context, t runs.Task) (*Attempt, error) {
	list, err := in.files.For(t).List(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", plan.ErrFilesUnread, err)
	}
	a := in.attemptOf(t)
	a.Files = list.Public()
	a.Outputs = list.Refresh(a.Outputs)
	return a, nil
}

// attemptForCondition is [Inbox.attemptWithFiles] for a step's If, which has no context.
func (in *Inbox) attemptForCondition(t runs.Task) (*Attempt, error) {
	// It may be asked as soon as the step before has ended, and that may have saved the event's first file.
	t.HasFiles = t.HasFiles || len(in.current.Load().fileSavers) > 0
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return in.attemptWithFiles(ctx, t)
}
