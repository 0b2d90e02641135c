package httpclient

import (
	"net/http"
	"sync"
	"time"
)

// maxConnectionAge is how long a connection is used for new requests.
const maxConnectionAge = time.Minute

// IsUnavailable reports whether a status says that the server cannot serve any request for now.
// A 500 does not: one bad request causes it as readily as a broken server.
func IsUnavailable(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// A Pool is an [http.RoundTripper] that reuses connections, but not for ever.
//
// A host name is looked up only when a connection is made, so a busy connection
// would stay with a server's old address after the server has moved. A Pool
// therefore replaces its connections once a minute, and after any answer for which
// [IsUnavailable] is true. Requests that are under way finish undisturbed.
type Pool struct {
	newTransport func() *http.Transport

	mu      sync.Mutex
	current *http.Transport // Nil if the next request needs a new one.
	expires time.Time
}

// NewPool returns a pool that calls newTransport for each new set of connections.
// The transports should have an IdleConnTimeout, which closes the HTTP/2
// connections that were busy when they were replaced.
func NewPool(newTransport func() *http.Transport) *Pool {
	return &Pool{newTransport: newTransport}
}

// NewTransport returns a transport with the usual settings, for a pool that needs no others.
func NewTransport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: maxConnectionAge}
}

// RoundTrip implements [http.RoundTripper].
func (p *Pool) RoundTrip(req *http.Request) (*http.Response, error) {
	transport := p.transport()
	resp, err := transport.RoundTrip(req)
	if err == nil && IsUnavailable(resp.StatusCode) {
		p.retire(transport)
	}
	return resp, err
}

// CloseIdleConnections closes the connections that no request is using.
func (p *Pool) CloseIdleConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropCurrent()
}

// transport returns the transport for a new request.
func (p *Pool) transport() *http.Transport {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().After(p.expires) {
		p.dropCurrent()
	}
	if p.current == nil {
		p.current = p.newTransport()
		p.expires = time.Now().Add(maxConnectionAge)
	}
	return p.current
}

// retire stops using a transport, unless it has been replaced already.
func (p *Pool) retire(transport *http.Transport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == transport {
		p.dropCurrent()
	}
}

func (p *Pool) dropCurrent() {
	if p.current != nil {
		go p.current.CloseIdleConnections() // To close a TLS connection can take seconds.
		p.current = nil
	}
}
