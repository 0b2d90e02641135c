package status

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store/waits"
	"github.com/hookonce/hookonce/internal/timing"
)

// writeWithin is how long a reader has to take one message. A stream that is slower is closed.
const writeWithin = 10 * time.Second

// commentEvery is well under the minute after which many proxies close a silent connection.
var commentEvery = timing.Scaled(15 * time.Second)

const comment = ":\n\n"

func message(p api.Progress) string { return fmt.Sprintf("data: %s\n\n", forStrangers(p)) }

// A sender writes part of a stream, and reports whether the reader has taken it.
type sender func(text string) bool

type slotsKey struct{}

// Limit has each stream of next hold a place in slots, which the server's other waiting requests share.
// It is for Hookonce's own server, so it also lets streams take their connections over.
func Limit(next http.Handler, slots chan struct{}) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), slotsKey{}, slots)))
	})
}

// serveStream sends the progress now and at each change. A browser gives up for good on any status
// but 200, and reconnects when a stream ends. So trouble that will pass only ends the stream.
func (h Handler) serveStream(ctx context.Context, w http.ResponseWriter, uid string, expires time.Time) {
	slots, _ := ctx.Value(slotsKey{}).(chan struct{})
	watch, release := h.watch(uid, slots)
	if watch == nil {
		h.serveOneMessage(ctx, w, uid)
		return
	}
	select {
	case <-watch.Changed:
		watch.Changed.Send() // Follow sends the first update.
	case <-watch.Stopped:
	case <-ctx.Done():
	}
	if first := watch.Latest(); first != nil && first.IsGone {
		release()
		writeError(w, errGone)
		return
	}

	setStreamHeaders(w.Header())
	if slots != nil {
		if conn, err := detach(w); err == nil {
			go func() {
				defer release()
				h.followOn(conn, watch, expires)
			}()
			return
		}
	}
	defer release()
	h.follow(ctx, senderTo(w), watch, expires)
}

// watch returns nil if too many are waiting. Slots is nil if there is no limit but that of the waiters.
func (h Handler) watch(uid string, slots chan struct{}) (_ *waits.Watch, release func()) {
	watch, err := h.Waiters.Watch(uid)
	if err != nil {
		return nil, nil
	}
	if slots == nil {
		return watch, watch.Close
	}
	select {
	case slots <- struct{}{}:
		return watch, func() {
			watch.Close()
			<-slots
		}
	default:
		watch.Close()
		return nil, nil
	}
}

// serveOneMessage ends the stream after its first message, so that the browser in effect polls.
func (h Handler) serveOneMessage(ctx context.Context, w http.ResponseWriter, uid string) {
	p, err := h.Ops.Progress(ctx, uid)
	if errors.Is(err, api.ErrNotFound) {
		writeError(w, errGone)
		return
	}
	setStreamHeaders(w.Header())
	if err == nil {
		senderTo(w)(message(p))
	}
}

func setStreamHeaders(header http.Header) {
	header.Set("Content-Type", "text/event-stream")
	header.Set("X-Accel-Buffering", "no") // Otherwise nginx holds messages back.
}

func (h Handler) follow(ctx context.Context, send sender, watch *waits.Watch, expires time.Time) {
	comments := time.NewTicker(commentEvery)
	defer comments.Stop()
	for isOpen := true; isOpen; {
		select {
		case <-watch.Changed:
			update := watch.Latest()
			isOpen = !update.IsGone && update.Err == nil && time.Now().Before(expires) &&
				send(message(h.Ops.ProgressIn(ctx, update)))
		case <-comments.C:
			isOpen = time.Now().Before(expires) && send(comment)
		case <-watch.Stopped:
			isOpen = false
		case <-ctx.Done():
			isOpen = false
		}
	}
}

func senderTo(w http.ResponseWriter) sender {
	controller := http.NewResponseController(w)
	return func(text string) bool {
		// Not every writer has a connection to set deadlines on. The second leaves time to end the stream.
		_ = controller.SetWriteDeadline(time.Now().Add(writeWithin))
		defer func() { _ = controller.SetWriteDeadline(time.Now().Add(commentEvery + writeWithin)) }()
		_, err := io.WriteString(w, text)
		return err == nil && controller.Flush() == nil
	}
}

// detach takes a request's connection over from the server, and begins an answer that lasts until it is closed.
// That frees the server's buffers and its goroutine's stack, which are most of what a stream costs.
func detach(w http.ResponseWriter) (net.Conn, error) {
	head := bytes.NewBufferString("HTTP/1.1 200 OK\r\n")
	header := w.Header().Clone()
	header.Set("Connection", "close")
	_ = header.Write(head)
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		senderOn(conn)(head.String() + "\r\n") // If this fails, so does the first message.
	}
	return conn, err
}

// followOn is like [Handler.follow], on a connection that has been detached.
func (h Handler) followOn(conn net.Conn, watch *waits.Watch, expires time.Time) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = conn.Read(make([]byte, 1)) // It returns when either side closes.
	}()
	h.follow(ctx, senderOn(conn), watch, expires)
}

func senderOn(conn net.Conn) sender {
	return func(text string) bool {
		_ = conn.SetWriteDeadline(time.Now().Add(writeWithin))
		_, err := io.WriteString(conn, text)
		return err == nil
	}
}
