package rig

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// BothWays runs a test twice, in parallel. The first time, its commands work on the store. The second time
// they go through the site's latest server while that is running, and could not find the store if they tried.
func BothWays(t *testing.T, test func(*testing.T, *Site)) {
	t.Parallel()
	t.Run("on the store", func(t *testing.T) {
		t.Parallel()
		test(t, NewSite(t))
	})
	t.Run("through a server", func(t *testing.T) {
		t.Parallel()
		site := NewSite(t)
		site.Env["HOOKONCE_ADMIN"] = "127.0.0.1:0"
		site.remote = new(remote)
		test(t, site)
		if site.remote.calls == 0 {
			t.Error("no command went through a server")
		}
	})
}

// A remote is the server that a site's commands go through.
type remote struct {
	server     *Server
	url, token string
	calls      int
}

var consoleURL = regexp.MustCompile(`console at (\S+);`)

// useServer sends later commands through a server, if the site is one of [BothWays] that does so.
func (s *Site) useServer(server *Server) {
	if s.remote == nil {
		return
	}
	s.remote.server = nil
	s.remote.url = server.Await(consoleURL)[1]
	if s.remote.token = s.Env["HOOKONCE_ADMIN_TOKEN"]; s.remote.token == "" {
		s.remote.token = strings.TrimSpace(s.Run("console", "--token"))
	}
	s.remote.server = server
}

// variablesFor returns the variables that send a command through the server, if it is to go that way.
func (r *remote) variablesFor(args []string) []string {
	needsStore := len(args) == 0 || args[0] == "serve" || args[0] == "copy" || slices.Contains(args, "--db")
	if r == nil || r.server == nil || r.server.Exited() || needsStore {
		return nil
	}
	r.calls++
	return []string{"HOOKONCE_SERVER=" + r.url, "HOOKONCE_TOKEN=" + r.token, "HOOKONCE_DB=/dev/null/no.db"}
}
