package server

import (
	"net/http"
	"time"
)

// forSlowReaders lets an answer take any time, so long as its reader does not stand still for writeTimeout.
func forSlowReaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(slowWriter{ResponseWriter: w, controller: http.NewResponseController(w)}, r)
	})
}

// A slowWriter has no ReadFrom method. A file therefore goes out in pieces, and
// each shows the pool of connections that the download has not stalled.
type slowWriter struct {
	http.ResponseWriter
	controller *http.ResponseController
}

func (w slowWriter) Write(p []byte) (int, error) {
	_ = w.controller.SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.ResponseWriter.Write(p)
}
