package browser

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

var studioFolder = rig.RepoPath("examples/studio")

// startStudio does what npm run try does, but builds into a folder of the test's.
func startStudio(t *testing.T) *rig.Server {
	testbed.SkipIfShort(t, "it builds and starts the studio")
	if _, err := os.Stat(studioFolder + "/node_modules/typescript"); err != nil {
		testbed.Missing(t, "TypeScript; run npm ci in examples/studio")
	}
	// go test reuses a result unless a file that the test itself has looked at has changed.
	folder := os.DirFS(studioFolder)
	sources, _ := fs.Glob(folder, "*/*.*")
	for _, file := range append(sources, "hookonce.yaml") {
		_, _ = fs.Stat(folder, file)
	}
	site := rig.NewSite(t)
	site.Write("package.json", `{"type": "module"}`)
	compile := exec.CommandContext(t.Context(), "node_modules/.bin/tsc", "--noCheck", "--outDir", site.Dir)
	compile.Dir = studioFolder
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("tsc: %v\n%s", err, out)
	}
	fake := exec.Command(rig.Program(t, "examples/studio/fake"), "-deadline", "1s", "node", site.Path("server.js"))
	fake.Dir = studioFolder
	fake.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + site.Dir, "PORT=0"}
	studio := site.Launch(fake)
	t.Cleanup(func() { // It is stopped gently, so that it stops Node.
		if !studio.Exited() {
			studio.Signal(syscall.SIGTERM)
			studio.Wait()
		}
	})
	studio.URL = studio.Await(regexp.MustCompile(`The studio is at (\S+)\n`))[1]
	return studio
}

// plays waits until the page's video has decoded frames and has moved on, and then seeks in it.
func (b *tab) plays() {
	b.t.Helper()
	const video = `document.querySelector("video")`
	b.holds(video + `.videoWidth === 256 && ` + video + `.played.end(0) > 0.1`)
	b.holds(`(v => { v.pause(); v.currentTime = 1.5; return v.seekable.end(0) > 1.5 })(` + video + `)`)
	b.holds(`(v => !v.seeking && v.currentTime === 1.5 && !v.error)(` + video + `)`)
}

func TestStudioFollowsAnOrderToPlayback(t *testing.T) {
	t.Parallel()
	studio := startStudio(t) // It builds first, so that the tab's time limit is not spent on that.
	b := newTab(t)
	order := func(word string) {
		b.open(studio.URL)
		b.holds(fmt.Sprintf(`(form => { form.prompt.value = %q; form.email.value = %q; return true })(document.forms[0])`,
			"<b>a tram</b> "+word, word+"@example.com"))
		b.press("Order")
		b.sees("<b>a tram</b> " + word)
	}
	emailedLink := func(word string) string {
		return studio.Await(regexp.MustCompile(`Email to ` + word + `@example.com: Your video is ready\n.*\n +(\S+)\n`))[1]
	}

	order("never")
	b.sees("Your video is late")
	studio.AwaitLog("Email to never@example.com, staff@example.com: Your video is late")
	order("fail")
	b.sees("Your video could not be made")
	studio.AwaitLog("Email to fail@example.com: Your video could not be made")
	for _, word := range []string{"early", "late", "lost", "slow"} {
		order(word)
		b.plays()
		b.holds(fmt.Sprintf(`document.querySelector("video").src === %q`, emailedLink(word)))
	}

	// The link in the email plays by itself too.
	b.open(emailedLink("late"))
	b.holds(`document.querySelector("video").videoWidth === 256`)

	// The console is on the same port.
	b.logIn(studio.Await(regexp.MustCompile(`Console: +(\S+)\n`))[1])
	b.sees("deliver", "apologize")

	for _, word := range []string{"early", "never", "fail"} {
		if got := strings.Count(studio.Log(), "Email to "+word+"@"); got != 1 {
			t.Errorf("the customer of the order %q got %d emails", word, got)
		}
	}
	if ready := strings.Count(studio.Log(), "Your video is ready"); ready != 4 {
		t.Errorf("%d videos were announced, and 4 were made", ready)
	}
}
