// Package conns bounds the connections of a process's HTTP servers, and ends them gently.
//
// A connection is either busy, from when its request has arrived until the answer
// begins, or waiting for its peer. When room runs out, the one that has waited
// longest is closed. A busy one never is, so no commit loses its answer.
package conns

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/internal/stall"
)

const (
	// progressBytes is how much of a body counts as progress, so that a trickle is none.
	progressBytes = 16 << 10

	lookEvery = 5 * time.Millisecond
)

// A Pool is the open connections of any number of servers.
type Pool struct {
	limit    int64
	gaveWay  func()
	open     atomic.Int64 // Changed only under mu.
	draining atomic.Bool

	mu      sync.Mutex
	waiting stall.Tracker[*conn] // The connections that are not busy.
}

// NewPool returns a pool of at most limit connections, which calls gaveWay for each that it closes to make room.
func NewPool(limit int64, gaveWay func()) *Pool {
	return &Pool{limit: limit, gaveWay: gaveWay}
}

// Limit returns how many connections the pool holds at most.
func (p *Pool) Limit() int64 { return p.limit }

// Listener returns l with its connections in the pool. Their server must be one of [Pool.Watch].
func (p *Pool) Listener(l *net.TCPListener) net.Listener { return &listener{TCPListener: l, pool: p} }

type listener struct {
	*net.TCPListener
	pool   *Pool
	closed atomic.Bool
}

// Accept waits until there is room for the next connection. Those behind it wait in the system's queue.
func (l *listener) Accept() (net.Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &conn{TCPConn: tcp, pool: l.pool}
	for !l.pool.admit(c, l.closed.Load()) {
		if stalled := l.pool.takeStalled(); stalled != nil {
			_ = stalled.TCPConn.Close()
			l.pool.gaveWay()
		} else {
			time.Sleep(lookEvery)
		}
	}
	return c, nil
}

func (l *listener) Close() error {
	l.closed.Store(true)
	return l.TCPListener.Close()
}

// admit adds c if there is room. The last of a listener is let in regardless, so that a stop need not wait.
func (p *Pool) admit(c *conn, isLast bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Load() >= p.limit && !isLast {
		return false
	}
	p.open.Add(1)
	c.idle = true
	p.waiting.Progress(c)
	return true
}

// takeStalled removes the connection that has waited longest, if it has stalled. The caller closes it.
func (p *Pool) takeStalled() *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.waiting.WithoutProgress(stall.After) {
		c.leave()
		return c
	}
	return nil
}

// Drain waits until every connection has ended, or ctx has. The listeners must be closed.
//
// Each answer tells its client to close, and a connection with no request is closed
// once it has had none for linger. http.Server.Shutdown would close it at once, and
// drop a request that was on its way.
func (p *Pool) Drain(ctx context.Context, linger time.Duration) {
	p.draining.Store(true)
	for p.open.Load() > 0 && ctx.Err() == nil {
		for _, c := range p.takeIdle(linger) {
			_ = c.TCPConn.Close()
		}
		time.Sleep(lookEvery)
	}
}

// takeIdle removes the connections that have had no request for so long. The caller closes them.
func (p *Pool) takeIdle(linger time.Duration) (idle []*conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.waiting.WithoutProgress(linger) {
		if c.idle {
			c.leave()
			idle = append(idle, c)
		}
	}
	return idle
}

// A conn is a connection in a pool.
type conn struct {
	*net.TCPConn
	pool *Pool

	// These are guarded by the pool's lock.
	idle bool // It has no request.
	left bool
}

// wait notes that c has made progress, and depends on its peer for more.
func (c *conn) wait(idle bool) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.idle = idle
	if !c.left {
		c.pool.waiting.Progress(c)
	}
}

// beginWork makes c busy, and reports false if it has been closed already.
func (c *conn) beginWork() bool {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.pool.waiting.Remove(c)
	return !c.left
}

// leave gives up c's room. It needs the pool's lock.
func (c *conn) leave() {
	c.pool.waiting.Remove(c)
	if !c.left {
		c.left = true
		c.pool.open.Add(-1)
	}
}

// Write ends the busy time, since a peer that does not read can stall it.
func (c *conn) Write(p []byte) (int, error) {
	c.wait(false)
	return c.TCPConn.Write(p)
}

// ReadFrom is the Write of a piece of a file.
func (c *conn) ReadFrom(r io.Reader) (int64, error) {
	c.wait(false)
	return c.TCPConn.ReadFrom(r)
}

func (c *conn) Close() error {
	c.pool.mu.Lock()
	c.leave()
	c.pool.mu.Unlock()
	return c.TCPConn.Close()
}
