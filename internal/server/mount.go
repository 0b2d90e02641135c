package server

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/status"
)

// A mount is a part of the public listener that is not a source's: the console, status URLs, or the files of links.
type mount struct {
	prefix  string // Without a final slash.
	handler http.Handler
}

// mountsOf returns the mounts for c. If its url has a path, they answer whether or not the proxy strips that.
func (s *Server) mountsOf(c *config.Config) (mounts []mount) {
	add := func(prefix string, h http.Handler) {
		if u, err := url.Parse(c.URL); err == nil && u.Path != "" {
			mounts = append(mounts, mount{prefix: u.Path + prefix, handler: h})
		}
		mounts = append(mounts, mount{prefix: prefix, handler: h})
	}
	if s.config.Admin.Path != "" {
		add(s.config.Admin.Path, s.adminRoutes)
	}
	if c.URL != "" {
		add(config.StatusPath, status.Limit(s.inbox.StatusHandler(), s.waits))
	}
	if c.Links != nil {
		add(config.LinkPath, forSlowReaders(c.Links))
	}
	return mounts
}

// holds takes the path as it came, since a key or a file's name in it may have "/../" or "//".
func (m mount) holds(path string) bool {
	rest, ok := strings.CutPrefix(path, m.prefix)
	return ok && (rest == "" || rest[0] == '/')
}

func (m mount) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path != m.prefix:
	case r.Method != http.MethodGet:
		r.URL.Path += "/" // Its handler would otherwise redirect it.
	default:
		// The address is relative, so that it keeps the prefix of a proxy.
		w.Header().Set("Location", "."+m.prefix[strings.LastIndex(m.prefix, "/"):]+"/")
		w.WriteHeader(http.StatusFound)
		return
	}
	http.StripPrefix(m.prefix, m.handler).ServeHTTP(w, r)
}
