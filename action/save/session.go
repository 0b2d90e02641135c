package save

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/store/files"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

// maxSuffixes is how many other names are tried for a file whose own is taken.
const maxSuffixes = 16

// A session saves the files of one attempt. Each file goes this way:
//
//  1. It gets a name that no other file has or has had, and a row.
//  2. It is written, where no reader sees it.
//  3. If the attempt still has its lease, it appears under its name.
//  4. Its row is confirmed, and links open it. Only now does a file that it overwrites count as gone.
//
// After a crash at any point, the row tells the next attempt, and erasing, where the file is.
type session struct {
	*saver
	rows     ledger
	settings files.Settings
	own      map[string]files.File // The step's rows in this destination, by artifact.
}

// A place is a name that is reserved for a file.
type place struct {
	name  string
	row   files.File
	found *stored // What was under the name, or nil.
	// isOwn is set if that is this file, and not one that it may overwrite.
	isOwn bool
}

// save makes sure that t's file is in the destination. It calls open only if it needs the content.
func (s *session) save(ctx context.Context, t target, open func() (*download, error)) (row files.File, err error) {
	// It waits for memory before its download begins, as a server gives up on a client that does not read.
	memory := reservation{from: s.memory}
	defer memory.release()
	if err := memory.grow(ctx, s.to.memoryFor(t.SizeBytes)); err != nil {
		return row, err
	}

	var d *download
	openOnce := func() (err error) {
		if d == nil {
			d, err = open()
		}
		return t.sourceError(err)
	}
	defer func() {
		if d != nil {
			_ = d.Close()
		}
	}()

	if _, hasName := s.own[t.ID]; !hasName && t.ext() == unknownExt {
		if err := openOnce(); err != nil {
			return row, err
		}
		if t.name, err = t.nameFor(d.contentType); err != nil {
			return row, err
		}
	}
	p, err := s.reserve(ctx, t)
	if err != nil {
		return row, err
	}
	defer func() { s.to.tidy(ctx, p.name, err == nil) }()

	if p.isOwn && !t.isMade {
		c, err := p.found.content(ctx)
		if err != nil {
			return row, storageError(ctx, "reading", p.row.Location, err)
		}
		if t.accepts(c) {
			return s.publish(ctx, t, p, c, nil)
		}
	}
	if err := openOnce(); err != nil {
		return row, err
	}
	// It needs more, and may have to wait again, if the job has given the size of a file that is being unpacked.
	if err := memory.grow(ctx, s.to.memoryFor(d.art.SizeBytes)); err != nil {
		return row, err
	}
	written, err := s.to.stage(ctx, p.name, p.row.Mark, d, s.memory)
	if d.failure() != nil {
		return row, t.sourceError(d.failure())
	}
	if err != nil {
		return row, storageError(ctx, "writing", p.row.Location, err)
	}
	defer written.discard()
	c := d.meter.content()
	c.storedType = d.contentType
	return s.publish(ctx, t, p, c, written)
}

// reserve finds t a name: the one that it has had, the one that it asks for, or that with a suffix.
func (s *session) reserve(ctx context.Context, t target) (place, error) {
	var names []string
	own, hasRow := s.own[t.ID]
	if hasRow {
		name, _ := s.settings.NameOf(own.Location)
		names = append(names, name)
	}
	for n := range 1 + maxSuffixes {
		names = append(names, withSuffix(t.name, t.mark, n))
	}

	for _, name := range names {
		p, isFree, err := s.inspect(ctx, t, name)
		if err != nil {
			return p, storageError(ctx, "looking for", s.to.location(name), err)
		}
		if !isFree {
			continue
		}
		volume, err := s.to.prepare()
		if err != nil {
			return p, storageError(ctx, "writing", s.to.location(name), err)
		}
		p.row, err = s.rows.Reserve(ctx, s.settings, s.rowFor(t, name, volume), s.config.Overwrite)
		if errors.Is(err, files.ErrNameTaken) {
			continue
		}
		if err != nil {
			return p, rowError(err)
		}
		s.own[t.ID] = p.row
		return p, nil
	}
	return place{}, retry.Refused(fmt.Errorf("%s is taken, as are %d names like it", s.to.location(t.name), maxSuffixes))
}

func (s *session) rowFor(t target, name, volume string) files.File {
	own := s.own[t.ID]
	f := files.File{ID: own.ID, Destination: s.settings.ID(), Details: files.Details{
		Artifact: t.ID,
		Position: t.index,
		Stage:    t.Stage,
		Location: s.to.location(name),
		Endpoint: s.settings.Endpoint,
		Volume:   volume,
		Mark:     cmp.Or(own.Mark, t.mark),
		Link:     s.config.Link,
		Keep:     s.config.Keep,
	}}
	if t.isMade {
		f.MadeBy = s.rows.Maker()
	}
	if s.config.PublicURL != "" {
		f.PublicURL = joinURL(s.config.PublicURL, name)
	}
	return f
}

