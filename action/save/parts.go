package save

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

const (
	// partSize is how much of a file goes in one request. R2 wants parts of one size.
	partSize = 8 << 20
	// maxObject stays within the 10,000 parts that S3 allows.
	maxObject = 75 << 30
	// partsAtOnce is how many parts of one file are sent at a time.
	partsAtOnce = 4
)

// memoryFor returns the size of a buffer for one part. That of a small file has room for
// one more byte, so that the first read meets the end.
func (*bucket) memoryFor(size int64) int64 {
	if size <= 0 {
		return partSize
	}
	return min(size+1, partSize)
}

// readPart returns the next part of d. Only the last is shorter than [partSize], and it may be empty.
func (b *bucket) readPart(d *download) ([]byte, error) {
	size := cmp.Or(d.art.SizeBytes, d.length)
	buffer := make([]byte, b.memoryFor(size-d.meter.size))
	n, _ := io.ReadFull(d, buffer) // It drops an error that comes with the last byte that fits, so d is asked.
	if err := d.failure(); err != nil {
		return nil, err
	}
	if n < partSize && !errors.Is(d.err, io.EOF) {
		return nil, fmt.Errorf("the server has sent more than the %d bytes that it announced", size)
	}
	return buffer[:n], nil
}

// sendParts sends part, and then the rest of d. The file has memory of its own for one part.
// While the step has more to spare, the next parts are downloaded as the earlier ones are sent.
func (u *upload) sendParts(ctx context.Context, part []byte, d *download, spare *semaphore.Weighted) (err error) {
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(partsAtOnce)
	var sent []*minio.CompletePart
	send := func(part []byte, release func()) {
		receipt := &minio.CompletePart{PartNumber: len(sent) + 1}
		sent = append(sent, receipt)
		sending.Go(func() (err error) {
			defer release()
			receipt.ETag, err = u.sendPart(ctx, receipt.PartNumber, part)
			return err
		})
	}

	own := make(chan struct{}, 1)
	send(part, reservePart(own, spare))
	for len(part) == partSize && ctx.Err() == nil {
		release := reservePart(own, spare)
		if part, err = u.readPart(d); len(part) == 0 {
			release()
		} else {
			send(part, release)
		}
	}
	err = cmp.Or(err, context.Cause(ctx))
	if err := cmp.Or(sending.Wait(), err); err != nil {
		return err
	}
	for _, receipt := range sent {
		u.parts = append(u.parts, *receipt)
	}
	return nil
}

// reservePart takes the memory for one part: the file's own if that is free, or else spare memory.
// It never waits for spare memory, so a file that has begun does not depend on any other.
func reservePart(own chan struct{}, spare *semaphore.Weighted) (release func()) {
	if len(own) > 0 && spare.TryAcquire(partSize) {
		return func() { spare.Release(partSize) }
	}
	own <- struct{}{}
	return func() { <-own }
}

func (u *upload) sendPart(ctx context.Context, number int, part []byte) (etag string, err error) {
	body := bytes.NewReader(part)
	options := minio.PutObjectPartOptions{Md5Base64: contentMD5(part), DisableContentSha256: true}
	sent, err := u.s3.PutObjectPart(ctx, u.name, u.key, u.id, number, body, body.Size(), options)
	return sent.ETag, err
}

// contentMD5 returns the checksum that guards a request. It is a second pass over bytes whose
// SHA-256 is known, but it is the only checksum that all services check: SeaweedFS ignores the others.
func contentMD5(p []byte) string {
	sum := md5.Sum(p)
	return base64.StdEncoding.EncodeToString(sum[:])
}
