// Package save is the action that stores a job's files in a folder or an
// S3-compatible bucket. The provider of the event's source says where the files are
// (see [hookonce.ArtifactLister]), or else [Config.From] does. [NewSaver] stores the
// files that a step makes itself, in the same way.
//
// Each file is streamed, and appears under its name only once it is whole, checked and
// durable. The inbox's store has a row for it, by which it is linked to and removed.
package save

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/httpclient"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// Output is the step's output.
type Output struct {
	// Files has an entry for each artifact, whichever attempt saved it.
	Files []File `json:"files"`
}

// A File is an artifact that has been saved.
type File struct {
	// ID is the artifact's.
	ID string `json:"id"`
	// Location is an absolute path, or s3://bucket/key.
	Location    string `json:"location"`
	ContentType string `json:"content_type"`
	SizeBytes   int64  `json:"size_bytes"`
	// SHA256 is the file's checksum, in lower-case hex.
	SHA256 string `json:"sha256"`
	// Type is what the provider says, or else follows from the content: "image",
	// "video", "audio", "model" or "file".
	Type string `json:"type"`
	// Stage is set if the provider marks the file as a by-product, such as a "poster".
	Stage string `json:"stage"`
	// URL is set if [Config.Link] or [Config.PublicURL] is. A link is signed anew when the output is read.
	URL string `json:"url,omitempty"`
}

func outputOf(list saved.List) Output {
	output := Output{Files: make([]File, len(list))}
	for i, f := range list {
		output.Files[i] = File{
			ID:          f.Artifact,
			Location:    f.Location,
			ContentType: f.ContentType,
			SizeBytes:   f.Size,
			SHA256:      f.SHA256,
			Type:        f.Type,
			Stage:       f.Stage,
			URL:         f.URL,
		}
	}
	return output
}

type action struct {
	*saver
	finder  finder
	fetcher fetcher
}

// New returns an action that saves artifacts. It touches neither the disk nor the
// network. The action has no default timeout: only a transfer that stalls or crawls
// is cut off.
func New(c Config) (hookonce.Action, error) {
	c = c.withDefaults()
	s, errSaver := newSaver(c)
	finder, errFrom := newFinder(c)
	fetcher, errHeaders := newFetcher(c, httpclient.PublicOnly)
	if err := errors.Join(errSaver, errFrom, errHeaders); err != nil {
		return nil, err
	}
	return &action{saver: s, finder: finder, fetcher: fetcher}, nil
}

func (*action) DefaultTimeout() time.Duration { return -1 }

func (x *action) Do(ctx context.Context, a *hookonce.Attempt) (any, error) {
	artifacts, err := x.finder.find(ctx, a)
	if err != nil {
		return nil, err
	}
	targets, err := x.names.targets(ctx, a, artifacts)
	if err != nil {
		return nil, err
	}
	session, err := x.begin(ctx)
	if err != nil {
		return nil, err
	}

	// Every file is tried, because the URLs of the others may expire while one keeps failing.
	var rows []files.File
	var failures []error
	for _, t := range targets {
		row, err := x.download(ctx, session, t)
		if err == nil {
			rows = append(rows, row)
			continue
		}
		failures = append(failures, fmt.Errorf("artifact %q: %w", t.ID, err))
		if ctx.Err() != nil {
			break
		}
	}
	if len(failures) > 0 {
		return nil, combineFailures(failures)
	}
	// Links are made last, so that no download uses up their time.
	list, err := session.rows.Link(ctx, rows)
	if err != nil {
		return nil, err
	}
	return outputOf(list), nil
}

// combineFailures returns one error for all the files that failed. It is permanent only if
// all of them are, so that the run does not die while some file can still be saved.
func combineFailures(failures []error) error {
	first := slices.IndexFunc(failures, func(err error) bool { return !hookonce.IsPermanent(err) })
	err := failures[max(first, 0)]
	if len(failures) == 1 {
		return err
	}
	var wait time.Duration
	for _, failure := range failures {
		wait = max(wait, retry.HintOf(failure).After)
	}
	return hookonce.RetryAfter(fmt.Errorf("%w (and %d more failed)", err, len(failures)-1), wait)
}

// download makes sure that t's file is in the destination.
func (x *action) download(ctx context.Context, s *session, t target) (files.File, error) {
	if err := x.fetcher.vet(t.artifact); err != nil {
		return files.File{}, hookonce.Permanent(err)
	}
	opener := func(packed packing) func() (*download, error) {
		return func() (*download, error) { return x.fetcher.download(ctx, t.artifact, packed) }
	}
	row, err := s.save(ctx, t, opener(unpackGzip))
	if errors.Is(err, errChecksumOfPacked) {
		return s.save(ctx, t, opener(keepAsSent))
	}
	return row, err
}
