package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

// saveFromWorker measures the upload of one large file. Its sample's rate is in MB a second.
func (b *bench) saveFromWorker(s setup) (sample, error) {
	size := int64(*largeMiB) << 20
	s.config = flowOf(fmt.Sprintf("{name: forward, pull: {token: %s, save: files}}", workerToken))
	return b.withHookonce(s, func(p *process, _ string) (sample, error) {
		if err := awaitWork(p.admin); err != nil {
			return sample{}, err
		}
		if _, err := (load{connections: 1, jobsEach: 1, duration: patience}).send(p.addr); err != nil {
			return sample{}, err
		}
		line, err := dialWork(p.admin)
		if err != nil {
			return sample{}, err
		}
		defer line.Close()
		tasks, err := line.post("claim", `{"wait":"10s"}`)
		if err != nil {
			return sample{}, err
		}
		start := time.Now()
		err = uploadVideo(p.admin, gjson.GetBytes(tasks, "tasks.0.lease").Str, size)
		return sample{rate: saving{files: 1, size: size}.rateSince(start)}, err
	})
}

// uploadVideo does not renew its lease, which no other worker is there to take.
func uploadVideo(admin, lease string, size int64) error {
	url := "http://" + admin + "/api/v1/work/deliver/forward/files/video.mp4"
	req, err := http.NewRequest(http.MethodPut, url, io.LimitReader(rand.Reader, size))
	if err != nil {
		return err
	}
	req.ContentLength = size
	req.Header.Set("Authorization", "Bearer "+workerToken)
	req.Header.Set("Hookonce-Lease", lease)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if answer, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusNoContent {
		return fmt.Errorf("the upload got %s: %s", resp.Status, answer)
	}
	return nil
}
