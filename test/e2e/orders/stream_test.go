package orders

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

func TestStreamThroughCaddyFollowsTheWorkOfAnotherNode(t *testing.T) {
	t.Parallel()
	caddy := testbed.Program(t, "caddy")
	s := openShop(t, testbed.SharedPostgres(t).Database(t))
	s.site.Write("go", "")
	// The second node has no flows, so it hears of all the work from the store.
	s.site.Write("front.yaml", fmt.Sprintf("url: %s\nsources: {sume: {provider: sume}}\n", rig.LinkBase))
	front := s.site.Serve("--config", "front.yaml")

	recipe, err := os.ReadFile(rig.RepoPath("packaging/Caddyfile"))
	if err != nil {
		t.Fatal(err)
	}
	public := "http://127.0.0.1:" + testbed.FreePorts(t, 1)[0]
	s.site.Write("Caddyfile", "{\nadmin off\nauto_https off\ndefault_bind 127.0.0.1\n}\n"+
		strings.NewReplacer("hooks.example.com", public, "127.0.0.1:8080", front.URL, "127.0.0.1:8081", front.URL).Replace(string(recipe)))
	proxy := exec.Command(caddy, "run")
	proxy.Dir, proxy.Env = s.site.Dir, []string{"HOME=" + s.site.Dir}
	s.site.Launch(proxy).AwaitLog("serving initial configuration")

	o := s.expect("order-17", "ada@example.com", "30m")
	page := watch(t, strings.Replace(o.StatusURL, rig.LinkBase, public, 1))
	page.until(`"status":"waiting"`)
	s.submit("job_1", o, sumetest.Ending{})
	page.until(`"status":"done"`, "/files/")
	for line := ""; line != ":"; { // A comment keeps the silent connection open.
		var isOpen bool
		if line, isOpen = page.next(); !isOpen {
			t.Fatal("the stream has ended")
		}
	}
	front.Stop()
	page.awaitEnd()
}

func TestCommandsAndConsoleTakeAnOwnID(t *testing.T) {
	t.Parallel()
	s := openShop(t, "hookonce.db")
	s.site.Write("go", "")
	o := decode[order](t, s.site.Run("expect", "job_2", "--own-id", "--flow", "deliver", "--json"))
	rig.Contains(t, s.site.Run("expect", "job_2", "--own-id", "--flow", "deliver"), o.WebhookURL, o.IdempotencyKey, "/_status/")
	s.submit("job_2", s.expect("other", "bob@example.com", "30m"), sumetest.Ending{}) // It has the own id as its key.
	s.await("other")
	s.site.Fails(1, []string{"wait", "job_2", "--timeout", "50ms"}, "job_2 is waiting")

	files := []sumetest.File{{Name: "a.png", Content: []byte(rig.Picture)}, {Name: "b.png", Content: []byte(rig.Picture + "!")}}
	s.submit("job_1", o, sumetest.Ending{Files: files})
	links := rig.Lines(s.site.Run("wait", "job_2"))
	for i, file := range files {
		if _, body := rig.Get(t, s.local(links[i])); len(links) != 2 || body != string(file.Content) {
			t.Errorf("of the links %q, number %d gives %q", links, i, body)
		}
	}

	console := rig.Caller{T: t, Base: s.server.URL + "/hookonce", Token: rig.OperatorToken}
	rig.Contains(t, console.Want(http.StatusOK, "GET /event?source=sume&key=job_1", "").Body, "job?key=job_2", "Expected as job_2")
	page := console.Want(http.StatusOK, "GET /job?source=sume&key=job_2", "").Body
	rig.Contains(t, page, "state done", "key=job_1")
	lacks(t, page, "bob@", "Ask the provider", "hookonce_expectation")
	console.Want(http.StatusNotFound, "GET /job?source=sume&key=none", "")
}
