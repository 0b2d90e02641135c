package flows

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// A workshop is a server with the pulled step deliver/gpu, and a machine that has nothing but the step's token.
type workshop struct {
	site, machine *rig.Site
	server        *rig.Server
	console       string
}

func newWorkshop(t *testing.T) *workshop {
	t.Parallel()
	w := &workshop{site: rig.NewSite(t), machine: rig.NewSite(t)}
	w.site.Env["HOOKONCE_ADMIN"] = "127.0.0.1:" + testbed.FreePorts(t, 1)[0] // A restarted server has it again.
	w.site.Write("hookonce.yaml", `flows: {deliver: {events: ["*"], steps: [{name: gpu, pull: `+workersToken+`}]}}`)
	w.server = w.site.Serve()
	w.console = "http://" + w.site.Env["HOOKONCE_ADMIN"]
	w.machine.Env = map[string]string{"PATH": os.Getenv("PATH"), "HOOKONCE_TOKEN": workersToken}
	return w
}

func (w *workshop) work(command string) *rig.Server {
	return w.machine.Launch(w.machine.Command("work", w.console, "deliver/gpu", "--name", "box", "--exec", command))
}

// untilGo is a command that notes its key, and ends when there is a file "go".
const untilGo = `echo "$HOOKONCE_KEY" >> started; until [ -e go ]; do sleep 0.1; done; echo 7`

func (w *workshop) startTask(t *testing.T, key string) {
	t.Helper()
	w.server.Deliver("/", rig.Completed(key))
	rig.Eventually(t, key+" to start", func() bool { return strings.Contains(w.machine.Read("started"), key) })
}

func TestWorkRunsCommandsAndIsNamedEverywhere(t *testing.T) {
	w := newWorkshop(t)
	w.server.Deliver("/", rig.Completed("good"))
	w.server.Deliver("/", rig.Completed("bad"))
	rig.Eventually(t, "the step to lack a worker", func() bool {
		return strings.Contains(w.site.Run("status"), "step deliver/gpu has 2 runs waiting and no worker")
	})
	_, metrics := rig.Get(t, w.console+"/metrics")
	rig.Contains(t, metrics, `hookonce_step_no_worker{flow="deliver",step="gpu"} 1`,
		`hookonce_worker_last_asked_timestamp_seconds{flow="deliver",step="gpu"} 0`)

	w.machine.Env["GPU_TOKEN"] = workersToken
	worker := w.work(`env > env; [ "$HOOKONCE_KEY" = good ] && exec cat; echo no face >&2; exit 65`)
	worker.Await(regexp.MustCompile(`good job.completed attempt 1, \S+: done\n`))
	worker.Await(regexp.MustCompile(`bad job.completed attempt 1, \S+: failed for good: .*no face`))
	if good := showPulled(w.site, "good"); string(good.Runs[0].Outputs["gpu"]) != rig.Completed("good") ||
		good.Attempts[0].Worker != "box" {
		t.Errorf("the event is %+v", good)
	}
	if bad := showPulled(w.site, "bad").Runs[0]; bad.State != rig.Dead || !strings.Contains(bad.Error, "no face") {
		t.Errorf("the run is %+v", bad)
	}
	if env := w.machine.Read("env"); strings.Contains(env, workersToken) || !strings.Contains(env, "IDEMPOTENCY_KEY=") {
		t.Errorf("the command's environment is:\n%s", env)
	}
	if files, _ := os.ReadDir(w.machine.Dir); len(files) != 1 {
		t.Errorf("beside the command's file, the worker left %v", files)
	}

	type status struct {
		Steps []struct {
			Worker  string    `json:"worker"`
			AskedAt time.Time `json:"worker_asked_at"`
		} `json:"steps"`
	}
	rig.Eventually(t, "the status to name the worker", func() bool {
		step := rig.JSON[status](w.site, "status")[0].Steps[0]
		return step.Worker == "box" && !step.AskedAt.IsZero()
	})
	rig.Contains(t, w.site.Run("status"), "worker box last asked")
	rig.Contains(t, w.site.Run("events", "show", "good"), "attempt 1 by box")
	asked := regexp.MustCompile(`worker_last_asked_timestamp_seconds{flow="deliver",step="gpu"} [1-9]`)
	rig.Eventually(t, "the metrics to show the worker", func() bool {
		_, metrics = rig.Get(t, w.console+"/metrics")
		return asked.MatchString(metrics)
	})
	rig.Contains(t, metrics, `hookonce_attempts_total{flow="deliver",outcome="done",step="gpu"} 1`)
}

func TestWorkFinishesItsTaskOnCtrlCThoughTheServerRestarts(t *testing.T) {
	w := newWorkshop(t)
	worker := w.work(untilGo)
	w.startTask(t, "job_1")
	w.server.Deliver("/", rig.Completed("job_2"))
	w.server.Kill()
	worker.Signal(os.Interrupt)
	worker.AwaitLog("stopping after 1 task")
	w.machine.Write("go", "")
	worker.AwaitLog("cannot reach the server")
	w.site.Serve()
	worker.Wait()

	event := showPulled(w.site, "job_1")
	if len(event.Attempts) != 1 || string(event.Runs[0].Outputs["gpu"]) != "7" || w.machine.Read("started") != "job_1\n" {
		t.Errorf("the event is %+v, and the command ran for %q", event, w.machine.Read("started"))
	}
}

func TestWorkStopsATaskWhoseLeaseIsLost(t *testing.T) {
	w := newWorkshop(t)
	w.machine.Hurry()
	worker := w.work(`trap 'echo stopped > signal; exit 1' TERM; ` + untilGo)
	w.startTask(t, "job_1")
	w.site.Run("skip", "job_1")
	worker.AwaitLog("stopped: the lease is lost")
	rig.Contains(t, w.machine.Read("signal"), "stopped")
	w.startTask(t, "job_2")
}

func TestWorkSaysWhatIsWrongWithItsCall(t *testing.T) {
	w := newWorkshop(t)
	fails := func(status int, args string, words ...string) {
		t.Helper()
		w.machine.Fails(status, strings.Fields("work "+strings.Replace(args, "URL", w.console, 1)), words...)
	}
	fails(2, "URL deliver/gpu", "--exec COMMAND or --forward URL")
	fails(2, "URL deliver/gpu --exec python3 upscale.py", "in quotes")
	fails(2, "URL gpu --exec true", "FLOW/STEP")
	fails(2, "deliver/gpu URL --exec true", "console's URL")
	fails(2, "URL deliver/gpu --exec true --concurrency 0", "--concurrency")
	fails(1, "URL deliver/cpu --exec true", "no such step")
	fails(1, w.server.URL+" deliver/gpu --exec true", "use the console's address")

	// The name is never looked up: the request goes to the relay, as the worker's proxy.
	w.machine.Env["HTTP_PROXY"] = newRelay(t, w.console).URL
	w.machine.Env["HOOKONCE_TOKEN"] = "a-token-that-is-wrong"
	fails(1, "http://inbox.invalid deliver/gpu --exec true", "inbox.invalid in plain HTTP", "does not open this step")
	delete(w.machine.Env, "HOOKONCE_TOKEN")
	fails(2, "URL deliver/gpu --exec true", "set HOOKONCE_TOKEN")
}
