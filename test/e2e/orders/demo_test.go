package orders

import (
	"net/http"
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestDemoTellsItsStoryAndCleansUp(t *testing.T) {
	testbed.SkipIfShort(t, "the demo goes at the pace of a reader")
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["TMPDIR"] = site.Dir
	demo := site.Launch(site.Command("demo"))
	demo.AwaitLog("Ctrl-C stops the demo")
	rig.Contains(t, demo.Log(), "5 times. customer-17@example.com got 1 email,", "still went to customer-18@example.com",
		"origin: reconcile", `"Your video is late"`, "answered attempt 3", "its run is dead",
		"(timeout)", "try 2 is done", "a flow told customer-23@example.com")
	viewer := rig.Caller{T: t}
	console := demo.Await(regexp.MustCompile(`Console: +(\S+)/login`))[1]
	operator := rig.Caller{T: t, Base: console, Token: demo.Await(regexp.MustCompile(`Admin token: +(\S+)`))[1]}
	operator.Want(http.StatusOK, "GET /api/v1/status", "")
	site.Env["HOOKONCE_DB"] = demo.Await(regexp.MustCompile(`export HOOKONCE_DB=(\S+)`))[1]
	rig.Contains(t, site.Run("console"), console+"/login?ticket=")
	rig.Contains(t, viewer.Want(http.StatusOK, "GET "+demo.Await(regexp.MustCompile(`to watch:\s+(\S+)`))[1], "").Body, `"done"`)
	video := viewer.Want(http.StatusOK, "GET "+demo.Await(regexp.MustCompile(`plays:\s+(\S+)`))[1], "")
	if kind := http.DetectContentType([]byte(video.Body)); kind != "video/webm" || video.Header.Get("Content-Type") != kind {
		t.Errorf("the link gives %s, as %s", kind, video.Header.Get("Content-Type"))
	}
	demo.Signal(syscall.SIGINT)
	demo.Wait()
	if left, _ := os.ReadDir(site.Dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
