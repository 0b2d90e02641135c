// Package save is the action that stores a job's files in a folder or an
// S3-compatible bucket. The provider of the event's source says where the files are
// (see [hookonce.ArtifactLister]), or else [Config.From] does.
//
// Each file is streamed, and gets its name only once it is whole, checked and
// durable. So an attempt needs no memory of the one before: it passes over the
// files that it finds to be its own.
package save

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/httpclient"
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
	// URL is set if [Config.Link] or [Config.PublicURL] is.
	URL string `json:"url,omitempty"`
}

// A destination is a folder or a bucket. Names are paths below it, with slashes.
//
// Its errors count as an outage, unless it marks them as the fault of one file.
type destination interface {
	location(name string) string
	// find describes the file under t's name. It returns nil if there is none, or if
	// the file's mark shows that it may not be t's.
	find(ctx context.Context, t target) (*content, error)
	// put reads d, and gives it t's name and mark only if it ends with io.EOF. When
	// put returns nil the file is durable.
	put(ctx context.Context, t target, d *download) error
	// tidy removes, as far as it can, what crashed attempts have left behind. It
	// spoils no work in progress, except on a name that is saved already.
	tidy(ctx context.Context, name string, saved bool)
	// link returns a signed URL that opens the file from now on, for so long.
	link(ctx context.Context, name string, lasts time.Duration) (string, error)
	open(ctx context.Context, name string) (io.ReadSeekCloser, error)
}

type action struct {
	finder    finder
	names     namer
	fetcher   fetcher
	to        destination
	linkLasts time.Duration
	publicURL string
}

// New returns an action that saves artifacts. It touches neither the disk nor the
// network. The action has no default timeout: only a transfer that stalls or crawls
// is cut off.
func New(c Config) (hookonce.Action, error) {
	c.MaxSize = cmp.Or(c.MaxSize, defaultMaxSize)
	c.Stall = cmp.Or(c.Stall, defaultStall)

	finder, errFrom := newFinder(c)
	names, errName := newNamer(c.Name)
	fetcher, errHeaders := newFetcher(c, httpclient.PublicOnly)
	to, errTo := newDestination(c)
	if err := errors.Join(c.check(), errFrom, errName, errHeaders, errTo); err != nil {
		return nil, err
	}
	return &action{
		finder:    finder,
		names:     names,
		fetcher:   fetcher,
		to:        to,
		linkLasts: c.Link,
		publicURL: c.PublicURL,
	}, nil
}

func (*action) DefaultTimeout() time.Duration { return -1 }

func (x *action) Do(ctx context.Context, a *hookonce.Attempt) (any, error) {
	artifacts, err := x.finder.find(ctx, a)
	if err != nil {
		return nil, err
	}
	targets, err := x.names.targets(a, artifacts)
	if err != nil {
		return nil, hookonce.Permanent(err)
	}
	// Every file is tried, because the URLs of the others may expire while one keeps failing.
	files := make([]File, len(targets))
	var failures []error
	for i := range targets {
		t := &targets[i]
		saved, err := x.save(ctx, t)
		x.to.tidy(ctx, t.name, err == nil)
		if err != nil {
			failures = append(failures, fmt.Errorf("artifact %q: %w", t.ID, err))
		}
		if ctx.Err() != nil && err != nil {
			break
		}
		files[i] = x.describe(*t, saved)
	}
	if len(failures) > 0 {
		return nil, combineFailures(failures)
	}
	// Links are made last, so that no download uses up their time.
	for i, t := range targets {
		files[i].URL, err = x.url(ctx, t.name)
		if err != nil {
			return nil, storageError(ctx, "making a link to", files[i].Location, err)
		}
	}
	return Output{Files: files}, nil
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

// save makes sure that t's file is in the destination.
func (x *action) save(ctx context.Context, t *target) (content, error) {
	if err := x.fetcher.vet(t.artifact); err != nil {
		return content{}, hookonce.Permanent(err)
	}
	if found, err := x.findSaved(ctx, *t); found != nil || err != nil {
		return *cmp.Or(found, new(content)), err
	}
	saved, err := x.transfer(ctx, t, unpackGzip)
	if errors.Is(err, errChecksumOfPacked) {
		return x.transfer(ctx, t, keepAsSent)
	}
	return saved, err
}

// findSaved returns t's file if an earlier attempt has saved it, or else nil.
func (x *action) findSaved(ctx context.Context, t target) (*content, error) {
	found, err := x.to.find(ctx, t)
	if err != nil {
		return nil, storageError(ctx, "looking for", x.to.location(t.name), err)
	}
	if found == nil || !t.accepts(*found) {
		return nil, nil
	}
	return found, nil
}

// transfer downloads t's file into the destination.
func (x *action) transfer(ctx context.Context, t *target, packed packing) (content, error) {
	d, err := x.fetcher.download(ctx, t.artifact, packed)
	if err != nil {
		return content{}, fmt.Errorf("fetching from %s: %w", t.host(), err)
	}
	defer d.Close()
	if t.ext() == unknownExt {
		if t.name, err = t.nameFor(d.contentType); err != nil {
			return content{}, hookonce.Permanent(err)
		}
	}
	err = x.to.put(ctx, *t, d)
	switch {
	case d.failure() != nil:
		return content{}, fmt.Errorf("fetching from %s: %w", t.host(), d.failure())
	case err != nil:
		return content{}, storageError(ctx, "writing", x.to.location(t.name), err)
	}
	saved := d.meter.content()
	saved.storedType = d.contentType
	return saved, nil
}

func (x *action) describe(t target, saved content) File {
	contentType := cmp.Or(t.ContentType, saved.storedType, t.contentTypeOf(saved.head))
	return File{
		ID:          t.ID,
		Location:    x.to.location(t.name),
		ContentType: contentType,
		SizeBytes:   saved.size,
		SHA256:      saved.sha256,
		Type:        cmp.Or(t.Type, kindOf(contentType)),
		Stage:       t.Stage,
	}
}

// url returns the URL of a saved file, or "" if the step gives none.
func (x *action) url(ctx context.Context, name string) (string, error) {
	switch {
	case x.linkLasts > 0:
		return x.to.link(ctx, name, x.linkLasts)
	case x.publicURL != "":
		return joinURL(x.publicURL, name), nil
	}
	return "", nil
}

// storageError wraps an error of the destination. It is one that any job would
// meet, unless the destination says otherwise or the attempt was cut off.
func storageError(ctx context.Context, doing, location string, err error) error {
	if retry.HintOf(err).Blame == retry.Unknown && ctx.Err() == nil {
		err = retry.Unavailable(err)
	}
	return fmt.Errorf("%s %s: %w", doing, location, err)
}
