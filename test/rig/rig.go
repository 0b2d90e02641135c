// Package rig drives the built binary from outside, as its users do.
package rig

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
)

// Secret is the signing secret of every site, unless a test sets another.
const Secret = "rig-s3cret-5f1c"

// SecretVariable is the environment variable that holds Sume's signing secret.
const SecretVariable = "SUME_COM_WEBHOOK_SIGNING_SECRET"

// A Site is a folder and an environment in which to run the binary. Nothing of
// the tester's own environment gets in but PATH.
type Site struct {
	Dir string
	Env map[string]string

	t       testing.TB
	speedup int
	remote  *remote // It is nil if commands work on the store.
}

// NewSite returns an empty site whose servers listen on a free loopback port.
func NewSite(t testing.TB) *Site {
	t.Helper()
	if err := buildBinary(); err != nil {
		t.Fatal(err)
	}
	return emptySite(t)
}

func emptySite(t testing.TB) *Site {
	dir := t.TempDir()
	s := &Site{Dir: dir, t: t, speedup: 1, Env: map[string]string{
		"PATH":            os.Getenv("PATH"),
		"HOME":            dir,
		"HOOKONCE_LISTEN": "127.0.0.1:0",
		"HOOKONCE_ADMIN":  "off",
		SecretVariable:    Secret,
	}}
	if Race {
		s.watchForRaces()
	}
	return s
}

// Path returns the path of a file in the site.
func (s *Site) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write makes a file in the site, which may be a script.
func (s *Site) Write(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(s.Path(name), []byte(content), 0o700); err != nil {
		s.t.Fatal(err)
	}
}

// Read returns a file of the site, or "" if there is none.
func (s *Site) Read(name string) string {
	content, _ := os.ReadFile(s.Path(name))
	return string(content)
}

// Command prepares a call of the binary.
func (s *Site) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), Binary, args...)
	cmd.Dir = s.Dir
	cmd.Env = append(s.environ(), s.remote.variablesFor(args)...)
	return cmd
}

func (s *Site) environ() []string {
	var variables []string
	for name, value := range s.Env {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// A Result is how a call ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Try calls the binary and waits for it.
func (s *Site) Try(args ...string) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	timeout := time.AfterFunc(testbed.Patience, func() { _ = cmd.Process.Kill() })
	defer timeout.Stop()
	if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatal(err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// Run calls the binary, which must succeed, and returns its standard output.
func (s *Site) Run(args ...string) string {
	s.t.Helper()
	r := s.Try(args...)
	if r.Status != 0 {
		s.t.Fatalf("hookonce %s: exit %d\n%s", strings.Join(args, " "), r.Status, r.Stderr)
	}
	return r.Stdout
}

// Fails calls the binary, which must exit with status and say each of words.
func (s *Site) Fails(status int, args []string, words ...string) {
	s.t.Helper()
	r := s.Try(args...)
	if r.Status != status {
		s.t.Errorf("hookonce %s: exit %d, want %d\n%s", strings.Join(args, " "), r.Status, status, r.Stderr)
	}
	Contains(s.t, r.Stderr, words...)
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	testbed.Eventually(t, what, holds)
}

// Contains fails the test unless text holds each of words.
func Contains(t testing.TB, text string, words ...string) {
	t.Helper()
	testbed.Contains(t, text, words...)
}

// Lines splits a command's output, or a file that steps have appended to, into lines.
func Lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }
