package serve

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestSuccessorTakesThePortsAndNoDeliveryIsRefused(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["HOOKONCE_ADMIN"] = "127.0.0.1:0"
	site.Write("hookonce.yaml", `flows: {slow: {events: job.failed, steps: [
  {exec: 'echo began >> work; until [ -e go ]; do sleep 0.05; done; echo ended >> work'}]}}`)
	first := site.Serve("--handover", "next.sock")
	console := first.ConsoleURL()
	first.Deliver("/", `{"event":"job.failed","job_id":"slow"}`)
	rig.Eventually(t, "the step to begin", func() bool { return site.Read("work") != "" })
	senders := sendSteadily(t, first.URL)

	// Neither a server that does not ask, nor a successor that cannot start, changes anything.
	busy := strings.TrimPrefix(first.URL, "http://")
	site.Fails(1, []string{"serve", "--listen", busy}, "address already in use")
	site.Fails(1, []string{"serve", "--handover", "next.sock", "--admin", busy}, "address already in use")
	site.Fails(1, []string{"serve", "--handover", "hookonce.db"}, "is not a socket")
	first.AwaitLog("so this server goes on")

	server := first
	for range 2 {
		senders.awaitMore(t)
		successor := site.Serve("--handover", "next.sock")
		server.AwaitLog("a successor has taken over")
		senders.awaitMore(t)
		site.Write("go", "")
		server.Wait()
		server = successor
	}
	senders.awaitMore(t)
	senders.stop()

	if got := site.Status().Events; got != senders.sent.Load()+1 {
		t.Errorf("%d events are stored, of %d", got, senders.sent.Load()+1)
	}
	if got := site.Read("work"); got != "began\nended\n" {
		t.Errorf("the step that was running did %q", got)
	}
	if status, _ := rig.Get(t, console+"/readyz"); status != http.StatusOK {
		t.Errorf("the admin port answers %d", status)
	}
	if info, err := os.Stat(site.Path("next.sock")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	server.Kill()
	site.Serve("--handover", "next.sock").Deliver("/", rig.Completed("after_a_crash"))
}
