package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/hookonce/hookonce/internal/testbed"
)

// A destination is an empty folder, or an empty bucket and the URL that reaches it.
type destination struct{ folder, bucket, endpoint string }

// withDestination measures, checks that every file has arrived with the right checksum, and removes them.
func (b *bench) withDestination(job saving, measure func(video, destination) (sample, error)) (sample, error) {
	v, err := b.video(job.size)
	if err != nil {
		return sample{}, err
	}
	to := destination{folder: filepath.Join(b.dir, "saved")}
	if job.toBucket {
		to = b.bucket(job.roundTrip)
	}
	result, err := measure(v, to)
	if err != nil {
		return result, err
	}

	right := 0
	count := func(file io.ReadCloser) error {
		defer file.Close()
		sum := sha256.New()
		_, err := io.Copy(sum, file)
		if hex.EncodeToString(sum.Sum(nil)) == v.sha256 {
			right++
		}
		return err
	}
	if job.toBucket {
		err = emptyBucket(b.s3, count)
	} else {
		err = emptyFolder(to.folder, count)
	}
	if err == nil && right != job.files {
		err = fmt.Errorf("%d of %d files have the right checksum", right, job.files)
	}
	return result, err
}

// bucket returns the bucket, a round trip away. The first call starts its server.
func (b *bench) bucket(roundTrip time.Duration) destination {
	owner := serverOwner{bench: b}
	if b.s3 == nil {
		b.s3 = testbed.S3(owner)
	}
	addr := strings.TrimPrefix(b.s3.Endpoint, "http://")
	if roundTrip > 0 {
		addr = testbed.Link{RoundTrip: roundTrip}.To(owner, addr)
	}
	return destination{bucket: b.s3.Bucket, endpoint: "http://" + addr}
}

// emptyFolder gives each file to read, and then removes it.
func emptyFolder(folder string, read func(io.ReadCloser) error) error {
	files := os.DirFS(folder)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		return read(file)
	})
	return errors.Join(err, os.RemoveAll(folder))
}

// emptyBucket gives each object to read, and then removes it. It makes the bucket
// anew, since only that has SeaweedFS give the disk's space back at once.
func emptyBucket(s3 *testbed.S3Server, read func(io.ReadCloser) error) error {
	ctx := context.Background()
	for info := range s3.Client.ListObjectsIter(ctx, s3.Bucket, minio.ListObjectsOptions{Recursive: true}) {
		object, err := s3.Client.GetObject(ctx, s3.Bucket, info.Key, minio.GetObjectOptions{})
		if err := cmp.Or(info.Err, err); err != nil {
			return err
		}
		err = errors.Join(read(object), s3.Client.RemoveObject(ctx, s3.Bucket, info.Key, minio.RemoveObjectOptions{}))
		if err != nil {
			return err
		}
	}
	return errors.Join(s3.Client.RemoveBucket(ctx, s3.Bucket), s3.Prepare(ctx))
}
