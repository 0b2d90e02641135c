package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/server/conns"
	"github.com/hookonce/hookonce/internal/server/handover"
)

const (
	// readTimeout is how long a request may take to arrive.
	readTimeout = 10 * time.Second
	// writeTimeout is how long an answer may take, unless its handler asks for more.
	writeTimeout = time.Minute
	// drainWithin is how long a server that stops waits for the requests in hand.
	drainWithin = 10 * time.Second
	// drainAfterGrace shortens that wait when the grace period is short, since a kill is then near.
	drainAfterGrace = 2 * time.Second
	// lingerForSuccessor is how long a server that has been replaced keeps an idle
	// connection, so that a sender at work is told to close it and is not cut off.
	lingerForSuccessor = time.Second
)

// listen binds the server's addresses, or inherits them from a predecessor.
func (s *Server) listen(ctx context.Context) (err error) {
	s.connections, err = newConnectionPool(s.log)
	if err != nil {
		return err
	}
	s.waits = make(chan struct{}, s.connections.Limit()*3/4) // The other connections are kept for deliveries.
	s.certificate, err = loadCertificate(s.config.TLSCert, s.config.TLSKey)
	if err != nil {
		return err
	}
	s.listeners, err = handover.Inherit(s.config.Handover)
	if err != nil {
		return err
	}
	err = s.openPublic()
	if err == nil {
		err = s.openAdmin(ctx)
	}
	if err != nil {
		s.listeners.Close()
		return err
	}
	s.router = &router{
		strays: s.strays,
		routes: routesOf(s.inbox, s.config.Sources),
		mounts: s.mountsOf(s.config),
	}
	return nil
}

// newConnectionPool gives connections half of the descriptors. The rest are for the store and the steps.
func newConnectionPool(log *slog.Logger) (*conns.Pool, error) {
	var descriptors syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors); err != nil {
		return nil, fmt.Errorf("reading the limit on open files: %w", err)
	}
	limit := int64(min(descriptors.Cur, math.MaxInt32) / 2)
	var throttled safetext.ThrottledLog
	return conns.NewPool(limit, func() {
		throttled.Print(log, slog.LevelWarn, "closed an idle or stalled connection to make room; "+
			"connections may take half of the limit on open files (ulimit -n)", "connections", limit)
	}), nil
}

func (s *Server) bind(address string) (net.Listener, error) {
	l, err := s.listeners.Listen(address)
	if err != nil {
		return nil, err
	}
	return s.connections.Listener(l), nil
}

// openPublic binds the listener for webhooks, unless it has nothing to serve.
func (s *Server) openPublic() error {
	if !s.config.NeedsListener() {
		return nil
	}
	listener, err := s.bind(s.config.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.public = s.certificate.wrap(listener)
	return nil
}

// URL returns where the server takes webhooks.
func (s *Server) URL() string {
	if s.certificate != nil {
		return "https://" + s.public.Addr().String()
	}
	return "http://" + s.public.Addr().String()
}

// serve answers requests on both listeners until ctx ends, and then those in hand.
func (s *Server) serve(ctx context.Context) error {
	accepting, ctx := errgroup.WithContext(ctx)
	var servers []*http.Server
	start := func(l net.Listener, h http.Handler) {
		server := s.newHTTPServer(h)
		servers = append(servers, server)
		context.AfterFunc(ctx, func() { _ = l.Close() })
		accepting.Go(func() error {
			if err := server.Serve(l); ctx.Err() == nil {
				return err
			}
			return nil
		})
	}
	if s.public != nil {
		start(s.public, s.router)
	}
	if s.admin != nil {
		start(s.admin, s.adminRoutes)
	}
	err := accepting.Wait()

	var linger time.Duration
	if errors.Is(context.Cause(ctx), errReplaced) {
		linger = lingerForSuccessor
	}
	patience := min(drainWithin, cmp.Or(s.config.Grace, drainWithin)+drainAfterGrace)
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	s.connections.Drain(draining, linger)
	for _, server := range servers {
		_ = server.Close() // What is left was not acknowledged, and will come again.
	}
	return err
}

func (s *Server) newHTTPServer(h http.Handler) *http.Server {
	server := &http.Server{
		Handler:                      h,
		ReadTimeout:                  readTimeout,
		WriteTimeout:                 writeTimeout,
		IdleTimeout:                  2 * time.Minute,
		MaxHeaderBytes:               32 << 10,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     errorLog(s.log),
	}
	s.connections.Watch(server)
	return server
}
