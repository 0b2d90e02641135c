package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	// Imported so that go test does not reuse results once the binary has changed.
	_ "github.com/hookonce/hookonce/internal/cli"
	"github.com/hookonce/hookonce/internal/testbed"
)

// Binary is the path of the program under test. The first call of [NewSite] builds it,
// so a package whose tests all skip builds nothing.
var Binary = keptPath("cmd/hookonce")

var buildBinary = sync.OnceValue(func() error { return buildKept("cmd/hookonce") })

// Main runs the tests, and then stops the servers that they share. Call it from TestMain.
func Main(m *testing.M) {
	if !Race {
		testbed.RunAtOnce(8)
	}
	defer testbed.StopShared()
	m.Run()
}

// Program builds the program in a folder of the repository, and returns its path.
func Program(t testing.TB, folder string) string {
	t.Helper()
	if err := buildKept(folder); err != nil {
		t.Fatal(err)
	}
	return keptPath(folder)
}

// keptPath is where the program in a folder is kept between packages and between runs.
func keptPath(folder string) string {
	variant := "static"
	if Race {
		variant = "race"
	}
	return filepath.Join(moduleDir, ".bin", variant, folder, filepath.Base(folder))
}

// buildKept brings a kept program up to date. Go links it only if its source has changed,
// and the lock makes other packages wait for that instead of doing the same.
func buildKept(folder string) error {
	out := keptPath(folder)
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(out + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return Build(out, folder, speedupFlag)
}

// Build compiles the program in a folder of the repository to the file out. The program is static,
// as a release is, unless the tests have the race detector: then the program has it too.
func Build(out, folder string, flags ...string) error {
	build := exec.Command("go", "build", "-o", out)
	if Race {
		build.Args = append(build.Args, "-race")
	} else {
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	build.Args = append(build.Args, flags...)
	build.Args = append(build.Args, "github.com/hookonce/hookonce/"+folder)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", folder, err, output)
	}
	return nil
}

// watchForRaces makes the test fail if a process of the site reports a data race.
//
// The detector writes each report to a file as soon as it finds the race, so the report
// survives a kill, and does not depend on who reads the process's output or exit status.
func (s *Site) watchForRaces() {
	dir := s.t.TempDir()
	// By default every process would sleep for a second before it exits.
	s.Env["GORACE"] = fmt.Sprintf("atexit_sleep_ms=0 log_path=%q", filepath.Join(dir, "race"))
	s.t.Cleanup(func() {
		reports, err := os.ReadDir(dir)
		if err != nil {
			s.t.Errorf("looking for race reports: %v", err)
		}
		for _, report := range reports {
			text, _ := os.ReadFile(filepath.Join(dir, report.Name()))
			s.t.Errorf("the program under test has a data race:\n%s", text)
		}
	})
}
