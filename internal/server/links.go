package server

import (
	"io"
	"math"
	"net/http"
	"time"

	"github.com/hookonce/hookonce/internal/stall"
)

// A file is sent in pieces, and each shows that its reader has not stalled. Large
// pieces cost less, so they grow for as long as the reader takes them quickly.
const (
	minPiece = 64 << 10
	maxPiece = 2 << 20
)

// forSlowReaders lets an answer take any time, so long as its reader does not stand still for writeTimeout.
func forSlowReaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(slowWriter{ResponseWriter: w, controller: http.NewResponseController(w)}, r)
	})
}

type slowWriter struct {
	http.ResponseWriter
	controller *http.ResponseController
}

// ReadFrom sends a file or a range of it. Package net uses sendfile for a file
// inside one [io.LimitedReader], so the limit of a piece replaces that of the range.
func (w slowWriter) ReadFrom(r io.Reader) (sent int64, err error) {
	size := int64(math.MaxInt64)
	if limited, ok := r.(*io.LimitedReader); ok {
		r, size = limited.R, limited.N
		defer func() { limited.N -= sent }()
	}
	for piece := int64(minPiece); sent < size; {
		start := time.Now()
		_ = w.controller.SetWriteDeadline(start.Add(writeTimeout))
		n, err := io.Copy(w.ResponseWriter, io.LimitReader(r, min(piece, size-sent)))
		sent += n
		if n == 0 || err != nil {
			return sent, err
		}
		piece = min(2*piece, maxPiece)
		if time.Since(start) > stall.After/4 {
			piece = minPiece
		}
	}
	return sent, nil
}
