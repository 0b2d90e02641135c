// Package clients packs the TypeScript and Python clients, installs them, and runs their tests against the binary.
package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const configuration = `
url: http://${HOOKONCE_LISTEN}
admin: /hookonce
app_tokens: ["${APP_TOKEN}"]
sources:
  sume: {provider: sume}
  shop: {provider: app}
flows:
  deliver:
    source: sume
    events: [job.completed]
    steps: [{save: {to: media, link: 1h, allow_private: true}}]
  render:
    source: shop
    events: [render]
    steps: [{name: gpu, pull: {token: "${WORKER_TOKEN}", save: {to: made, link: 1h, max_size: 1MiB}}, retry: {first: 10ms}}]
  signed:
    source: shop
    events: [signed]
    steps: [{forward: {url: "http://127.0.0.1:${BACKEND_PORT}/", secret: "${FORWARD_SECRET}"}}]
`

// startServers starts hookonce fake and hookonce serve. The site's environment leads to both.
func startServers(t *testing.T) *rig.Site {
	site := rig.NewSite(t)
	ports := testbed.FreePorts(t, 2)
	delete(site.Env, "HOOKONCE_ADMIN")
	site.Env["HOOKONCE_LISTEN"] = "127.0.0.1:" + ports[0]
	site.Env["HOOKONCE_ADMIN_TOKEN"] = "the-token-of-the-operator"
	site.Env["APP_TOKEN"] = "the-token-of-the-application"
	site.Env["WORKER_TOKEN"] = "the-token-of-the-worker"
	site.Env["FORWARD_SECRET"] = "whsec_dGhlLXNlY3JldC1vZi10aGUtYmFja2VuZA=="
	site.Env["BACKEND_PORT"] = ports[1]
	site.Env["SUME_API_KEY"] = "the-key-of-the-fake"
	fake := site.Launch(site.Command("fake", "--job-time", "1ms"))
	site.Env["SUME_API_BASE_URL"] = fake.Await(regexp.MustCompile(`SUME_API_BASE_URL=(\S+)\n`))[1]
	site.Write("hookonce.yaml", configuration)
	site.Env["CONSOLE_URL"] = site.Serve().URL + "/hookonce"
	return site
}

// command prepares a program that runs in dir, with the site's environment.
func command(t *testing.T, site *rig.Site, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = site.Command().Env
	return cmd
}

// wantPass runs a suite, which must succeed and say that it has run tests.
func wantPass(t *testing.T, suite *exec.Cmd, summary string) {
	t.Helper()
	output, err := suite.CombinedOutput()
	if err != nil || !regexp.MustCompile(summary).Match(output) {
		t.Errorf("%s: %v\n%s", suite, err, output)
	}
}

func TestNPMPackage(t *testing.T) {
	testbed.SkipIfShort(t, "it builds the npm package")
	t.Parallel()
	site := rig.NewSite(t)
	node := testbed.Program(t, "node")
	platform := strings.TrimSpace(rig.Tool(t, site.Dir, node, "-p", "process.platform + '-' + process.arch"))
	project := rig.NPMProject(t, platform+"="+rig.Binary)
	suite := rig.RepoFile(t, "clients/typescript/test/client.test.ts")
	if err := os.WriteFile(filepath.Join(project, "client.test.ts"), []byte(suite), 0o600); err != nil {
		t.Fatal(err)
	}

	t.Run("Node", func(t *testing.T) {
		t.Parallel()
		// This also checks the suite against the types in the package.
		tools := rig.RepoPath("clients/typescript/node_modules")
		rig.Tool(t, project, tools+"/.bin/tsc", "client.test.ts", "--strict", "--skipLibCheck", "--outDir", "built",
			"--module", "nodenext", "--target", "es2023", "--typeRoots", tools+"/@types")
		wantPass(t, command(t, startServers(t), project, node, "--test-reporter=tap", "built/client.test.js"), `# pass [1-9]`)
	})

	t.Run("Deno", func(t *testing.T) {
		t.Parallel()
		deno := command(t, startServers(t), project, testbed.Program(t, "deno"), "test", "--no-check", "--no-lock",
			"--cached-only", "--allow-env", "--allow-net=127.0.0.1", "client.test.ts")
		deno.Env = append(deno.Env, "NO_COLOR=1", "DENO_NO_UPDATE_CHECK=1")
		wantPass(t, deno, `ok \| [1-9]\d* passed`)
	})

	t.Run("BinarySavesAFile", func(t *testing.T) {
		t.Parallel()
		site := rig.NewSite(t)
		launcher := filepath.Join(project, "node_modules/.bin/hookonce")
		server := site.Start(command(t, site, site.Dir, launcher, "serve", "--save", "my files"))
		site.Write("cat.png", rig.Picture)
		site.Run("send", "--url", server.URL, "--job", "job_1", "--file", "cat.png", "--inline")
		rig.Contains(t, site.Run("wait", "job_1"), "my files")
		server.Stop()

		npx := command(t, site, project, "npx", "--offline", "--no", "hookonce", "no-such-command")
		if output, _ := npx.CombinedOutput(); npx.ProcessState.ExitCode() != 2 {
			t.Errorf("a wrong call through npx ends with %v:\n%s", npx.ProcessState, output)
		}
	})
}

func TestPythonPackage(t *testing.T) {
	testbed.SkipIfShort(t, "it builds the Python package")
	t.Parallel()
	// hatchling stands beside the interpreter that has it.
	python := filepath.Join(filepath.Dir(testbed.Program(t, "hatchling")), "python3")
	rig.DependOn(t, "clients/python/*.*", "clients/python/src/hookonce/_*.py", "clients/python/tests/*.py", "docs/openapi.yaml")

	// The wheel is built from the source distribution, as pip would build it.
	dir := t.TempDir()
	rig.Tool(t, rig.RepoPath("clients/python"), python, "-m", "hatchling", "build", "--target", "sdist", "--directory", dir)
	sources, _ := filepath.Glob(filepath.Join(dir, "*.tar.gz"))
	installed := filepath.Join(dir, "installed")
	install := []string{"-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"}
	rig.Tool(t, dir, python, append(append(install, "--target", installed), sources...)...)
	if _, err := os.Stat(filepath.Join(installed, "hookonce/py.typed")); err != nil {
		t.Error(err)
	}

	t.Run("Suite", func(t *testing.T) {
		t.Parallel()
		site := startServers(t)
		site.Env["PYTHONPATH"] = installed
		suite := command(t, site, dir, python, "-B", "-m", "unittest", "discover", rig.RepoPath("clients/python/tests"))
		wantPass(t, suite, `Ran [1-9]\d* tests`)
	})

	t.Run("WorkerOfTheManual", func(t *testing.T) {
		t.Parallel()
		page := rig.RepoFile(t, "docs/workers.md")
		firstBlock := func(language string) string {
			return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)[1]
		}
		site := rig.NewSite(t)
		delete(site.Env, "HOOKONCE_ADMIN")
		site.Env["PYTHONPATH"] = installed
		site.Env["GPU_TOKEN"] = "the-token-of-the-worker"
		site.Write("hookonce.yaml", firstBlock("yaml"))
		server := site.Serve()
		program := strings.ReplaceAll(firstBlock("python"), "https://hooks.example.com", server.URL)
		if strings.Count(program, "://") != strings.Count(program, server.URL) {
			t.Fatalf("the worker has an address that is not the test's:\n%s", program)
		}
		site.Launch(command(t, site, site.Dir, python, "-c", program))
		server.Deliver("/", rig.Completed("job_1"))
		rig.Contains(t, site.Run("wait", "job_1"), "notes.txt")
	})
}
