package save_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/internal/testbed"
)

// behindProxy returns a new prefix whose requests pass through handle, which calls next to send one on.
func behindProxy(t *testing.T, s3 *testbed.S3Server, handle func(r *http.Request, next func())) place {
	target, _ := url.Parse(s3.Endpoint)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(r, func() { proxy.ServeHTTP(w, r) })
	}))
	t.Cleanup(server.Close)
	p := newPrefix(t, s3)
	p.Endpoint = server.URL
	return p
}

func partsMayArriveOutOfOrder(t *testing.T, s3 *testbed.S3Server) {
	lastHasArrived := make(chan struct{})
	p := behindProxy(t, s3, func(r *http.Request, next func()) {
		switch r.URL.Query().Get("partNumber") {
		case "1":
			select {
			case <-lastHasArrived:
			case <-t.Context().Done():
			}
		case "3":
			defer close(lastHasArrived)
		}
		next()
	})
	p.Stall = testbed.Patience / 3 // It is tried three times.
	data := png(2*part + 10_000)
	mustDo(t, p.Config, attempt("job_1", serve(t, whole(data)).imageOf("a", data)))
	p.mustHold(t, map[string][]byte{"job_1/a.png": data})
}

func damagedUploadLeavesNothing(t *testing.T, s3 *testbed.S3Server) {
	p := behindProxy(t, s3, func(r *http.Request, next func()) {
		if r.Method == http.MethodPut && r.URL.Query().Get("partNumber") != "1" {
			body, _ := io.ReadAll(r.Body)
			body[0]++
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		next()
	})
	for _, data := range [][]byte{small, large} {
		mustFail(t, p.Config, attempt("job_1", serve(t, whole(data)).image("a")), retried, "BadDigest")
	}
	p.mustHold(t, nil)
}

func overlongResumedDownloadLeavesNothing(t *testing.T, s3 *testbed.S3Server) {
	o := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		if r.Header.Get("Range") == "" {
			w.Header().Set("Content-Length", "9000")
			_, _ = w.Write(small[:5000])
			return
		}
		w.Header().Set("Content-Range", "bytes 5000-8999/9000")
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(small[5000:])
	})
	p := newPrefix(t, s3)
	mustFail(t, p.Config, attempt("job_1", o.image("a")), retried, "more than the 9000 bytes")
	p.mustHold(t, nil)
}

func filesWaitForMemory(t *testing.T, s3 *testbed.S3Server) {
	const fit, files = 16, 24 // A file of unknown size needs a whole part.
	var downloads atomic.Int32
	release := make(chan struct{})
	o := serve(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
		default:
			if n := downloads.Add(1); n > fit {
				t.Errorf("%d downloads are under way", n)
			}
		}
		held(small, release)(w, r)
	})
	p := newPrefix(t, s3)
	action, err := save.New(p.Config)
	must(t, err)
	want := map[string][]byte{}
	var attempts sync.WaitGroup
	for n := range files {
		key := fmt.Sprint("job_", n)
		want[key+"/a.png"] = small
		attempts.Go(func() {
			if _, err := action.Do(t.Context(), attempt(key, o.image("a"))); err != nil {
				t.Error(err)
			}
		})
	}
	waitFor(t, func() bool { return downloads.Load() >= fit })

	// Another step has memory of its own. Its file also gives the waiting ones the time to start, if they could.
	other := newPrefix(t, s3)
	mustDo(t, other.Config, attempt("job_1", serve(t, whole(large)).image("a")))
	close(release)
	attempts.Wait()
	p.mustHold(t, want)
}
