package commands

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// laptop returns a site with nothing but the URL of a server and a token.
func laptop(t *testing.T, server, token string) *rig.Site {
	site := rig.NewSite(t)
	site.Env = map[string]string{"HOOKONCE_SERVER": server, "HOOKONCE_TOKEN": token}
	return site
}

func TestCommandsSayTheSameThroughAServer(t *testing.T) {
	t.Parallel()
	site := rig.OnePortSite(t, twoSteps)
	server := site.Serve()
	server.Deliver("/?order=17", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Dead)
	site.Run("expect", "job_2", "--label", "order=18")
	remote := laptop(t, server.URL+"/hookonce", rig.OperatorToken)
	remote.Write("hookonce.yaml", twoSteps)
	remote.Env[rig.SecretVariable] = rig.Secret

	for _, call := range []string{
		"events list --json", "events show job_1 --json", "events body job_1", "events expected", "problems --json",
		"events show job_9", "events list --state failed", "wait job_1 --json", "expect job_2 --label order=18 --json",
		"expect job_2 --label order=19", "retry --dry-run", "skip", "replay job_1", "pause nothing", "resume deliver",
		"erase job_1 --dry-run", "erase --label order=17", "erase job_9", "verify", "verify --json", "test job_1",
		"test job_9", "console --token", "backup hookonce.yaml",
	} {
		if got, want := remote.Try(strings.Fields(call)...), site.Try(strings.Fields(call)...); got != want {
			t.Errorf("%s:\nthrough the server: %+v\non the store: %+v", call, got, want)
		}
	}
	rig.Contains(t, remote.Run("console"), server.URL+"/hookonce/login?ticket=")

	// These keys are more than one request can hold.
	var keys strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&keys, "%s%d\n", strings.Repeat("<", 100), i)
	}
	remote.Write("keys.txt", keys.String())
	rig.Contains(t, remote.Run("import", "--keys", "keys.txt"), "Imported 2,000 keys into source sume of "+server.URL)
	rig.Contains(t, site.Run("import", "--keys", remote.Path("keys.txt")), "Imported 0 keys")
	remote.Fails(1, []string{"import", "--keys", "keys.txt", "--source", "sumee"}, "the sources are: sume")
	if entries, _ := os.ReadDir(remote.Dir); len(entries) != 2 {
		t.Errorf("the commands left %v", entries)
	}
}

func TestMistakesWithServerAreNamedAndMakeNoStore(t *testing.T) {
	t.Parallel()
	server := rig.OnePortSite(t, "").Serve()
	remote := laptop(t, server.URL+"/hookonce", "not-the-token-of-anyone")
	remote.Fails(1, []string{"status"}, "HOOKONCE_TOKEN")
	remote.Fails(2, []string{"backup", "night.db", "--server", server.URL}, "use the console's address")
	remote.Fails(1, []string{"status", "--server", "http://127.0.0.1:" + testbed.FreePorts(t, 1)[0]}, "refused")
	remote.Fails(2, []string{"status", "--server", ""}, "--server is empty")
	remote.Fails(2, []string{"status", "--server", "example.com"}, "the console's URL")
	remote.Fails(2, []string{"status", "--server", server.URL, "--db", "a.db"}, "not both")
	remote.Fails(2, []string{"serve", "--server", server.URL}, "needs the store")
	remote.Fails(1, []string{"status", "--db", "a.db"}, "there is no store")

	// A proxy on loopback stands in for the network, so the name is never looked up.
	target, _ := url.Parse(server.URL)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer proxy.Close()
	remote.Env["HTTP_PROXY"] = proxy.URL
	remote.Fails(1, []string{"status", "--server", "http://hookonce.invalid/hookonce"}, "warning", "plain HTTP")

	delete(remote.Env, "HOOKONCE_TOKEN")
	remote.Fails(2, []string{"import", "--keys", "-"}, "set HOOKONCE_TOKEN")
	if entries, _ := os.ReadDir(remote.Dir); len(entries) > 0 {
		t.Errorf("the commands left %v", entries)
	}
}

// dropFirstAnswers starts a proxy that passes each request to one server, hangs up in place of the
// answer, and passes its repeat to another. Both may be the same.
func dropFirstAnswers(t *testing.T, first, second string) string {
	to := func(server string) http.Handler {
		target, _ := url.Parse(server)
		return httputil.NewSingleHostReverseProxy(target)
	}
	var seen sync.Map
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, isRepeat := seen.LoadOrStore(r.Header.Get("Idempotency-Key"), true); isRepeat {
			to(second).ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		to(first).ServeHTTP(answer, r)
		if strings.HasSuffix(r.URL.Path, "/backup") { // This one breaks off in the middle.
			w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
			_, _ = io.CopyN(w, answer.Body, 10_000)
		}
		panic(http.ErrAbortHandler)
	}))
	proxy.Config.SetKeepAlivesEnabled(false) // On a kept connection, Go's transport would make the repeat itself.
	proxy.Start()
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestChangeWhoseAnswerIsLostIsMadeOnce(t *testing.T) {
	t.Parallel()
	site := rig.OnePortSite(t, twoSteps)
	site.Write("mended", "")
	server := site.Serve()
	server.Deliver("/?order=17", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	remote := laptop(t, dropFirstAnswers(t, server.URL, server.URL)+"/hookonce", rig.OperatorToken)
	remote.Write("keys.txt", "job_2\n")

	rig.Contains(t, remote.Run("replay", "job_1", "--flow", "deliver"), "Replayed 1 run.")
	site.AwaitRuns(1, rig.Done)
	if work := rig.Lines(site.Read("work")); len(work) != 4 {
		t.Errorf("the attempts were %q", work)
	}
	remote.Run("pause", "deliver")
	rig.Contains(t, remote.Run("resume", "deliver"), "Resumed deliver.")
	remote.Run("expect", "job_3")
	rig.Contains(t, remote.Run("expect", "job_3", "--withdraw"), "no longer expected")
	rig.Contains(t, remote.Run("import", "--keys", "keys.txt"), "Imported 1 key ")
	rig.Contains(t, remote.Run("erase", "--label", "order=17", "--yes"), "Erased 1 event ")
	remote.Run("backup", "night.db")
	rig.Contains(t, remote.Run("verify", "--db", "night.db"), "sound, with 2 events")
}
