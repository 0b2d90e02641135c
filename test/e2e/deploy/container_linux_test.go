package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// emptyImage returns a site that holds only the binary, and a function that prepares
// a call of it as process 1, with the site as its root.
func emptyImage(t *testing.T) (*rig.Site, func(args ...string) *exec.Cmd) {
	t.Helper()
	if testing.Short() || rig.Race {
		t.Skip("it is slow, and needs a static binary")
	}
	site := rig.NewSite(t)
	site.Env["HOME"] = "/"
	if output, err := exec.Command("cp", rig.Binary, site.Path("hookonce")).CombinedOutput(); err != nil {
		t.Fatalf("copying the binary: %v\n%s", err, output)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := site.Command(args...)
		cmd.Path, cmd.Args[0] = "/hookonce", "/hookonce"
		cmd.Dir = "/"
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Chroot:      site.Dir,
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	probe := command("version")
	if err := probe.Start(); err != nil {
		t.Skipf("this machine allows no namespaces: %v", err)
	}
	if err := probe.Wait(); err != nil {
		t.Fatal(err)
	}
	return site, command
}

// processesUnder returns the ids of the descendants of a process, zombies included.
func processesUnder(pid string) (pids []string) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		_, afterName, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(afterName); len(fields) > 1 && fields[1] == pid {
			child := filepath.Base(filepath.Dir(path))
			pids = append(append(pids, child), processesUnder(child)...)
		}
	}
	return pids
}

func TestServesAsProcessOneOfAnEmptyImage(t *testing.T) {
	t.Parallel()
	site, command := emptyImage(t)
	if err := rig.Build(site.Path("orphan"), "test/e2e/deploy/testdata/orphan"); err != nil {
		t.Fatal(err)
	}
	site.Write("hookonce.yaml", "flows:\n  f:\n    events: [job.completed]\n    steps:\n      - exec: [/orphan]\n")
	site.Env["TZ"] = "Asia/Tokyo"
	server := site.Start(command("serve", "--log-format", "json"))
	pid := fmt.Sprint(server.Cmd.Process.Pid)
	atRest := len(processesUnder(pid))

	for i := range 3 {
		server.Deliver("/", rig.Completed(fmt.Sprint("job_", i)))
	}
	site.AwaitRuns(3, rig.Done)
	rig.Eventually(t, "the orphans to be reaped", func() bool { return len(processesUnder(pid)) == atRest })

	server.Signal(syscall.SIGHUP)
	server.Deliver("/", rig.Completed("job_after_reload"))
	server.Stop()
	rig.Contains(t, server.Log(), "+09:00", "stopped")
}

func TestEmptyImageSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	site, command := emptyImage(t)
	site.Write("work.sh", "#!/bin/sh\n")
	site.Write("hookonce.yaml", `flows:
  f:
    events: [job.completed]
    steps:
      - {name: a, exec: echo hello}
      - {name: b, exec: [./work.sh]}
`)
	site.Env["TZ"] = "Asia/Tokio"
	server := site.Start(command("serve"))
	rig.Contains(t, server.Log(), "needs /bin/sh, and this machine has none", "./work.sh needs", `TZ is "Asia/Tokio"`)

	wrongCall := command("serve", "--no-such-flag")
	if err := wrongCall.Run(); wrongCall.ProcessState.ExitCode() != 2 {
		t.Errorf("a wrong call ended with %v", err)
	}
}
