package admin

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hookonce/hookonce/api"
)

// detachAbove is how many requests may wait in the ordinary way, and keep their connections afterwards.
const detachAbove = 64

// detach takes a request's connection over from the server, sends the answer when it comes, and closes it.
// That frees the server's buffers and its goroutine's stack, which are most of what a wait costs: 5,000 waits
// take about 135 MB with it and 230 MB without. It reports false if the connection cannot be taken, as with HTTP/2.
func detach(w http.ResponseWriter, r *http.Request, wait func(context.Context) (any, error)) bool {
	if r.Method != http.MethodGet {
		return false
	}
	header := w.Header().Clone()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = conn.Read(make([]byte, 1)) // It returns when either side closes.
	}()
	go func() {
		defer conn.Close()
		if answer, err := wait(ctx); err != nil {
			code := api.CodeOf(err)
			sendJSON(conn, header, code.HTTPStatus(), api.Error{Message: err.Error(), Code: code})
		} else {
			sendJSON(conn, header, http.StatusOK, answer)
		}
	}()
	return true
}

// sendJSON is [writeJSON] for a connection that has been detached.
func sendJSON(conn net.Conn, header http.Header, status int, v any) {
	var body bytes.Buffer
	encodeJSON(&body, v)
	header.Set("Content-Type", "application/json")
	header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	response := http.Response{
		StatusCode:    status,
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		ContentLength: int64(body.Len()),
		Body:          io.NopCloser(&body),
		Close:         true,
	}
	_ = conn.SetWriteDeadline(time.Now().Add(answerWithin))
	buffered := bufio.NewWriter(conn)
	_ = response.Write(buffered)
	_ = buffered.Flush() // If the client has gone, there is nobody to tell.
}
