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
		"origin: reconcile", `"Your video is late"`, "answered attempt 3", "its run is dead")
	viewer := rig.Caller{T: t}
	viewer.Want(http.StatusSeeOther, "GET "+demo.Await(regexp.MustCompile(`Console: +(\S+)`))[1], "")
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
