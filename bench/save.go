package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// withVideo serves one large file on loopback. Its sample's rate is in MiB a second.
func withVideo(fetch func(url string) error) (sample, error) {
	mib := make([]byte, 1<<20)
	_, _ = rand.Read(mib)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "video/mp4")
		w.Header().Set("Content-Length", strconv.Itoa(*videoMiB<<20))
		for range *videoMiB {
			_, _ = w.Write(mib)
		}
	}))
	defer server.Close()
	start := time.Now()
	err := fetch(server.URL)
	return sample{rate: float64(*videoMiB) / time.Since(start).Seconds()}, err
}

// save measures from a job's delivery until the step after save starts.
func (b *bench) save(s setup) (sample, error) {
	return withSink(nil, func(to *sink) (sample, error) {
		s.config = flowOf("{save: {to: files, allow_private: true}}", forwardTo(to, stepConcurrency))
		return b.withHookonce(s, func(p *process, db string) (sample, error) {
			return withVideo(func(url string) error {
				if err := sendVideoJob(s.binary, p.addr, filepath.Dir(db), url); err != nil {
					return err
				}
				return to.await(1)
			})
		})
	})
}

// sendVideoJob delivers a completed job whose one file is at url.
func sendVideoJob(binary, addr, dir, url string) error {
	job := fmt.Appendf(nil, `{"event":"job.completed","job_id":"job_1",`+
		`"payload":{"artifacts":[{"id":"video","url":%q,"size_bytes":%d}]}}`, url, *videoMiB<<20)
	file := filepath.Join(dir, "body.json")
	if err := os.WriteFile(file, job, 0o600); err != nil {
		return err
	}
	return runCommand(binary, "send", "--url", "http://"+addr, "--body", file)
}

// curl does by hand what save does, except for the sync.
func (b *bench) curl() (sample, error) {
	file := filepath.Join(b.dir, "video.mp4")
	defer func() { _ = os.Remove(file) }()
	return withVideo(func(url string) error {
		const script = `curl -sf --noproxy '*' "$0" | tee "$1" | sha256sum`
		return exec.Command("bash", "-o", "pipefail", "-c", script, url, file).Run()
	})
}
