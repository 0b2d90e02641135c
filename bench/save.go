package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/hookonce/hookonce/internal/testbed"
)

// A saving is a number of videos, and where they go.
type saving struct {
	files       int
	size        int64
	concurrency int
	toBucket    bool
	roundTrip   time.Duration // Added to each exchange with the bucket.
}

func (b *bench) saveRow(name string, job saving) row {
	return row{name: name, run: b.save(job), peer: peer{name: "rclone", run: b.rclone(job)}}
}

// save measures from the first job's delivery until the step after the last save has started.
func (b *bench) save(job saving) func(setup) (sample, error) {
	return func(s setup) (sample, error) {
		return b.withDestination(job, func(v video, to destination) (sample, error) {
			return withSink(nil, func(next *sink) (sample, error) {
				settings := "to: " + to.folder
				if job.toBucket {
					settings = fmt.Sprintf("to: 's3://%s', endpoint: '%s', region: us-east-1", to.bucket, to.endpoint)
				}
				step := fmt.Sprintf("{save: {%s, allow_private: true}, concurrency: %d}", settings, job.concurrency)
				s.config = flowOf(step, forwardTo(next, stepConcurrency))
				return b.withHookonce(s, func(p *process, _ string) (sample, error) {
					start := time.Now()
					sent, err := v.deliver(p.addr, job.files)
					if err == nil {
						err = next.await(job.files)
					}
					return sample{rate: job.rateSince(start), acknowledged: sent.acknowledged}, err
				})
			})
		})
	}
}

// rclone copies the same URLs, and has no checksums to compare. A folder is synced once, at the end.
func (b *bench) rclone(job saving) func(setup) (sample, error) {
	return func(setup) (sample, error) {
		return b.withDestination(job, func(v video, to destination) (sample, error) {
			var urls strings.Builder
			for n := range job.files {
				fmt.Fprintf(&urls, "%s/%d.mp4,%[2]d/video.mp4\n", v.url, n)
			}
			list := filepath.Join(b.dir, "urls.csv")
			if err := os.WriteFile(list, []byte(urls.String()), 0o600); err != nil {
				return sample{}, err
			}
			cmd := exec.Command("rclone", "copyurl", "--config=", fmt.Sprint("--transfers=", job.concurrency), "--urls", list)
			if job.toBucket {
				cmd.Args = append(cmd.Args, ":s3:"+to.bucket, "--s3-provider=SeaweedFS", "--s3-endpoint="+to.endpoint,
					"--s3-access-key-id="+testbed.S3AccessKey, "--s3-secret-access-key="+testbed.S3SecretKey,
					"--s3-no-check-bucket")
			} else {
				cmd.Args = append(cmd.Args, to.folder)
			}
			cmd.Env = []string{"HOME=" + b.dir}

			syscall.Sync()
			start := time.Now()
			if output, err := cmd.CombinedOutput(); err != nil {
				return sample{}, fmt.Errorf("%w: %s", err, output)
			}
			if !job.toBucket {
				syscall.Sync()
			}
			return sample{rate: job.rateSince(start)}, nil
		})
	}
}

// rateSince returns the MB that have been saved a second.
func (job saving) rateSince(start time.Time) float64 {
	return float64(job.files) * float64(job.size) / 1e6 / time.Since(start).Seconds()
}

// A destination is an empty folder, or an empty bucket and the URL that reaches it.
type destination struct{ folder, bucket, endpoint string }

// withDestination measures, checks that every file has arrived whole, and removes them.
func (b *bench) withDestination(job saving, measure func(video, destination) (sample, error)) (sample, error) {
	v, err := b.video(job.size)
	if err != nil {
		return sample{}, err
	}
	to := destination{folder: filepath.Join(b.dir, "saved")}
	takeFiles := func() ([]int64, error) { return emptyFolder(to.folder) }
	if job.toBucket {
		owner := serverOwner{bench: b}
		if b.s3 == nil {
			b.s3 = testbed.S3(owner)
		}
		to.bucket = b.s3.Bucket
		to.endpoint = b.s3.Endpoint
		if job.roundTrip > 0 {
			to.endpoint = "http://" + testbed.Link{RoundTrip: job.roundTrip}.To(owner, strings.TrimPrefix(to.endpoint, "http://"))
		}
		takeFiles = func() ([]int64, error) { return emptyBucket(b.s3) }
	}

	result, err := measure(v, to)
	sizes, errTaking := takeFiles()
	whole := 0
	for _, size := range sizes {
		if size == job.size {
			whole++
		}
	}
	if err := cmp.Or(err, errTaking); err != nil || whole == job.files {
		return result, err
	}
	return result, fmt.Errorf("%d of %d files have arrived whole", whole, job.files)
}

// emptyFolder returns the sizes of the files that it removes.
func emptyFolder(folder string) (sizes []int64, err error) {
	err = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			sizes = append(sizes, info.Size())
		}
		return err
	})
	return sizes, errors.Join(err, os.RemoveAll(folder))
}

// emptyBucket returns the sizes of the objects that it removes. It makes the bucket
// anew, since only that has SeaweedFS give the disk's space back at once.
func emptyBucket(s3 *testbed.S3Server) (sizes []int64, err error) {
	ctx := context.Background()
	for object := range s3.Client.ListObjectsIter(ctx, s3.Bucket, minio.ListObjectsOptions{Recursive: true}) {
		sizes = append(sizes, object.Size)
		err = errors.Join(err, object.Err, s3.Client.RemoveObject(ctx, s3.Bucket, object.Key, minio.RemoveObjectOptions{}))
	}
	return sizes, errors.Join(err, s3.Client.RemoveBucket(ctx, s3.Bucket), s3.Prepare(ctx))
}
