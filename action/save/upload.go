package save

import (
	"bytes"
	"context"
	"errors"
	"mime"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/semaphore"
)

const (
	// abandonedAfter is the age at which an unfinished upload is taken for a
	// crash's. Until then it may be another node's.
	abandonedAfter = 24 * time.Hour
	// abortWithin is less than the worker gives a cancelled action to return.
	abortWithin = 3 * time.Second
)

// An upload is an object that appears with one more request: its only one if it is
// small, and otherwise the one that joins its parts.
type upload struct {
	*bucket
	key     string
	options minio.PutObjectOptions
	whole   []byte // The content of a small object.

	id    string // Of an upload in parts that is still open.
	parts []minio.CompletePart
}

func (b *bucket) stage(ctx context.Context, name, mark string, d *download, spare *semaphore.Weighted) (staged, error) {
	part, err := b.readPart(d)
	if err != nil {
		return nil, err
	}

	u := &upload{bucket: b, key: b.key(name), options: minio.PutObjectOptions{DisableContentSha256: true}}
	u.options.ContentType = headerValue(d.contentType)
	u.options.UserMetadata = map[string]string{markKey: mark}
	if sum := d.checksum(); sum != "" {
		u.options.UserMetadata[checksumKey] = sum
	}
	if len(part) < partSize {
		u.whole = part
		return u, nil
	}
	if u.id, err = b.s3.NewMultipartUpload(ctx, b.name, u.key, u.options); err == nil {
		err = u.sendParts(ctx, part, d, spare)
	}
	if err != nil {
		u.discard()
		return nil, b.explain(err)
	}
	return u, nil
}

func (u *upload) publish(ctx context.Context, replace bool) error {
	isConditional := !replace && !u.refusesConditions.Load()
	err := u.finish(ctx, isConditional)
	switch refusal := minio.ToErrorResponse(err); {
	case isConditional && (refusal.StatusCode == http.StatusPreconditionFailed || refusal.Code == "PreconditionFailed"):
		return errNameTaken
	case isConditional && refusal.StatusCode == http.StatusNotImplemented:
		u.refusesConditions.Store(true) // The look before the download has to do, then.
		err = u.finish(ctx, false)
	}
	return u.explain(err)
}

func (u *upload) finish(ctx context.Context, onlyIfNew bool) error {
	var options minio.PutObjectOptions
	if u.id == "" {
		options = u.options
	}
	if onlyIfNew {
		options.SetMatchETagExcept("*")
	}
	if u.id == "" {
		body := bytes.NewReader(u.whole)
		_, err := u.s3.PutObject(ctx, u.name, u.key, body, body.Size(), contentMD5(u.whole), "", options)
		return err
	}
	_, err := u.s3.CompleteMultipartUpload(ctx, u.name, u.key, u.id, u.parts, options)
	if err == nil {
		u.id = ""
	}
	return err
}

func (u *upload) discard() {
	if u.id != "" {
		ctx, cancel := context.WithTimeout(context.Background(), abortWithin)
		defer cancel()
		_ = u.s3.AbortMultipartUpload(ctx, u.name, u.key, u.id) // If this fails, a later tidy does it.
	}
}

// tidy aborts the unfinished uploads of a name. Two attempts that aborted each
// other's might never finish, so the young ones are spared until the file is saved.
func (b *bucket) tidy(ctx context.Context, name string, saved bool) {
	_ = b.abortUploads(ctx, name, func(upload minio.ObjectMultipartInfo) bool {
		return saved || !upload.Initiated.IsZero() && time.Since(upload.Initiated) > abandonedAfter
	})
}

func (b *bucket) abort(ctx context.Context, name, _ string) error {
	return b.explain(b.abortUploads(ctx, name, func(minio.ObjectMultipartInfo) bool { return true }))
}

func (b *bucket) abortUploads(ctx context.Context, name string, isDoomed func(minio.ObjectMultipartInfo) bool) error {
	key := b.key(name)
	listed, err := b.s3.ListMultipartUploads(ctx, b.name, key, "", "", "", 1000)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusForbidden, http.StatusNotFound, http.StatusNotImplemented:
		return nil // The keys need not be allowed to list uploads.
	}
	for _, upload := range listed.Uploads {
		if upload.Key == key && isDoomed(upload) {
			err = errors.Join(err, b.s3.AbortMultipartUpload(ctx, b.name, key, upload.UploadID))
		}
	}
	return err
}

// headerValue returns a content type from outside in a form that is fit for a
// header, or "" if it is not one.
func headerValue(contentType string) string {
	name, parameters, _ := mime.ParseMediaType(contentType)
	return mime.FormatMediaType(name, parameters)
}
