// Package upgrade checks that going from an earlier store format to the present one is safe.
//
// It runs the last release, which it builds from the repository's history, and then
// the present binary on the same store. Where the history lacks that commit, as in a
// shallow clone, only the tests on the fixtures of test/format are left.
package upgrade

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// release is the commit of the last release, and releaseFormat the format of its stores.
const (
	release       = "8105a524cff5c13a56d84cde22df05f665c5a1ea"
	releaseFormat = 2
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped: building an earlier release is too slow for -short")
		return
	}
	rig.Main(m)
}

// releaseBinary is kept between runs, since its source never changes.
var releaseBinary = rig.RepoPath("test/.bin/release-" + release)

var historyHasRelease = sync.OnceValue(func() bool {
	return exec.Command("git", "cat-file", "-e", release+"^{commit}").Run() == nil
})

var buildRelease = sync.OnceValue(func() error {
	if _, err := os.Stat(releaseBinary); err == nil {
		return nil
	}
	dir, err := os.MkdirTemp("", "hookonce-release")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	archive := filepath.Join(dir, "source.tar")
	for _, args := range [][]string{
		{"git", "-C", rig.RepoPath("."), "archive", "-o", archive, release},
		{"tar", "-C", dir, "-xf", archive},
		{"go", "-C", dir, "build", "-buildvcs=false", "-o", releaseBinary + ".partial", "./cmd/hookonce"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building the release: %s: %w\n%s", cmd, err, output)
		}
	}
	return os.Rename(releaseBinary+".partial", releaseBinary)
})

// oldCommand prepares a call of the release's binary in a site.
func oldCommand(t *testing.T, site *rig.Site, args ...string) *exec.Cmd {
	t.Helper()
	if !historyHasRelease() {
		t.Skip("the history lacks the commit " + release)
	}
	check(t, buildRelease())
	cmd := site.Command(args...)
	cmd.Path = releaseBinary
	return cmd
}

// runOld calls the release's binary, which must succeed.
func runOld(t *testing.T, site *rig.Site, args ...string) {
	t.Helper()
	if output, err := oldCommand(t, site, args...).CombinedOutput(); err != nil {
		t.Fatalf("the old binary's %v: %v\n%s", args, err, output)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
