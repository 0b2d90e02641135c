package save

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/files"
)

// A saver is the part of a [Config] that concerns the destination.
type saver struct {
	config Config
	names  namer
	to     destination
	memory *semaphore.Weighted // Of maxMemory.
	// overwriting makes the files that replace one another take turns.
	overwriting sync.Mutex
}

func newSaver(c Config) (*saver, error) {
	names, errName := newNamer(c.Name)
	to, errTo := newDestination(c)
	if err := errors.Join(c.check(), errName, errTo); err != nil {
		return nil, err
	}
	return &saver{config: c, names: names, to: to, memory: semaphore.NewWeighted(maxMemory)}, nil
}

// NewSaver returns what saves the files that a step makes itself, for the actions of
// packages exec and pull, or for one of your own. It takes the settings of c that concern
// the destination, and refuses those that concern downloads.
func NewSaver(c Config) (hookonce.FileSaver, error) {
	s, err := newSaver(c.withDefaults())
	errs := []error{err}
	for _, unused := range []struct {
		name  string
		isSet bool
	}{
		{"from", len(c.From) > 0},
		{"headers", len(c.Headers) > 0},
		{"allow_private", c.AllowPrivate},
		{"allow_empty", c.AllowEmpty},
	} {
		if unused.isSet {
			errs = append(errs, setting.Errorf(unused.name, "is for downloads, and this step makes its own files"))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return s, nil
}

// Attach implements [saved.Saver].
func (s *saver) Attach(all *saved.Files) files.Settings {
	settings := files.Settings{Destination: s.to.describe()}
	settings.Link = s.config.Link
	if links := s.config.LinkServer; links != nil && s.config.Link > 0 {
		settings.LinkBase = links.baseURL
		settings.LinkKey = links.attach(all)
	}
	return settings
}

// SaveFile implements [hookonce.FileSaver].
func (s *saver) SaveFile(ctx context.Context, a *hookonce.Attempt, name string, content io.Reader, size int64) error {
	if !validName(name) || len(name) > maxKey {
		return hookonce.Permanent(fmt.Errorf("%.300q cannot be saved: a file's name %s", name, nameRule))
	}
	if size > s.config.MaxSize {
		return hookonce.Permanent(fmt.Errorf("file %q: %w", name, tooLarge(s.config.MaxSize)))
	}
	if connection, ok := content.(deadlineReader); ok {
		content = stallReader{deadlineReader: connection, limit: s.config.Stall}
	}
	art := artifact{Artifact: hookonce.Artifact{ID: name, SizeBytes: max(size, 0)}, isMade: true}
	t, err := s.names.target(ctx, escapedData(a), art, 0)
	if err != nil {
		return err
	}
	// Two steps may both make a file of this name, and they are different files.
	t.mark = files.MarkOf(a.Event.Source, a.Event.Key, a.Flow+"/"+a.Step+"/"+name)

	session, err := s.begin(ctx)
	if err == nil {
		_, err = session.save(ctx, t, func() (*download, error) {
			return newDownload(reply{body: io.NopCloser(content), length: size}, t.artifact, s.config.MaxSize, keepAsSent)
		})
	}
	if err != nil {
		return fmt.Errorf("file %q: %w", name, err)
	}
	return nil
}

// A deadlineReader is a connection, or the body of a request.
type deadlineReader interface {
	io.Reader
	SetReadDeadline(time.Time) error
}

// A stallReader fails a read that brings nothing for so long.
type stallReader struct {
	deadlineReader
	limit time.Duration
}

func (r stallReader) Read(p []byte) (int, error) {
	_ = r.SetReadDeadline(time.Now().Add(r.limit)) // A regular file takes none, and needs none.
	// A deadline that passed after the end of a request's body would cancel the request.
	defer func() { _ = r.SetReadDeadline(time.Time{}) }()
	return r.deadlineReader.Read(p)
}
