// Package testbed starts real servers for tests. Each listens on free loopback
// ports only, keeps its data in a temporary folder, and ends with its test.
// With -short, a test that asks for PostgreSQL or S3 is skipped.
package testbed

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// SkipIfShort skips a slow test under -short, in CI too. The reason says what makes it slow.
func SkipIfShort(t testing.TB, reason string) {
	t.Helper()
	// The benchmark also starts servers, and outside a test testing.Short panics.
	if testing.Testing() && testing.Short() {
		t.Skip("too slow for -short: " + reason)
	}
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not on PATH")
	}
	return path
}

// Missing skips a test that lacks a program. In CI it fails the test, since a skip would go unseen.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// FreePorts returns n different loopback ports that are free. They lie below the range from which
// the kernel assigns ports, so no outgoing connection or listener on port 0 can take one before it
// is used. Only another call that draws the same number can.
func FreePorts(t testing.TB, n int) []string {
	t.Helper()
	const lowest, ephemeral = 10000, 32768
	var ports []string
	for len(ports) < n {
		port := strconv.Itoa(lowest + rand.IntN(ephemeral-lowest))
		l, err := net.Listen("tcp", "127.0.0.1:"+port)
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		ports = append(ports, port)
	}
	return ports
}

// shortTempDir is like t.TempDir, but its path leaves room for a Unix socket's name.
func shortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "testbed") //nolint:usetesting // t.TempDir has the test's whole name in it.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// A process is a server that runs as a child.
type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// start runs cmd until the test ends, with its output in a file in cmd.Dir.
func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, log: filepath.Join(cmd.Dir, "output.log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
	})
	return p
}

// await calls ready until it returns nil. It reports false if the process exits first.
func (p *process) await(t testing.TB, ready func() error) bool {
	t.Helper()
	deadline := time.After(Patience)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-p.exited:
			t.Logf("%s exited:\n%s", p.cmd.Path, p.output())
			return false
		case <-deadline:
			t.Fatalf("%s is not ready after %v: %v\n%s", p.cmd.Path, Patience, err, p.output())
		case <-time.After(100 * time.Millisecond):
		}
	}
	return true
}

// output returns the end of what the process has printed.
func (p *process) output() []byte {
	text, _ := os.ReadFile(p.log)
	return text[max(0, len(text)-4<<10):]
}
