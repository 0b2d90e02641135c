package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/store"
)

const (
	retryStoreEvery = time.Second
	logWaitEvery    = time.Minute
)

// An Opener opens the server's store.
type Opener func(context.Context) (*hookonce.Store, error)

// WhenStoreIsReady is like [New], but opens the store itself; the caller closes it.
//
// While the database is down, or an older node is running on a store that needs an upgrade, it
// waits and answers 503. To exit would not do: platforms give up after a few restarts.
func WhenStoreIsReady(
	ctx context.Context, c *config.Config, open Opener, log *slog.Logger,
) (*Server, *hookonce.Store, error) {
	certificate, err := loadCertificate(c.TLSCert, c.TLSKey)
	if err != nil {
		return nil, nil, err
	}
	waiting := &standby{config: c, certificate: certificate, log: log, listeners: map[string]net.Listener{}}
	defer waiting.close()

	var loggedAt time.Time
	for {
		s, opened, err := tryToStart(ctx, open, waiting)
		if !isWorthWaiting(err) {
			return s, opened, err
		}
		waiting.listen()
		if time.Since(loggedAt) > logWaitEvery {
			log.Warn("waiting for the store, and answering 503 meanwhile", "cause", err.Error())
			loggedAt = time.Now()
		}
		select {
		case <-time.After(retryStoreEvery):
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func isWorthWaiting(err error) bool {
	return errors.Is(err, store.ErrUnreachable) || errors.Is(err, store.ErrOlderNode)
}

func tryToStart(ctx context.Context, open Opener, waiting *standby) (*Server, *hookonce.Store, error) {
	opened, err := open(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := prepare(waiting.config, opened, waiting.log)
	if err == nil {
		waiting.close()
		err = s.listen(ctx)
	}
	if err != nil {
		return nil, nil, errors.Join(err, opened.Close())
	}
	return s, opened, nil
}

// A standby answers on a server's addresses until the server can.
type standby struct {
	config      *config.Config
	certificate *certificate
	log         *slog.Logger
	listeners   map[string]net.Listener // By the name of the setting that gives the address.
}

// listen binds those of the addresses that it does not have yet.
func (s *standby) listen() {
	if s.config.NeedsListener() {
		s.listenOn("listen", s.config.Listen, s.certificate)
	}
	if admin := s.config.Admin; !admin.Off && admin.Path == "" {
		s.listenOn("admin", cmp.Or(admin.Listen, config.DefaultAdmin), nil)
	}
}

// listenOn does without an address that is busy, since the server that this one is to
// replace may still have it. If it stays busy, the start reports that in the end.
func (s *standby) listenOn(setting, address string, certificate *certificate) {
	if s.listeners[setting] != nil {
		return
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return
	}
	server := &http.Server{
		Handler:      s,
		ReadTimeout:  readTimeout,
		WriteTimeout: writeTimeout,
		ErrorLog:     errorLog(s.log),
	}
	server.SetKeepAlivesEnabled(false)
	s.listeners[setting] = listener
	go func() { _ = server.Serve(certificate.wrap(listener)) }()
}

func (s *standby) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isHealthCheck := r.URL.Path == "/healthz" || r.URL.Path == s.config.Admin.Path+"/healthz"
	if isHealthCheck && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		_, _ = io.WriteString(w, "ok\n") // The process is alive, and a restart would not help.
		return
	}
	w.Header().Set("Retry-After", "5")
	http.Error(w, "the server is waiting for its store", http.StatusServiceUnavailable)
}

// close frees the addresses. Requests that have arrived still get their answer.
func (s *standby) close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	clear(s.listeners)
}
