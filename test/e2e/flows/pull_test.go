package flows

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const workersToken = "the-token-of-the-worker"

// A pulledEvent is what "events show" promises of an event at a pulled step.
type pulledEvent struct {
	Runs     []rig.Run `json:"runs"`
	Attempts []struct {
		Worker string `json:"worker"`
		Error  string `json:"error"`
	} `json:"attempts"`
}

func showPulled(site *rig.Site, key string) pulledEvent {
	return rig.JSON[pulledEvent](site, "events", "show", key)[0]
}

// A recipe is a configuration of docs/workers.md, running, and the command of its worker.
type recipe struct {
	site    *rig.Site
	server  *rig.Server
	command string
}

func workersManual(t *testing.T, language string) (blocks []string) {
	t.Helper()
	page, err := os.ReadFile(rig.RepoPath("docs/workers.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(block[1]))
	}
	return blocks
}

func startRecipe(t *testing.T, n int) recipe {
	site := rig.NewSite(t)
	delete(site.Env, "HOOKONCE_ADMIN")
	site.Env["GPU_TOKEN"] = workersToken
	site.Env["LAPTOP_TOKEN"] = workersToken
	site.Write("hookonce.yaml", workersManual(t, "yaml")[n])
	return recipe{site: site, server: site.Serve(), command: workersManual(t, "sh")[n]}
}

// startWorker runs the recipe's command, with each of its addresses replaced by one on loopback.
func (r recipe) startWorker(t *testing.T, replacements ...string) *rig.Server {
	t.Helper()
	command := strings.NewReplacer(replacements...).Replace(r.command)
	if strings.Count(command, "://") != strings.Count(command, "://127.0.0.1:") {
		t.Fatalf("the command has an address that is not the test's: %s", command)
	}
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", "exec env "+command)
	cmd.Dir = r.site.Dir
	cmd.Env = r.site.Command().Env
	return r.site.Launch(cmd)
}

// A relay stands before a server, and notes the paths of requests.
type relay struct {
	*httptest.Server
	mu    sync.Mutex
	paths []string
}

func newRelay(t *testing.T, to string) *relay {
	target, err := url.Parse(to)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	r := &relay{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.paths = append(r.paths, req.URL.Path)
		r.mu.Unlock()
		proxy.ServeHTTP(w, req)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *relay) await(t *testing.T, verb string) {
	t.Helper()
	rig.Eventually(t, "a request to "+verb, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.ContainsFunc(r.paths, func(path string) bool { return strings.HasSuffix(path, "/"+verb) })
	})
}

func TestPythonWorkerOfTheManual(t *testing.T) {
	testbed.SkipIfShort(t, "it waits for a lease to be renewed")
	t.Parallel()
	// The one on PATH may be a version manager's script, which needs the tester's environment.
	python, err := exec.Command(testbed.Program(t, "python3"), "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		t.Fatal(err)
	}
	program := workersManual(t, "python")[0]
	if example, err := os.ReadFile(rig.RepoPath("examples/worker/worker.py")); string(example) != program {
		t.Fatalf("the page and the example differ (%v)", err)
	}
	r := startRecipe(t, 0)
	relay := newRelay(t, r.server.URL)
	start := func(program string) *rig.Server {
		r.site.Write("worker.py", program)
		return r.startWorker(t, "python3", strings.TrimSpace(string(python)), "https://hooks.example.com", relay.URL)
	}
	worker := start(program)
	r.server.Deliver("/", rig.Completed("job_1"))
	r.site.AwaitRuns(1, rig.Done)
	rig.Contains(t, string(showPulled(r.site, "job_1").Runs[0].Outputs["upscale"]), `"job_1-4k.mp4"`)
	worker.Kill()

	// The same worker, with work that takes its time and then fails.
	start(strings.Replace(program, `    return {"file"`, `    while not os.path.exists("go"): time.sleep(0.05)
    raise MemoryError("no room on the GPU")
    return {"file"`, 1))
	r.server.Deliver("/", rig.Completed("job_2"))
	relay.await(t, "renew")
	r.site.Write("go", "")
	rig.Eventually(t, "the failure", func() bool { return showPulled(r.site, "job_2").Runs[0].Error != "" })
	rig.Contains(t, showPulled(r.site, "job_2").Runs[0].Error, "no room on the GPU")
}

func TestLaptopOfTheManualGetsWhatCameWhileItWasShut(t *testing.T) {
	t.Parallel()
	r := startRecipe(t, 1)
	received := make(chan string, 10)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- fmt.Sprint(r.Header.Get("Hookonce-Key"), " ", r.Header.Get("Content-Type"), " ", string(body))
	}))
	defer app.Close()
	open := func() *rig.Server {
		return r.startWorker(t, "hookonce work", rig.Binary+" work",
			"https://hooks.example.com", r.server.URL, "http://localhost:3000", app.URL)
	}
	bodyOf := func(n int) string { return fmt.Sprintf("{ \"event\": \"job.failed\", \"job_id\": \"job_%d\" }\n", n) }

	laptop := open()
	r.server.Deliver("/", bodyOf(1))
	laptop.Await(regexp.MustCompile(`job_1 job.failed attempt 1, \S+: done\n`))
	laptop.Stop()
	r.server.Deliver("/", bodyOf(2))
	r.server.Deliver("/", bodyOf(3))
	open()
	r.site.AwaitRuns(3, rig.Done)
	for n := 1; n <= 3; n++ {
		if got, want := <-received, fmt.Sprintf("job_%d application/json %s", n, bodyOf(n)); got != want {
			t.Errorf("the laptop got %q, want %q", got, want)
		}
	}
	if len(received) > 0 {
		t.Errorf("the laptop also got %q", <-received)
	}
}