// inspect reports whether the destination lets t have a name. A file that no row accounts
// for is never replaced, as a restore loses rows, and deployments share buckets.
func (s *session) inspect(ctx context.Context, t target, name string) (p place, isFree bool, err error) {
	p.name = name
	p.found, err = s.to.stat(ctx, name)
	if errors.Is(err, errMayBeMissing) {
		return p, true, nil // If it is there after all, the upload is refused.
	}
	if p.found == nil {
		return p, err == nil, err
	}
	location := s.to.location(name)
	if own := s.own[t.ID]; own.Location == location {
		p.isOwn, err = p.found.isOf(ctx, own)
	}
	if !p.isOwn && err == nil {
		p.isOwn, err = p.found.showsItIs(ctx, t)
	}
	if p.isOwn || err != nil || !s.config.Overwrite {
		return p, p.isOwn, err
	}
	holders, err := s.rows.At(ctx, location)
	for _, holder := range holders {
		if holder.Location == location && !isFree && err == nil {
			isFree, err = p.found.isOf(ctx, holder)
		}
	}
	return p, isFree, err
}

// publish makes a written file appear under its name, and confirms its row.
// Written is nil if the file is there already.
func (s *session) publish(ctx context.Context, t target, p place, c content, written staged) (files.File, error) {
	if written == nil && p.row.State == files.Saved && p.row.SHA256 == c.sha256 && p.row.NextSHA256 == "" {
		return p.row, nil
	}
	if s.config.Overwrite {
		s.overwriting.Lock()
		defer s.overwriting.Unlock()
	}
	var err error
	if p.row, err = s.rows.Publish(ctx, p.row, c.sha256); err != nil {
		return p.row, rowError(err)
	}
	if written != nil {
		if err := s.reveal(ctx, t, p, written); err != nil {
			return p.row, storageError(ctx, "writing", p.row.Location, err)
		}
	}
	row, err := s.rows.Confirm(ctx, p.row, t.describe(c))
	if errors.Is(err, files.ErrWithdrawn) {
		// The removal may have come before the file did.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortWithin)
		defer cancel()
		err = errors.Join(err, storage{to: s.to}.Remove(ctx, p.row))
	}
	return row, rowError(err)
}

// reveal replaces only what has been inspected. If another file has come meanwhile, it looks again.
func (s *session) reveal(ctx context.Context, t target, p place, written staged) error {
	err := written.publish(ctx, p.found != nil)
	if !errors.Is(err, errNameTaken) {
		return err
	}
	again, isFree, err := s.inspect(ctx, t, p.name)
	switch {
	case err != nil:
		return err
	case again.found == nil:
		return errors.New("a file is there that cannot be read; a bucket's keys need s3:GetObject")
	case !isFree:
		return retry.Refused(errors.New("another file has taken the name meanwhile; the next attempt will choose another"))
	}
	return written.publish(ctx, true)
}

// describe returns what a row says of t's content.
func (t target) describe(c content) files.Content {
	contentType := cmp.Or(t.ContentType, c.storedType, t.contentTypeOf(c.head))
	kind := cmp.Or(t.Type, kindOf(contentType))
	return files.Content{Type: kind, ContentType: contentType, Size: c.size, SHA256: c.sha256}
}

// sourceError wraps an error in reading t's content. It returns nil for nil.
func (t target) sourceError(err error) error {
	if err == nil || t.isMade {
		return err
	}
	return fmt.Errorf("fetching from %s: %w", t.host(), err)
}

// rowError says whose fault an error of the ledger is. It returns nil for nil.
func rowError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, files.ErrTooMany):
		return hookonce.Permanent(err)
	case errors.Is(err, files.ErrBeingRemoved), errors.Is(err, files.ErrPathChanged),
		errors.Is(err, files.ErrWithdrawn), errors.Is(err, files.ErrLeaseLost):
		return retry.Refused(err)
	}
	return fmt.Errorf("recording it in the store: %w", err)
}

// storageError wraps an error of the destination. It is one that any job would
// meet, unless the destination says otherwise or the attempt was cut off.
func storageError(ctx context.Context, doing, location string, err error) error {
	if retry.HintOf(err).Blame == retry.Unknown && ctx.Err() == nil {
		err = retry.Unavailable(err)
	}
	return fmt.Errorf("%s %s: %w", doing, location, err)
}
