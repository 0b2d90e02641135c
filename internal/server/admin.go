package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/admin"
)

// openAdmin binds the admin listener, unless its routes have a path on the public one. If
// the default address is busy, and no application or worker depends on it, the server goes on without it.
func (s *Server) openAdmin(ctx context.Context) error {
	c := s.config.Admin
	if c.Off {
		return nil
	}
	if c.Path != "" {
		s.adminURL = cmp.Or(c.URL, cmp.Or(s.config.URL, s.localURL())+c.Path+"/")
		return s.routeAdmin(ctx)
	}
	l, err := s.bind(cmp.Or(c.Listen, config.DefaultAdmin))
	if err != nil && c.Listen == "" && c.AppTokens == nil && !s.config.HasPulledStep() {
		s.log.Warn("going on without the console, admin API and metrics; choose another address with --admin", "error", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; choose another address with --admin, or off", err)
	}
	s.admin = l
	s.adminURL = cmp.Or(c.URL, "http://"+config.Reachable(l.Addr().String())+"/")
	return s.routeAdmin(ctx)
}

// localURL returns where this machine finds the public listener.
func (s *Server) localURL() string {
	scheme, address, _ := strings.Cut(s.URL(), "://")
	return scheme + "://" + config.Reachable(address)
}

func (s *Server) routeAdmin(ctx context.Context) error {
	c := admin.Config{
		Ops:        s.ops,
		Operations: s.inbox.Operations().(ops.Ops).WithProviders(s.providers),
		Operators:  s.config.Admin.Operators,
		Token:      s.config.Admin.Token,
		AppTokens:  func() []string { return s.current.Load().Admin.AppTokens },
		URL:        s.adminURL,
		Public:     s.config.Admin.Path != "",
		Metrics:    s.metrics.Handler(),
		Work:       s.inbox.WorkHandler(),
		Waits:      s.waits,
		Log:        s.log,
		Local:      s.local,
	}
	guarded, err := admin.New(ctx, c)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	if c.Public {
		mux.Handle("/", s.strays.refuseWebhooks(guarded))
	} else {
		mux.Handle("/", underPrefix(s.adminURL, s.strays.refuseWebhooks(guarded)))
		// This needs no token, so it is not offered under a proxy's prefix.
		mux.Handle("GET /metrics", c.Metrics)
	}
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", readiness(s.ops))
	s.adminRoutes = mux
	s.guard = guarded
	return nil
}

// readiness answers whether a delivery would be stored. It needs no token, so it
// writes once a second at most, and does not say why a write failed.
func readiness(o ops.Ops) http.HandlerFunc {
	probe := ops.Cached(time.Second, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, o.Ready(ctx)
	})
	return func(w http.ResponseWriter, _ *http.Request) {
		if _, err := probe(); err != nil {
			http.Error(w, "the store does not take writes", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

// underPrefix serves h whether or not the proxy strips the path of base.
func underPrefix(base string, h http.Handler) http.Handler {
	u, err := url.Parse(base)
	if err != nil || u.Path == "/" {
		return h
	}
	prefix := strings.TrimSuffix(u.Path, "/")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == prefix && r.Method == http.MethodGet:
			http.Redirect(w, r, u.Path, http.StatusFound)
		case strings.HasPrefix(r.URL.Path, u.Path):
			http.StripPrefix(prefix, h).ServeHTTP(w, r)
		default:
			h.ServeHTTP(w, r)
		}
	})
}
