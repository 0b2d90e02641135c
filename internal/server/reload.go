package server

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/server/alert"
	"github.com/hookonce/hookonce/internal/store/audit"
)

// Reload reads the whole configuration again, with its secret files and the TLS
// certificate. If any of it has a mistake, nothing changes.
func (s *Server) Reload() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.notices.Clear(failedReload)
	old := s.current.Load()
	next, err := old.Reload()
	if err != nil {
		s.refuseReload(err)
		return
	}
	next.AddSecretsTo(s.secrets)
	certificate, err := loadCertificate(next.TLSCert, next.TLSKey)
	if err != nil {
		s.log.Error("could not reload the certificate, so the old one stays, as do all other settings", "error", err)
		s.noteFailedReload(err)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := s.router.reconfigure(s.inbox, next, s.mountsOf(next)); err != nil {
		s.refuseReload(err)
		return
	}
	s.current.Store(next)
	s.certificate.replace(certificate)
	s.watchSources(next)
	s.replaceOperators(next)
	if !reflect.DeepEqual(old.Alerts, next.Alerts) || !slices.Equal(old.AlertFlows(), next.AlertFlows()) {
		s.replaceAlerts(next)
	}

	for _, warning := range next.Warnings {
		s.log.Warn(warning)
	}
	s.noteRestart(s.config.NeedsRestart(next))
	s.describeFlows(ctx, next)
	s.describeSources(next)
	s.ops.Record(context.Background(), audit.Reload)
	s.log.Info("reloaded the secrets, sources and flows")
}

func (s *Server) replaceOperators(c *config.Config) {
	if s.guard == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := s.guard.SetOperators(ctx, c.Admin.Operators); err != nil {
		s.log.Error("could not store the changes to operators, so new tokens do not work yet, "+
			"and removed ones may still work on other nodes; reload again", "error", err)
	}
}

func (s *Server) refuseReload(err error) {
	for mistake := range strings.SplitSeq(err.Error(), "\n") {
		s.log.Error("could not reload the settings, so the old ones stay", "error", mistake)
	}
	s.noteFailedReload(err)
}

// The subjects of what a reload tells the status, and so the console.
const (
	failedReload = "reload"
	needsRestart = "restart"
)

func (s *Server) noteFailedReload(err error) {
	mistakes := strings.ReplaceAll(s.secrets.Hide(err.Error()), "\n", "; ")
	s.notices.Set(failedReload, "a node could not reload its settings, so it goes on with the old ones: "+mistakes)
}

func (s *Server) noteRestart(settings []string) {
	s.notices.Clear(needsRestart)
	if len(settings) > 0 {
		notice := "these settings have changed, and take effect only after a restart: " + strings.Join(settings, ", ")
		s.log.Warn(notice)
		s.notices.Set(needsRestart, notice)
	}
}

// newAlerts returns a watcher for the alerts of c, or nil if they are off.
func (s *Server) newAlerts(c *config.Config) *alert.Watcher {
	if c.Alerts == nil {
		return nil
	}
	return alert.New(s.ops, *c.Alerts, s.inbox.Publish, c.AlertFlows(), s.log)
}

func (s *Server) replaceAlerts(c *config.Config) {
	s.alerts.Store(s.newAlerts(c))
	s.alertJob.Wake()
}

// checkAlerts uses the watcher of the current configuration.
func (s *Server) checkAlerts(ctx context.Context) error {
	if watcher := s.alerts.Load(); watcher != nil {
		return watcher.Check(ctx)
	}
	return nil
}
