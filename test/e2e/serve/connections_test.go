package serve

import (
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestIdleConnectionsLeaveDescriptorsForDeliveriesAndSteps(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	cmd := site.Command("serve", "--admin", "127.0.0.1:0", "--exec", "true")
	cmd.Args = append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, cmd.Args...)
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	cmd.Path = shell
	server := site.Start(cmd)

	for _, url := range []string{server.URL, server.ConsoleURL()} {
		for range 300 {
			conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n")
		}
	}
	server.Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	if attempts := site.Show("job_1").Attempts; len(attempts) != 1 || strings.Contains(server.Log(), "too many open files") {
		t.Errorf("the attempts are %+v", attempts)
	}
}
