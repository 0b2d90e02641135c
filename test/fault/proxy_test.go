package fault

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A treatment is what a proxy does with PostgreSQL's word that a transaction has committed.
type treatment string

const (
	relay      treatment = "relay"
	hangUp     treatment = "hang up"
	fallSilent treatment = "fall silent" // The connection stays open, and nothing more comes.
)

// committed is the message CommandComplete for a COMMIT.
const committed = "C\x00\x00\x00\x0bCOMMIT\x00"

// A proxy stands before PostgreSQL on loopback, and can lose replies to COMMIT, cut its
// clients off or lead them to another server. Its clients must not ask for TLS.
type proxy struct {
	url       string // The value of --db that goes through it.
	treatment atomic.Value
	lost      atomic.Int64

	mu      sync.Mutex
	server  string // Empty while clients are cut off.
	clients map[net.Conn]bool
}

func newProxy(t *testing.T, db database) *proxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	p := &proxy{server: db.addr(t), clients: map[net.Conn]bool{}}
	p.url = strings.Replace(string(db), p.server, l.Addr().String(), 1)
	p.set(relay)
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

func (p *proxy) set(to treatment) { p.treatment.Store(to) }

// cut hangs up on every client, and on each new one until the next call of leadTo.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server = ""
	for client := range p.clients {
		_ = client.Close()
	}
	clear(p.clients)
}

// leadTo connects new clients to the server at a host and port.
func (p *proxy) leadTo(server string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server = server
}

// dial connects to the server for a client.
func (p *proxy) dial(client net.Conn) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.server == "" {
		return nil, errors.New("clients are cut off")
	}
	p.clients[client] = true
	return net.Dial("tcp", p.server)
}

// serve returns when either side hangs up.
func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := p.dial(client)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()

	for replies := bufio.NewReader(server); ; {
		message, err := readMessage(replies)
		if err != nil {
			return
		}
		if how := p.treatment.Load(); how != relay && string(message) == committed {
			p.lost.Add(1)
			if how == fallSilent {
				_, _ = io.Copy(io.Discard, replies)
			}
			return
		}
		if _, err := client.Write(message); err != nil {
			return
		}
	}
}

// readMessage reads a byte of type, a length that counts itself, and the rest.
func readMessage(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(5)
	if err != nil {
		return nil, err
	}
	message := make([]byte, 1+binary.BigEndian.Uint32(head[1:]))
	_, err = io.ReadFull(r, message)
	return message, err
}
