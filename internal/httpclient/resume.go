package httpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/sleep"
)

const (
	// maxFruitlessResumes is how often in a row a download may ask again and gain next to nothing.
	maxFruitlessResumes = 6
	// firstResumeWait doubles with each of those, so together they ride out about six seconds.
	firstResumeWait = 100 * time.Millisecond
)

// Resume says when a download may go on after a break.
type Resume struct {
	// MinSpeed is what a connection must have brought, in bytes a second, to count as
	// progress. A download that keeps making progress is resumed any number of times.
	MinSpeed int64
	// Checked says that the caller has a checksum of the whole file. It would notice
	// pieces of two versions, so the server need give no validator.
	Checked bool
}

// Resumable returns the body of first, which is a 200 answer to a GET. When that body
// breaks off, it asks for the rest by calling get, which must repeat the request
// with the given headers added. If the server will not send the rest of the same
// file, the read fails with the error of the break.
func Resumable(
	ctx context.Context, first *http.Response, get func(http.Header) (*http.Response, error), rules Resume,
) io.ReadCloser {
	validator := validatorOf(first.Header)
	offersRanges := first.Header.Get("Accept-Ranges")
	isResumable := validator != "" || rules.Checked && offersRanges == "bytes"
	if !isResumable || offersRanges == "none" {
		return first.Body
	}
	return &resumingBody{
		ctx:       ctx,
		get:       get,
		minSpeed:  rules.MinSpeed,
		first:     first.Header,
		validator: validator,
		total:     first.ContentLength,
		body:      first.Body,
		openedAt:  time.Now(),
	}
}

// validatorOf returns what tells this version of a file from any other, or "". By
// RFC 9110, a weak ETag does not, and nor does a change within the current second.
func validatorOf(h http.Header) string {
	if etag := h.Get("ETag"); etag != "" && !strings.HasPrefix(etag, "W/") {
		return etag
	}
	modified, errModified := http.ParseTime(h.Get("Last-Modified"))
	now, errNow := http.ParseTime(h.Get("Date"))
	if errModified != nil || errNow != nil || !modified.Before(now) {
		return ""
	}
	return h.Get("Last-Modified")
}

type resumingBody struct {
	ctx      context.Context
	get      func(http.Header) (*http.Response, error)
	minSpeed int64

	first     http.Header // The headers of the first answer.
	validator string
	total     int64 // The file's length, or -1 while it is unknown.
	offset    int64 // How much of the file has been read.
	fruitless int   // How often the rest has been asked for since the last progress.

	// The current connection.
	body         io.ReadCloser
	openedAt     time.Time
	openedOffset int64
	broke        error
}

func (b *resumingBody) Read(p []byte) (int, error) {
	for {
		if b.broke != nil && !b.resume() {
			return 0, b.broke
		}
		n, err := b.body.Read(p)
		b.offset += int64(n)
		if err == io.EOF && b.offset < b.total {
			err = io.ErrUnexpectedEOF // A server may send less of a range than it was asked for.
		}
		if err == nil || err == io.EOF {
			return n, err
		}
		b.broke = err
		if n > 0 {
			return n, nil
		}
	}
}

func (b *resumingBody) Close() error { return b.body.Close() }

// resume replaces the broken connection, and reports whether it could.
func (b *resumingBody) resume() bool {
	if errors.Is(b.broke, errTooSlow) {
		return false
	}
	_ = b.body.Close()
	gained := b.offset - b.openedOffset
	if gained > 0 && float64(gained) >= float64(b.minSpeed)*time.Since(b.openedAt).Seconds() {
		b.fruitless = 0
	}

	for b.fruitless < maxFruitlessResumes {
		b.openedAt = time.Now()
		b.openedOffset = b.offset
		if !sleep.For(b.ctx, firstResumeWait<<b.fruitless) {
			return false
		}
		b.fruitless++

		resp, err := b.get(b.rangeHeader())
		if err != nil {
			continue
		}
		if total, ok := b.continues(resp); ok {
			b.total = total
			b.body = resp.Body
			b.broke = nil
			return true
		}
		_ = resp.Body.Close()
		// Only trouble of the server's own may pass, and only if it asks for no longer wait.
		if resp.StatusCode < http.StatusInternalServerError || RetryAfter(resp.Header) > 0 {
			b.fruitless = maxFruitlessResumes
		}
	}
	return false
}

func (b *resumingBody) rangeHeader() http.Header {
	header := http.Header{"Range": {fmt.Sprintf("bytes=%d-", b.offset)}}
	if b.validator != "" {
		header.Set("If-Range", b.validator)
	}
	return header
}

// continues reports whether resp goes on with the same file where it broke off, and
// returns the file's length. It compares the headers, as some servers ignore If-Range.
func (b *resumingBody) continues(resp *http.Response) (total int64, ok bool) {
	var start, end int64
	_, err := fmt.Sscanf(resp.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &end, &total)
	switch {
	case resp.StatusCode != http.StatusPartialContent, err != nil, start != b.offset:
		return 0, false
	case b.total >= 0 && total != b.total:
		return 0, false
	case resp.Header.Get("Content-Encoding") != b.first.Get("Content-Encoding"):
		return 0, false
	}
	for _, name := range []string{"ETag", "Last-Modified"} {
		isValidator := b.validator != "" && b.first.Get(name) == b.validator
		if now := resp.Header.Get(name); isValidator && now != "" && now != b.validator {
			return 0, false
		}
	}
	return total, true
}
