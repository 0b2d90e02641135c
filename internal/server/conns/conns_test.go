package conns_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/server/conns"
	"github.com/hookonce/hookonce/internal/testbed"
)

const (
	whole   = "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}"
	held    = "POST /held HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}"
	endless = "GET /endless HTTP/1.1\r\nHost: h\r\n\r\n"
)

// A site is a server in a pool. A request to /held is answered when release is closed.
type site struct {
	t                *testing.T
	pool             *conns.Pool
	listener         net.Listener
	holding, release chan struct{}
	timesIdle        atomic.Int64 // How often the pool has been told that a connection became idle.
}

func newSite(t *testing.T, limit int64) *site {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	s := &site{t: t, pool: conns.NewPool(limit, func() {}), holding: make(chan struct{}), release: make(chan struct{})}
	s.listener = s.pool.Listener(tcp)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := io.Copy(io.Discard, r.Body)
		for r.URL.Path == "/endless" && err == nil {
			_, err = w.Write(make([]byte, 1<<20))
		}
		if r.URL.Path == "/held" {
			s.holding <- struct{}{}
			<-s.release
		}
	})}
	s.pool.Watch(server)
	tellPool := server.ConnState
	server.ConnState = func(c net.Conn, state http.ConnState) {
		tellPool(c, state)
		if state == http.StateIdle {
			s.timesIdle.Add(1)
		}
	}
	go func() { _ = server.Serve(s.listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return s
}

func (s *site) send(text string) net.Conn {
	s.t.Helper()
	c, err := net.Dial("tcp", s.listener.Addr().String())
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = c.Close() })
	_ = c.SetDeadline(time.Now().Add(20 * time.Second))
	_, _ = io.WriteString(c, text)
	return c
}

func (s *site) wantAnswer(c net.Conn) (toldToClose bool) {
	s.t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.Close
}

// use has c make one request, and waits until the pool counts c as idle. The server
// reports that after it has sent the answer, so the answer alone does not show it.
func (s *site) use(c net.Conn) {
	s.t.Helper()
	before := s.timesIdle.Load()
	_, _ = io.WriteString(c, whole)
	s.wantAnswer(c)
	testbed.Eventually(s.t, "the connection to be idle", func() bool { return s.timesIdle.Load() > before })
}

func (s *site) wantClosed(c net.Conn) {
	s.t.Helper()
	if _, err := io.Copy(io.Discard, c); errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Error("the connection is still open")
	}
}

func TestWaitingConnectionGivesWayAndBusyOneDoesNot(t *testing.T) {
	for name, sent := range map[string]string{
		"silent":        "",
		"half a header": whole[:20],
		"half a body":   whole[:len(whole)-1],
		"not reading":   endless,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 2)
			busy := s.send(held)
			<-s.holding
			waiting := s.send(sent)
			s.wantAnswer(s.send(whole))
			s.wantClosed(waiting)
			close(s.release)
			s.wantAnswer(busy)
		})
	}
}

func TestConnectionThatIsIdleLongestGoesFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	usedAgain := s.send("")
	s.use(usedAgain)
	idleLongest := s.send("")
	s.use(idleLongest)
	s.use(usedAgain)
	s.send("") // This one fills the pool.

	s.wantAnswer(s.send(whole))
	s.wantClosed(idleLongest)
	_, _ = io.WriteString(usedAgain, whole)
	s.wantAnswer(usedAgain)
}

func TestDrainAnswersARequestThatWasOnItsWay(t *testing.T) {
	t.Parallel()
	s := newSite(t, 10)
	c := s.send(whole)
	s.wantAnswer(c)
	_ = s.listener.Close()
	drained := make(chan struct{})
	go func() {
		s.pool.Drain(context.Background(), time.Hour)
		close(drained)
	}()
	for toldToClose := false; !toldToClose; {
		_, _ = io.WriteString(c, whole)
		toldToClose = s.wantAnswer(c)
	}
	<-drained
}
