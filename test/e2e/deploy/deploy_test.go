package deploy

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// These tests run the binary as each file in packaging/deploy would have its platform run it.

// firstGroup returns the first group of a pattern, which must match.
func firstGroup(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return match[1]
}

// imageSite returns a site with the image's variables. Its PORT names loopback too, to keep the server there.
func imageSite(t *testing.T) *rig.Site {
	site := rig.NewSite(t)
	delete(site.Env, "HOOKONCE_LISTEN")
	site.Env["PORT"] = "127.0.0.1:0"
	name, value, _ := strings.Cut(firstGroup(t, `^ENV (.*)`, rig.RepoFile(t, "Dockerfile")), "=")
	site.Env[name] = value
	return site
}

// wantTimeToStop checks that a platform waits for longer than the grace period and the cutting off of steps.
func wantTimeToStop(t *testing.T, configuration, seconds string) {
	t.Helper()
	grace, _ := strconv.Atoi(firstGroup(t, `grace: (\d+)s`, configuration))
	if patience, _ := strconv.Atoi(seconds); patience < grace+10 {
		t.Errorf("the platform kills after %d s, and the grace period is %d s", patience, grace)
	}
}

func TestDeployRecipesForOneContainerRun(t *testing.T) {
	t.Parallel()
	configuration := rig.RepoFile(t, "packaging/deploy/hookonce.yaml")
	fly := rig.RepoFile(t, "packaging/deploy/fly.toml")
	compose := rig.RepoFile(t, "packaging/deploy/compose.yaml")
	wantTimeToStop(t, configuration, firstGroup(t, `^kill_timeout = (\d+)`, fly))
	wantTimeToStop(t, configuration, firstGroup(t, `stop_grace_period: (\d+)s`, compose))
	wantTimeToStop(t, configuration, firstGroup(t, `DRAINING_SECONDS=(\d+)`, rig.RepoFile(t, "packaging/deploy/railway.env")))
	volume := firstGroup(t, `^destination = "(.*)"`, fly)
	rig.Contains(t, compose, "- data:"+volume+"\n")

	site := imageSite(t)
	delete(site.Env, "HOOKONCE_ADMIN")
	site.Env["HOOKONCE_URL"] = rig.LinkBase
	onThisMachine := strings.NewReplacer(volume+"/", site.Path("volume")+"/", "save: {", "save: {allow_private: true, ")
	site.Env["HOOKONCE_CONFIG_TEXT"] = onThisMachine.Replace(configuration)
	server := site.Serve()
	platform := rig.Caller{T: t, Base: server.URL}
	platform.Want(http.StatusOK, "GET "+firstGroup(t, `^path = "(.*)"`, fly), "")
	platform.Want(http.StatusOK, "GET "+firstGroup(t, `"http://127.0.0.1:8080(.*)"`, compose), "")
	platform.Want(http.StatusOK, "GET "+firstGroup(t, "healthcheck path to `(.*?)`", rig.RepoFile(t, "docs/deploy.md")), "")
	site.Write("sample.txt", "a file")
	site.Run("send", "--url", server.URL, "--job", "job_1", "--file", "sample.txt")
	site.AwaitRuns(1, rig.Done)
	server.Stop()

	if site.Read("volume/hookonce.db") == "" {
		t.Error("the store is not on the volume")
	}
	if strings.Contains(server.Log(), "WARN") {
		t.Errorf("the recipe gets a warning:\n%s", server.Log())
	}
}

func TestDeployRecipeForKubernetesRollsOver(t *testing.T) {
	t.Parallel()
	type probe struct {
		HTTPGet struct{ Path string } `yaml:"httpGet"`
	}
	var pod struct {
		Patience   int `yaml:"terminationGracePeriodSeconds"`
		Containers []struct {
			Env       []struct{ Name, Value string }
			Startup   probe `yaml:"startupProbe"`
			Liveness  probe `yaml:"livenessProbe"`
			Readiness probe `yaml:"readinessProbe"`
		}
	}
	path, _ := yaml.PathString("$.spec.template.spec")
	if err := path.Read(strings.NewReader(rig.RepoFile(t, "packaging/deploy/kubernetes.yaml")), &pod); err != nil {
		t.Fatal(err)
	}
	container := pod.Containers[0]
	site := imageSite(t)
	delete(site.Env, "HOOKONCE_ADMIN")
	for _, variable := range container.Env {
		site.Env[variable.Name] = variable.Value
	}
	wantTimeToStop(t, site.Env["HOOKONCE_CONFIG_TEXT"], strconv.Itoa(pod.Patience))
	site.Env["DATABASE_URL"] = testbed.Postgres(t).Database(t)
	site.Env["BACKEND_URL"] = agreeableBackend(t)

	var old *rig.Server
	for generation := range 2 {
		server := site.Serve()
		for _, p := range []probe{container.Startup, container.Liveness, container.Readiness} {
			rig.Caller{T: t, Base: server.URL}.Want(http.StatusOK, "GET "+p.HTTPGet.Path, "")
		}
		if old != nil {
			old.Stop()
		}
		server.Deliver("/", rig.Completed("job_for_both"))
		server.Deliver("/", rig.Completed(fmt.Sprint("job_", generation)))
		old = server
	}
	site.AwaitRuns(3, rig.Done)
}

func agreeableBackend(t *testing.T) (url string) {
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(backend.Close)
	return backend.URL
}

func TestImageGivesBackAStubbornStepAndDropsAStalledUpload(t *testing.T) {
	t.Parallel()
	testbed.SkipIfShort(t, "it waits for the grace period")
	site := imageSite(t)
	site.Env["HOOKONCE_DB"] = site.Path("hookonce.db")
	server := site.Serve("--exec", `trap '' TERM; touch started; sleep 600`)
	server.Deliver("/", rig.Completed("job_1"))
	rig.Eventually(t, "the step to start", func() bool {
		_, err := os.Stat(site.Path("started"))
		return err == nil
	})
	stalled, err := net.DialTimeout("tcp", strings.TrimPrefix(server.URL, "http://"), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer stalled.Close()
	fmt.Fprint(stalled, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\n{")

	server.Stop()
	rig.Contains(t, server.Log(), "at_most=5s")
	if got := site.Status().Runs; got[rig.Waiting] != 1 {
		t.Errorf("the runs are %v, and the one that was cut off should be waiting", got)
	}
}
