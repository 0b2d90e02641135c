package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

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
// The time that it takes to start is left out, as Hookonce's is.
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

			startUp, err := rcloneStartUp()
			if err != nil {
				return sample{}, err
			}
			syscall.Sync()
			start := time.Now().Add(startUp)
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

// rcloneStartUp returns the least time of a few runs that do nothing.
func rcloneStartUp() (time.Duration, error) {
	least := patience
	for range 3 {
		start := time.Now()
		if err := exec.Command("rclone", "version", "--config=").Run(); err != nil {
			return 0, err
		}
		least = min(least, time.Since(start))
	}
	return least, nil
}

// rateSince returns the MB that have been saved a second.
func (job saving) rateSince(start time.Time) float64 {
	return float64(job.files) * float64(job.size) / 1e6 / time.Since(start).Seconds()
}
