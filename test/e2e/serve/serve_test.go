package serve

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestTenDeliveriesAreOneLineOfWork(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve("--exec", "cat >> jobs.log")

	out := site.Run("send", "--url", server.URL, "--job", "job_1", "--repeat", "10")
	if n := strings.Count(out, "204 No Content"); n != 10 {
		t.Errorf("got %d answers of 204, want 10:\n%s", n, out)
	}
	site.Run("send", "--url", server.URL, "--job", "job_2", "--event", "job.failed")
	site.AwaitRuns(1, rig.Done)
	server.Stop()

	work := site.Read("jobs.log")
	if strings.Count(work, "\n") != 1 || work != site.Run("events", "body", "job_1") {
		t.Errorf("jobs.log is not the one body:\n%s", work)
	}
	if s := site.Status(); s.Events != 2 || s.Duplicates != 9 || s.Nodes != 0 {
		t.Errorf("status is %+v", s)
	}
	if log := server.Log(); strings.Count(log, "listening on") != 1 || strings.Count(log, site.Path("hookonce.db")) != 1 {
		t.Errorf("the log does not say once where it listens and stores:\n%s", log)
	}
	if info, err := os.Stat(site.Path("hookonce.db")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the store is not its owner's alone: %v, %v", info, err)
	}
}

func TestWithoutConfigurationAnyPathIsTheSource(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve()
	for _, path := range []string{"/", "/hooks/sume", "/hooks/sume/", "//hooks//sume", "/healthz", "/a/../b"} {
		server.Deliver(path, rig.Completed("job_1"))
	}
	if events := site.Events(); len(events) != 1 || events[0].Source != "sume" || events[0].Deliveries != 6 {
		t.Errorf("events are %+v", events)
	}
	for _, c := range []struct {
		method, path string
		want         int
	}{{"GET", "/healthz", 200}, {"GET", "/", 401}, {"PUT", "/", 401}, {"POST", "/", 401}, {"GET", "/metrics", 401}} {
		if got := rig.StatusOf(t, c.method, server.URL+c.path); got != c.want {
			t.Errorf("%s %s: got %d, want %d", c.method, c.path, got, c.want)
		}
	}
	rig.WantStatus(t, server.URL, "another", http.StatusUnauthorized)
	server.AwaitLog("its signature does not match")
}

func TestShutdownLetsAStepFinish(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve("--grace", "1m", "--exec", "echo > started; until [ -e go ]; do sleep 0.05; done")
	server.Deliver("/", rig.Completed("job_1"))
	rig.Eventually(t, "the step to start", func() bool { return site.Read("started") != "" })

	server.Signal(syscall.SIGTERM)
	rig.Eventually(t, "the server to stop accepting", func() bool {
		_, err := rig.Post(rig.Client, server.URL, rig.Secret, rig.Completed("job_1"))
		return err != nil
	})
	site.Write("go", "")
	server.Wait()
	if d := site.Show("job_1"); d.Runs[0].State != rig.Done || len(d.Attempts) != 1 {
		t.Errorf("got %+v", d)
	}
}

func TestShutdownGivesBackAStepThatOutlastsTheGrace(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	script := `echo $HOOKONCE_IDEMPOTENCY_KEY >> keys; [ $HOOKONCE_ATTEMPT = 2 ] || sleep 600`
	server := site.Serve("--grace", "50ms", "--exec", script)
	server.Deliver("/", rig.Completed("job_1"))
	rig.Eventually(t, "the step to start", func() bool { return site.Read("keys") != "" })
	server.Stop()
	if run := site.Show("job_1").Runs[0]; run.State != rig.Waiting {
		t.Fatalf("after shutdown the run is %+v", run)
	}

	site.Serve("--exec", script)
	site.AwaitRuns(1, rig.Done)
	if keys := strings.Fields(site.Read("keys")); len(keys) != 2 || keys[0] != keys[1] {
		t.Errorf("the attempts had the idempotency keys %q", keys)
	}
}

func TestCommandSeesItsEventAndNoSecret(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["COPY_OF_SECRET"], site.Env["MINE"] = rig.Secret, "kept"
	server := site.Serve("--exec", "env > env.txt; echo no good >&2; exit 65")
	server.Deliver("/", rig.Completed("$(touch pwned)"))
	site.AwaitRuns(1, rig.Dead)

	env := site.Read("env.txt")
	rig.Contains(t, env, "HOOKONCE_KEY=$(touch pwned)\n", "HOOKONCE_SOURCE=sume\n", "HOOKONCE_TYPE=job.completed\n", "MINE=kept\n")
	if strings.Contains(env+server.Log(), rig.Secret) {
		t.Errorf("the secret got out:\n%s\n%s", env, server.Log())
	}
	rig.Contains(t, site.Run("events", "show", "$(touch pwned)"), "dead at exec", "exit status 65: no good")
}

func TestBusyPortIsAClearError(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	address := strings.TrimPrefix(site.Serve().URL, "http://")
	site.Fails(1, []string{"serve", "--listen", address}, "address already in use", "--listen")
}
