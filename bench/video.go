package main

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
)

// videoSize is that of a usual job's video.
const videoSize = 10e6

// A video is a file of random bytes that starts like an MP4. A server on loopback
// sends it at any path below url.
type video struct {
	path, url string
	size      int64
	sha256    string
}

// video returns the video of a size, which is made once.
func (b *bench) video(size int64) (video, error) {
	if v, ok := b.videos[size]; ok {
		return v, nil
	}
	v := video{path: filepath.Join(b.dir, fmt.Sprintf("video-%d.mp4", size)), size: size}
	file, err := os.Create(v.path)
	if err != nil {
		return v, err
	}
	const start = "\x00\x00\x00\x18ftypmp42\x00\x00\x00\x00mp42isom"
	sum := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, sum), io.MultiReader(bytes.NewBufferString(start), rand.Reader), size)
	if err := errors.Join(err, file.Close()); err != nil {
		return v, err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, v.path)
	}))
	b.cleanups = append(b.cleanups, server.Close)
	v.url = server.URL
	v.sha256 = hex.EncodeToString(sum.Sum(nil))
	b.videos[size] = v
	return v, nil
}

// deliver sends count completed jobs, each of which has v and its checksum.
func (v video) deliver(addr string, count int) (sample, error) {
	l := load{connections: 1, jobsEach: count, duration: patience}
	l.body = func(b []byte, id string) []byte {
		return fmt.Appendf(b, `{"event":"job.completed","job_id":%q,"payload":{"artifacts":[{"id":"video",`+
			`"url":"%s/%[1]s.mp4","content_type":"video/mp4","size_bytes":%[3]d,"checksum_sha256":%q}]}}`,
			id, v.url, v.size, v.sha256)
	}
	return l.send(addr)
}
