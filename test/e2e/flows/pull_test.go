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
	"strings"
	"sync"
	"syscall"
	"testing"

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

func startLaptopRecipe(t *testing.T) recipe {
	site := rig.NewSite(t)
	delete(site.Env, "HOOKONCE_ADMIN")
	site.Env["LAPTOP_TOKEN"] = workersToken
	site.Write("hookonce.yaml", workersManual(t, "yaml")[1])
	return recipe{site: site, server: site.Serve(), command: workersManual(t, "sh")[0]}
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

// newRelay returns a proxy that stands before a server.
func newRelay(t *testing.T, to string) *httptest.Server {
	target, err := url.Parse(to)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	relay := httptest.NewServer(proxy)
	t.Cleanup(relay.Close)
	return relay
}

func TestLaptopOfTheManualGetsWhatCameWhileItWasShut(t *testing.T) {
	t.Parallel()
	r := startLaptopRecipe(t)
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
