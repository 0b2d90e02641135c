// Package server puts an inbox on the network and keeps it running.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/maintenance"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/server/admin"
	"github.com/hookonce/hookonce/internal/server/alert"
	"github.com/hookonce/hookonce/internal/server/conns"
	"github.com/hookonce/hookonce/internal/server/handover"
	"github.com/hookonce/hookonce/internal/server/metrics"
	"github.com/hookonce/hookonce/internal/server/traffic"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/health"
)

// A Server is an inbox with its listeners, and all that watches over it.
type Server struct {
	config  *config.Config // As it was at the start.
	log     *slog.Logger
	secrets *secret.Set // Shared with the inbox.
	ops     ops.Ops
	inbox   *hookonce.Inbox
	monitor *traffic.Monitor
	metrics *metrics.Metrics
	router  *router
	strays  *strays
	// notices is where the status learns what the last reload could not do.
	notices *health.Problems

	reloading sync.Mutex
	current   atomic.Pointer[config.Config] // As it was last reloaded.
	alerts    atomic.Pointer[alert.Watcher] // Nil if alerts are off.
	alertJob  *maintenance.Job

	listeners   *handover.Listeners
	connections *conns.Pool
	waits       chan struct{} // It holds a value for each request or stream that is waiting.
	certificate *certificate
	public      net.Listener // Nil if it has nothing to serve.
	admin       net.Listener // Nil if it is off, or has a path on the public one.
	adminURL    string
	adminRoutes http.Handler // Nil if there is no console.
	guard       *admin.Guard // Likewise.
}

// New prepares a server on an open store, and binds its addresses.
func New(ctx context.Context, c *config.Config, opened *hookonce.Store, log *slog.Logger) (*Server, error) {
	s, err := prepare(c, opened, log)
	if err != nil {
		return nil, err
	}
	return s, s.listen(ctx)
}

// prepare does all of [New] but bind the addresses.
func prepare(c *config.Config, opened *hookonce.Store, log *slog.Logger) (*Server, error) {
	log, secrets := secret.Guard(log)
	c.AddSecretsTo(secrets)
	s := &Server{config: c, log: log, secrets: secrets, ops: ops.On(opened).WithLog(log)}
	s.alertJob = maintenance.Alerts(s.checkAlerts, log)
	s.strays = &strays{log: log, observe: s.observeDelivery}
	s.notices = health.ProcessProblems(store.Unwrap(opened))
	s.current.Store(c)
	s.monitor = traffic.New(s.ops)
	s.metrics = metrics.New(s.ops)
	s.watchSources(c)

	settings := c.Inbox()
	settings.Logger = log
	settings.OnDelivery = s.observeDelivery
	settings.OnAttempt = s.observeAttempt
	settings.OnReconcile = s.observeReconcile
	settings.OnCommit = s.metrics.Commit
	inbox, err := hookonce.New(opened, settings)
	if err != nil {
		return nil, err
	}
	s.inbox = inbox
	s.alerts.Store(s.newAlerts(c))
	return s, nil
}

// watchSources tells the metrics and the monitor of the sources of c.
func (s *Server) watchSources(c *config.Config) {
	for _, source := range c.Sources {
		s.metrics.AddSource(source.Name)
		if source.Path != "" {
			s.monitor.SetSecrets(source.Name, source.Secrets)
		}
	}
}

// errReplaced ends a run whose listeners a successor has taken.
var errReplaced = errors.New("a successor has taken over")

// Run serves and works until ctx ends or a successor takes over. It then stops
// accepting, answers the deliveries in hand, and gives running steps their grace period.
func (s *Server) Run(ctx context.Context) error {
	defer s.listeners.Close()
	tookOver, err := s.listeners.Ready()
	if err != nil {
		return err
	}
	if tookOver {
		s.log.Info("took over from the server at " + s.config.Handover)
	}
	s.describe(ctx)
	stopMonitor := s.monitor.Start()
	defer stopMonitor()

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return s.inbox.Run(ctx) })
	g.Go(func() error { return s.serve(ctx) })
	g.Go(func() error { return s.awaitSuccessor(ctx) })
	stopJobs := maintenance.Start(ctx, s.alertJob)
	defer stopJobs()
	if err := g.Wait(); !errors.Is(err, errReplaced) {
		return err
	}
	return nil
}

func (s *Server) awaitSuccessor(ctx context.Context) error {
	failed := func(err error) { s.log.Warn("a successor did not get ready, so this server goes on", "cause", err) }
	if !s.listeners.AwaitSuccessor(ctx, failed) {
		return nil
	}
	s.log.Info("a successor has taken over; finishing the work in hand")
	return errReplaced
}
