package hookonce_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/testbed"
)

const chunked = "Transfer-Encoding: chunked"

func contentLength(n int) string { return fmt.Sprint("Content-Length: ", n) }

func chunk(s string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(s), s) }

func paddedJob(size int) string { return completedJob + strings.Repeat(" ", size-len(completedJob)) }

func TestBodyIsReadUpToTheLimit(t *testing.T) {
	const limit = 5000
	source := sumeSource("sume")
	source.MaxBody = limit
	r := newReceiver(t, source)
	full := paddedJob(limit)
	for _, tt := range []struct {
		name, framing, sent string
		want                int
	}{
		// Neither of these is sent to its end, so the answer cannot have waited for it.
		{"over, with a length", contentLength(limit + 1), "", http.StatusRequestEntityTooLarge},
		{"over, chunked", chunked, chunk(full) + chunk(" "), http.StatusRequestEntityTooLarge},

		{"at the limit, with a length", contentLength(limit), full, http.StatusNoContent},
		{"at the limit, chunked", chunked, chunk(full[:9]) + chunk(full[9:]) + chunk(""), http.StatusNoContent},
		{"broken chunks", chunked, "zz\r\n", http.StatusBadRequest},
	} {
		conn := r.begin(r.delivery("/sume", full), tt.framing)
		r.must(conn.SetDeadline(time.Now().Add(9 * time.Second))) // At 10 s the server stops waiting anyway.
		_, err := io.WriteString(conn, tt.sent)
		r.must(err)
		if got := answerOn(conn); got.status != tt.want {
			t.Errorf("%s: got %+v, want %d", tt.name, got, tt.want)
		}
	}
	r.wantLogged("limit of 5000 bytes")
	if e := r.events(1)[0]; e.Deliveries != 2 {
		t.Errorf("%d deliveries were counted, want 2", e.Deliveries)
	}
}

func TestBodyThatBreaksOffIsNotStored(t *testing.T) {
	r := newReceiver(t)
	conn := r.begin(r.delivery("/sume", completedJob), contentLength(len(completedJob)+1))
	_, err := io.WriteString(conn, completedJob)
	r.must(errors.Join(err, conn.(*net.TCPConn).CloseWrite()))
	if got := answerOn(conn); got.status != http.StatusBadRequest {
		t.Errorf("got %+v, want 400", got)
	}
	r.events(0)
}

// The server has no timeouts of its own, as is net/http's default.
func TestSlowClientIsCutOffAndOthersAreNot(t *testing.T) {
	testbed.SkipIfShort(t, "it waits for the 10 s that a body may take")
	t.Parallel()
	r := newReceiver(t)
	body := paddedJob(1000)
	var wg sync.WaitGroup
	defer wg.Wait()
	for method, want := range map[string]int{http.MethodPost: http.StatusRequestTimeout, http.MethodPut: http.StatusUnauthorized} {
		req := r.delivery("/sume", body)
		req.Method = method
		conn := r.begin(req, contentLength(len(body)))
		ended := make(chan struct{})
		wg.Go(func() {
			for i := range len(body) {
				select {
				case <-ended:
					return
				case <-time.After(time.Second):
					_, _ = io.WriteString(conn, body[i:i+1]) // The reader sees the connection end.
				}
			}
		})
		wg.Go(func() {
			defer close(ended)
			if got := answerOn(conn); got.status != want {
				t.Errorf("%s: got %+v, want %d", method, got, want)
			}
			if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("%s: the connection was left open", method)
			}
		})
	}
	r.post(jobWithID(`"job_2"`), http.StatusNoContent)
	wg.Wait()
	r.wantLogged("its body took over 10s")
	r.events(1)
}

func TestMemoryCapRefusesLargeBodiesAndLetsSmallOnesPass(t *testing.T) {
	const small = 16 << 10
	held := make(chan struct{}, 1)
	gate := make(chan struct{})
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	// A body that is not JSON is held in memory until the gate opens, and never stored.
	r := newReceiver(t, variant{identify: func(_ hookonce.Delivery, id *hookonce.Identity) {
		if id.Key == "" {
			held <- struct{}{}
			<-gate
			id.Reply = []byte{}
		}
	}}.source())

	var wg sync.WaitGroup
	inFlight := 0
	hold := func(size int) bool {
		body := strings.Repeat("x", size)
		conn := r.begin(r.delivery("/sume", body), contentLength(size))
		answered := make(chan answer, 1)
		wg.Go(func() { _, _ = io.WriteString(conn, body) }) // A refusal cuts it short.
		wg.Go(func() { answered <- answerOn(conn) })
		select {
		case <-held:
			if inFlight += size; inFlight > 32<<20 {
				t.Fatalf("%d bytes are in flight", inFlight)
			}
			return true
		case got := <-answered:
			wantRetryAfter(t, got)
			return false
		}
	}
	for size := 4 << 20; size > small; {
		if !hold(size) {
			size /= 2
		}
	}
	r.wantLogged("too many bodies")
	for range 4 { // More than the largest bodies can have left over.
		if !hold(small) {
			t.Fatal("large bodies shut a small one out")
		}
	}
	r.post(completedJob, http.StatusOK)

	open()
	wg.Wait()
	if !hold(5 << 20) {
		t.Error("the memory was not given back")
	}
}

func TestStalledConnectionIsAnsweredWhenItGivesWay(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	answers := make(chan answer, 8)
	for range cap(answers) {
		conn := r.begin(r.delivery("/sume", ""), contentLength(5<<20))
		go func() {
			_, _ = conn.Write(make([]byte, 1<<20+1)) // A refusal cuts it short.
			answers <- answerOn(conn)
		}()
	}
	wantRetryAfter(t, nextFrom(t, answers)) // They do not all fit.
	r.post(paddedJob(4<<20), http.StatusNoContent)
	r.wantLogged("this one had stalled")
}
