package save

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store/files"
)

// A ledger keeps the rows of the files that an attempt saves. It is a [saved.Attempt], or [withoutInbox].
type ledger interface {
	Maker() files.Maker
	At(ctx context.Context, location string) ([]files.File, error)
	Reserve(ctx context.Context, s files.Settings, f files.File, overwrite bool) (files.File, error)
	Publish(ctx context.Context, f files.File, sha256 string) (files.File, error)
	Confirm(ctx context.Context, f files.File, c files.Content) (files.File, error)
	Link(ctx context.Context, rows []files.File) (saved.List, error)
}

// begin reads the rows that the step has from earlier attempts.
func (s *saver) begin(ctx context.Context) (*session, error) {
	attempt := saved.AttemptIn(ctx)
	if attempt == nil {
		if s.config.Link > 0 && s.config.LinkServer != nil || s.config.Keep > 0 || s.config.Overwrite {
			return nil, hookonce.Permanent(errors.New("a LinkServer, Keep and Overwrite need the rows of a store, " +
				"so the action must be called with the context that an inbox gave to its step"))
		}
		return &session{saver: s, rows: withoutInbox{s}, settings: s.Attach(nil), own: map[string]files.File{}}, nil
	}
	session := &session{saver: s, rows: attempt, settings: s.Attach(attempt.Files()), own: map[string]files.File{}}
	own, err := attempt.Own(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading its files from the store: %w", err)
	}
	for _, f := range own {
		_, isBelow := session.settings.NameOf(f.Location)
		if isBelow && cmp.Or(f.Destination, session.settings.ID()) == session.settings.ID() {
			session.own[f.Artifact] = f
		}
	}
	return session, nil
}

// withoutInbox is the ledger of an action that a program calls by itself. It keeps nothing,
// so files are known by their marks alone.
type withoutInbox struct{ *saver }

func (withoutInbox) Maker() files.Maker                               { return files.Maker{} }
func (withoutInbox) At(context.Context, string) ([]files.File, error) { return nil, nil }

func (withoutInbox) Publish(_ context.Context, f files.File, _ string) (files.File, error) {
	return f, nil
}

func (withoutInbox) Reserve(_ context.Context, _ files.Settings, f files.File, _ bool) (files.File, error) {
	return f, nil
}

func (withoutInbox) Confirm(_ context.Context, f files.File, c files.Content) (files.File, error) {
	f.Content = c
	return f, nil
}

func (w withoutInbox) Link(ctx context.Context, rows []files.File) (list saved.List, err error) {
	for _, f := range rows {
		link := f.PublicURL
		if f.Link > 0 {
			if link, err = (storage{to: w.to}).Presign(ctx, f, time.Now(), f.Link); err != nil {
				return nil, storageError(ctx, "making a link to", f.Location, err)
			}
		}
		list = append(list, saved.File{File: f, URL: link})
	}
	return list, nil
}
