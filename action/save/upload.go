package save

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// partSize is all of a file that is ever in memory. R2 wants parts of one size.
	partSize = 8 << 20
	// maxObject stays within the 10,000 parts that S3 allows.
	maxObject = 75 << 30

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

func (b *bucket) stage(ctx context.Context, name, mark string, d *download) (staged, error) {
	size := int64(partSize)
	if d.length >= 0 {
		size = min(size, d.length+1) // With room for one more byte, the first read meets the end.
	}
	buffer := make([]byte, size)
	part, last, err := nextPart(d, buffer)
	if err != nil {
		return nil, err
	}

	// Content-MD5 guards each request, and is the one checksum that all services know.
	u := &upload{bucket: b, key: b.key(name), options: minio.PutObjectOptions{DisableContentSha256: true}}
	u.options.ContentType = headerValue(d.contentType)
	u.options.UserMetadata = map[string]string{markKey: mark}
	if sum := d.checksum(); sum != "" {
		u.options.UserMetadata[checksumKey] = sum
	}
	if last {
		u.whole = part
		return u, nil
	}
	if u.id, err = b.s3.NewMultipartUpload(ctx, b.name, u.key, u.options); err == nil {
		u.parts, err = b.sendParts(ctx, u.key, u.id, d, buffer)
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

// sendParts sends buffer, which is full, and then the rest of d.
func (b *bucket) sendParts(
	ctx context.Context, key, id string, d *download, buffer []byte,
) ([]minio.CompletePart, error) {
	var parts []minio.CompletePart
	for part := buffer; len(part) > 0; {
		body := bytes.NewReader(part)
		options := minio.PutObjectPartOptions{Md5Base64: contentMD5(part), DisableContentSha256: true}
		sent, err := b.s3.PutObjectPart(ctx, b.name, key, id, len(parts)+1, body, body.Size(), options)
		if err != nil {
			return nil, err
		}
		parts = append(parts, minio.CompletePart{PartNumber: sent.PartNumber, ETag: sent.ETag})
		part, _, err = nextPart(d, buffer)
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// nextPart fills buffer from d, and reports whether d ended before it was full.
func nextPart(d *download, buffer []byte) (part []byte, last bool, err error) {
	n, err := io.ReadFull(d, buffer)
	if d.failure() != nil {
		return nil, false, d.failure() // ReadFull drops an error that comes with the last byte that fits.
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return buffer[:n], true, nil
	}
	return buffer[:n], false, err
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

func contentMD5(p []byte) string {
	sum := md5.Sum(p)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// headerValue returns a content type from outside in a form that is fit for a
// header, or "" if it is not one.
func headerValue(contentType string) string {
	name, parameters, _ := mime.ParseMediaType(contentType)
	return mime.FormatMediaType(name, parameters)
}
