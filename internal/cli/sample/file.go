package sample

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gabriel-vasile/mimetype"

	"github.com/hookonce/hookonce"
)

// A File is a local file that is served on loopback as a job's artifact.
type File struct {
	Artifact hookonce.Artifact
	// Fetched is closed once the whole file has been sent.
	Fetched <-chan struct{}

	file        *os.File
	urlPath     string
	server      *http.Server
	markFetched func()
}

// maxInline keeps a delivery with an inline file under the default max_body.
const maxInline = 512 << 10

// InlineFile returns an artifact whose URL is a data: URL with the content of the file at path.
func InlineFile(path string) (*hookonce.Artifact, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	artifact, err := describe(file)
	if err != nil {
		return nil, err
	}
	if artifact.SizeBytes > maxInline {
		return nil, fmt.Errorf("%s is over %d KiB, which is too large to send inline", path, maxInline>>10)
	}
	content, err := io.ReadAll(io.NewSectionReader(file, 0, artifact.SizeBytes))
	mediaType, _, _ := strings.Cut(artifact.ContentType, ";")
	artifact.URL = "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(content)
	return &artifact, err
}

// ServeFile serves the file at path under a URL that cannot be guessed.
func ServeFile(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	artifact, err := describe(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	location := url.URL{
		Scheme: "http",
		Host:   listener.Addr().String(),
		Path:   "/artifacts/" + artifact.ID + "/" + filepath.Base(path),
	}
	artifact.URL = location.String()

	fetched := make(chan struct{})
	f := &File{
		Artifact:    artifact,
		Fetched:     fetched,
		file:        file,
		urlPath:     location.Path,
		markFetched: sync.OnceFunc(func() { close(fetched) }),
	}
	f.server = &http.Server{Handler: http.HandlerFunc(f.serve), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = f.server.Serve(listener) }()
	return f, nil
}

func (f *File) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != f.urlPath || r.Method != http.MethodGet {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", f.Artifact.ContentType)
	w.Header().Set("Content-Length", strconv.FormatInt(f.Artifact.SizeBytes, 10))
	if _, err := io.Copy(w, io.NewSectionReader(f.file, 0, f.Artifact.SizeBytes)); err != nil {
		return
	}
	// The program exits once the file counts as fetched, so nothing may be left in a buffer.
	if err := http.NewResponseController(w).Flush(); err != nil {
		return
	}
	f.markFetched()
}

// Close stops serving the file.
func (f *File) Close() error {
	_ = f.server.Close()
	return f.file.Close()
}

// describe returns the artifact that file is, without its URL.
func describe(file *os.File) (hookonce.Artifact, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err != nil {
		return hookonce.Artifact{}, err
	}
	mime, err := mimetype.DetectReader(io.NewSectionReader(file, 0, size))
	if err != nil {
		return hookonce.Artifact{}, fmt.Errorf("reading %s: %w", file.Name(), err)
	}
	kind, _, _ := strings.Cut(mime.String(), "/")
	if !slices.Contains([]string{"image", "video", "audio", "model"}, kind) {
		kind = "file"
	}
	return hookonce.Artifact{
		ID:          "artf_" + (rand.Text() + rand.Text())[:32],
		Type:        kind,
		ContentType: mime.String(),
		SizeBytes:   size,
		SHA256:      hex.EncodeToString(sum.Sum(nil)),
	}, nil
}
