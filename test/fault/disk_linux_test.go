package fault

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hookonce/hookonce/test/rig"
)

func TestFullDiskGives503UntilThereIsSpace(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	ballast := filepath.Join(disk, "ballast")
	r := newTrial(t, sqliteIn(disk))
	r.runOutOfSpace(r.start(), "disk is full", func() { fill(t, ballast) }, func() { check(t, os.Remove(ballast)) })
}

// This needs no privilege, and fails a write in the middle as a quota would.
func TestFileSizeLimitGives503UntilItIsLifted(t *testing.T) {
	t.Parallel()
	r := newTrial(t, newSQLite(t))
	node := r.start()
	var usual unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	limit := func(size uint64) {
		check(t, unix.Prlimit(node.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: usual.Max}, nil))
	}
	r.runOutOfSpace(node, "disk I/O error", func() { limit(1 + r.rand.Uint64N(100_000)) }, func() { limit(usual.Cur) })
}

func (r *trial) runOutOfSpace(node *rig.Server, cause string, take, giveBack func()) {
	r.t.Helper()
	n := rounds(2, 20)
	r.load.begin()
	for range n {
		r.awaitProgress()
		take()
		// The log may still have room that it took earlier.
		rig.Eventually(r.t, "a 503", func() bool { return r.load.deliver(node, r.load.newKey()) == http.StatusServiceUnavailable })
		r.dawdle(500 * time.Millisecond)
		giveBack()
	}
	r.awaitProgress()
	node.AwaitLog(cause)
	r.verifyNoRepeat(n)
}

// smallDisk mounts a file system that a test can fill. That takes root, which CI
// may have to get from sudo.
func smallDisk(t *testing.T) (dir string) {
	t.Helper()
	asRoot := func(args ...string) error {
		if os.Geteuid() != 0 && os.Getenv("CI") == "true" {
			args = append([]string{"sudo", "-n"}, args...)
		}
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %w: %s", args, err, out)
		}
		return nil
	}
	dir = t.TempDir()
	if err := asRoot("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", dir); err != nil {
		// A container may forbid it even to root, so CI too has to do with the limit on file size.
		t.Skipf("cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() { check(t, asRoot("umount", "--lazy", dir)) })
	return dir
}

// fill makes a file that takes all the space there is.
func fill(t *testing.T, path string) {
	t.Helper()
	f, err := os.Create(path)
	check(t, err)
	defer f.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
}

func TestFileThatDoesNotFitLeavesTheStoreRoom(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	r := newTrial(t, sqliteIn(disk))
	endless := newBackend(t, func(w http.ResponseWriter, _ *http.Request) {
		_, err := fmt.Fprint(w, rig.Picture)
		for chunk := make([]byte, 1<<16); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	r.site.Write("hookonce.yaml", fmt.Sprintf(
		"flows: {f: {events: [job.completed], steps: [{save: {to: %q, allow_private: true}, retry: {first: 1ms, max: 1ms}}]}}",
		filepath.Join(disk, "media")))
	node := r.site.Serve()
	node.Deliver("/", rig.CompletedWith("job_1", strings.TrimSuffix(endless, "/"), "a"))
	for i := range 100 {
		node.Deliver("/", fmt.Sprintf(`{"event":"job.failed","job_id":"other_%d"}`, i))
	}
	node.AwaitLog("kept free for the store")
}