func TestStepsTokenOpensNothingElseAndIsRotatedByAReload(t *testing.T) {
	t.Parallel()
	const claim, nextToken = "POST /api/v1/work/deliver/gpu/claim", "the-next-token-of-the-worker"
	site := rig.OnePortSite(t, `flows: {deliver: {events: ["*"], steps: [{name: gpu, pull: {token_files: [tokens]}}]}}`)
	site.Write("tokens", workersToken+"\n")
	server := site.Serve()
	as := func(token string) rig.Caller { return rig.Caller{T: t, Base: server.URL + "/hookonce", Token: token} }
	reloads := 0
	reload := func(tokens string) {
		site.Write("tokens", tokens)
		server.Signal(syscall.SIGHUP)
		reloads++
		rig.Eventually(t, "the reload", func() bool { return strings.Count(server.Log(), "reloaded the") == reloads })
	}
	for _, call := range []string{"GET /api/v1/status", "GET /api/v1/events/sume/job_1", "GET /metrics", "GET /"} {
		as(workersToken).Want(http.StatusUnauthorized, call, "")
	}
	for _, token := range []string{rig.OperatorToken, rig.AppToken, nextToken} {
		as(token).Want(http.StatusUnauthorized, claim, "")
	}

	reload(workersToken + "\n" + nextToken + "\n")
	as(nextToken).Want(http.StatusOK, claim, "")
	as(workersToken).Want(http.StatusOK, claim, "")

	// A claim that waits while its token is withdrawn gets no task, and costs none.
	var waiting sync.WaitGroup
	waiting.Go(func() { as(workersToken).Want(http.StatusUnauthorized, claim, `{"wait": "25s"}`) })
	reload(nextToken + "\n")
	server.Deliver("/", rig.Completed("job_1"))
	waiting.Wait()
	rig.Contains(t, as(nextToken).Want(http.StatusOK, claim, `{"wait": "25s"}`).Body, `"attempt":1`)
	if strings.Contains(server.Log(), "token-of-the") {
		t.Error("the log holds a token")
	}
}
