package httpclient

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// A movingServer is a host name whose address changes. Its old address goes on
// answering with one status, and its new one answers 200.
type movingServer struct {
	t     *testing.T
	pool  *Pool
	url   string
	moved atomic.Bool
	dials atomic.Int64
}

func newMovingServer(t *testing.T, http2 bool, oldStatus int) *movingServer {
	s := &movingServer{t: t}
	start := func(statusAfterMove int) *httptest.Server {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if s.moved.Load() {
				w.WriteHeader(statusAfterMove)
			}
		}))
		server.EnableHTTP2 = http2
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	before, after := start(oldStatus), start(http.StatusOK)
	s.url = before.URL
	s.pool = NewPool(func() *http.Transport {
		transport := before.Client().Transport.(*http.Transport).Clone()
		transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			s.dials.Add(1)
			server := before
			if s.moved.Load() {
				server = after
			}
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		}
		return transport
	})
	return s
}

func (s *movingServer) wantStatus(want int) {
	s.t.Helper()
	resp, err := (&http.Client{Transport: s.pool}).Get(s.url)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	if resp.StatusCode != want {
		s.t.Fatalf("got status %d, want %d", resp.StatusCode, want)
	}
}

func TestPoolFollowsAServerWhoseOldAddressIsUnavailable(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		s := newMovingServer(t, http2, http.StatusServiceUnavailable)
		s.wantStatus(http.StatusOK)
		s.moved.Store(true)
		s.wantStatus(http.StatusServiceUnavailable)
		s.wantStatus(http.StatusOK)
		s.wantStatus(http.StatusOK)
		if dials := s.dials.Load(); dials != 2 {
			t.Errorf("made %d connections, want 2", dials)
		}
	}
}

func TestPoolLeavesAnyOldAddressOnceItsConnectionsExpire(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		s := newMovingServer(t, http2, http.StatusNotFound)
		s.wantStatus(http.StatusOK)
		s.moved.Store(true)
		s.wantStatus(http.StatusNotFound)
		s.wantStatus(http.StatusNotFound)
		s.pool.expires = s.pool.expires.Add(-maxConnectionAge - time.Second)
		s.wantStatus(http.StatusOK)
	}
}
