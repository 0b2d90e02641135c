package rig

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
)

// A Server is a running binary.
type Server struct {
	// URL is where it takes webhooks, without a final slash.
	URL string
	Cmd *exec.Cmd

	t      testing.TB
	log    lockedBuffer
	exited chan struct{}
}

var listening = regexp.MustCompile(`listening on (https?://[0-9.:]+)/`)

// Serve starts hookonce serve and waits until it listens.
func (s *Site) Serve(args ...string) *Server {
	s.t.Helper()
	return s.Start(s.Command(append([]string{"serve"}, args...)...))
}

// Start is like Serve, for a command that the caller has prepared.
func (s *Site) Start(cmd *exec.Cmd) *Server {
	s.t.Helper()
	server := s.Launch(cmd)
	server.AwaitListening()
	s.useServer(server)
	return server
}

// AwaitListening waits until a launched server listens, and sets its URL.
func (s *Server) AwaitListening() {
	s.t.Helper()
	s.URL = s.Await(listening)[1]
}

// Launch starts a process and does not wait for it to listen. It is killed when the test ends.
func (s *Site) Launch(cmd *exec.Cmd) *Server {
	s.t.Helper()
	server := &Server{Cmd: cmd, t: s.t, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &server.log, &server.log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(server.exited)
	}()
	s.t.Cleanup(func() {
		server.Kill()
		if s.t.Failed() {
			log := server.Log()
			s.t.Logf("the log of process %d ends:\n%s", cmd.Process.Pid, log[max(0, len(log)-4000):])
		}
	})
	return server
}

// Await waits for the log to match, and returns the match with its groups.
func (s *Server) Await(pattern *regexp.Regexp) (match []string) {
	s.t.Helper()
	Eventually(s.t, "the log to say "+pattern.String(), func() bool {
		exited := s.Exited() // Asked first, so that the log of a process that has exited is complete.
		match = pattern.FindStringSubmatch(s.Log())
		if match == nil && exited {
			s.t.Fatalf("the server exited, and its log does not say %s", pattern)
		}
		return match != nil
	})
	return match
}

// AwaitLog waits for the log to hold text.
func (s *Server) AwaitLog(text string) {
	s.t.Helper()
	s.Await(regexp.MustCompile(regexp.QuoteMeta(text)))
}

var consoleAt = regexp.MustCompile(`console at (http://[0-9.:]+)/`)

// ConsoleURL waits for the admin listener, and returns its URL without a final slash.
func (s *Server) ConsoleURL() string {
	s.t.Helper()
	return s.Await(consoleAt)[1]
}

// Reload replaces the site's configuration file, and waits until the server has taken it.
func (s *Site) Reload(server *Server, configuration string) {
	s.t.Helper()
	before := len(server.Log())
	s.Write("hookonce.yaml", configuration)
	server.Signal(syscall.SIGHUP)
	Eventually(s.t, "the reload", func() bool {
		log := server.Log()[before:]
		if strings.Contains(log, "could not reload") {
			s.t.Fatalf("the reload was refused:\n%s", log)
		}
		return strings.Contains(log, "reloaded the secrets, sources and flows")
	})
}

// Log returns what the server has written so far.
func (s *Server) Log() string { return s.log.String() }

// Exited reports whether the process has ended.
func (s *Server) Exited() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

// Signal sends the server a signal.
func (s *Server) Signal(signal os.Signal) {
	s.t.Helper()
	if err := s.Cmd.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

// Stop sends SIGTERM and waits for a clean exit.
func (s *Server) Stop() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	s.Wait()
}

// Wait waits for a clean exit.
func (s *Server) Wait() {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(testbed.Patience):
		s.t.Fatal("the server did not stop")
	}
	if !s.Cmd.ProcessState.Success() {
		s.t.Fatalf("the server ended with %v", s.Cmd.ProcessState)
	}
}

// Kill sends SIGKILL and waits for the process to end.
func (s *Server) Kill() {
	_ = s.Cmd.Process.Kill()
	<-s.exited
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
