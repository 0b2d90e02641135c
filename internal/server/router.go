package server

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/safetext"
)

// A router finds the source of a request by the longest prefix of its path.
// Unlike http.ServeMux it never redirects: senders take a 3xx for a failure.
type router struct {
	strays *strays

	mu     sync.RWMutex
	routes []route // Longest first.
	mounts []mount // They go before any source, such as one that takes every path.
}

type route struct {
	prefix  string // Without a final slash, so the root is "".
	handler http.Handler
}

func routesOf(inbox *hookonce.Inbox, sources []config.Source) (routes []route) {
	for _, s := range sources {
		if s.Path != "" {
			routes = append(routes, route{prefix: strings.TrimSuffix(s.Path, "/"), handler: inbox.Handler(s.Name)})
		}
	}
	slices.SortFunc(routes, func(a, b route) int { return len(b.prefix) - len(a.prefix) })
	return routes
}

// reconfigure gives the inbox the sources and flows of c. New requests wait until their routes agree with it.
func (rt *router) reconfigure(inbox *hookonce.Inbox, c *config.Config, mounts []mount) error {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	settings := c.Inbox()
	if err := inbox.Reconfigure(settings.Sources, settings.Flows); err != nil {
		return err
	}
	rt.routes = routesOf(inbox, c.Sources)
	rt.mounts = mounts
	return nil
}

// find returns the handler for a path, which is given as it came and cleaned. It is nil if there is none.
func (rt *router) find(path, clean string) http.Handler {
	rt.mu.RLock()
	defer rt.mu.RUnlock()
	for _, m := range rt.mounts {
		if m.holds(path) {
			return m
		}
	}
	for _, route := range rt.routes {
		if rest, ok := strings.CutPrefix(clean, route.prefix); ok && (rest == "" || rest[0] == '/') {
			return route.handler
		}
	}
	return nil
}

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = nameSender(r)
	clean := path.Clean("/" + r.URL.Path)
	if clean == "/healthz" && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		_, _ = io.WriteString(w, "ok\n")
		return
	}
	handler := rt.find(r.URL.Path, clean)
	if _, isMount := handler.(mount); !isMount && looksLikeAPI(r) {
		w = apiHint{ResponseWriter: w}
	}
	if handler != nil {
		handler.ServeHTTP(w, r)
		return
	}
	rt.strays.reject(r, fmt.Errorf("no source has its path, %s", safetext.Clip(clean, 200)))
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusNotFound)
}
