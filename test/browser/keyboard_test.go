package browser

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookonce/hookonce/test/rig"
)

// tabTo presses Tab until the control with those words has the focus, and checks that the focus can be seen.
func (b *tab) tabTo(words string) {
	b.t.Helper()
	const name = `(c => c.ariaLabel ?? c.labels?.[0]?.innerText ?? c.innerText)(document.activeElement)`
	for range 60 {
		run(b, chromedp.KeyEvent("\t"))
		if run(b, chromedp.Evaluate[bool](fmt.Sprintf(`%s.startsWith(%q)`, name, words))) {
			b.holds(`getComputedStyle(document.activeElement).outlineStyle !== "none"`)
			return
		}
	}
	b.t.Fatalf("Tab does not reach %q", words)
}

func (b *tab) enter() { b.t.Helper(); b.leave(chromedp.KeyEvent("\r")) }

// No script of the test's moves the focus here, and the mouse is never used.
func TestKeyboardAloneDoesAnOperatorsWork(t *testing.T) {
	t.Parallel()
	b, site := newTab(t), newSite(t)
	server := site.Serve("--exec", "test -e mended || exit 65")
	for i := range 3 {
		server.Deliver(fmt.Sprint("/?order=", 1000+i), rig.Completed(fmt.Sprint("job_", i)))
	}
	site.AwaitRuns(3, rig.Dead)
	site.Write("mended", "")

	b.open(server.ConsoleURL())
	b.holds(`document.activeElement.name === "token"`)
	b.leave(chromedp.KeyEvent(token + "\r"))
	b.tabTo("Skip to content")
	run(b, chromedp.KeyEvent("\r"))
	b.tabTo("Pause default/exec")
	run(b, chromedp.KeyEvent(" "))
	b.holds(`document.activeElement.ariaLabel === "Resume default/exec"`)
	run(b, chromedp.KeyEvent(" "))
	b.holds(`document.activeElement.ariaLabel === "Pause default/exec"`)

	b.leave(chromedp.KeyEvent("/\b1000\r")) // Unlike a keyboard, the driver types the slash too.
	b.tabTo("Retry now")
	b.enter()
	b.sees("default died at exec", "default/exec is done")

	b.tabTo("Events")
	b.enter()
	b.tabTo("State")
	run(b, chromedp.KeyEvent("dead"))
	b.tabTo("Filter")
	b.enter()
	b.tabTo("Tick job_1")
	run(b, chromedp.KeyEvent(" "))
	b.tabTo("Skip…")
	b.enter()
	b.tabTo("Skip 1 run")
	b.enter()
	b.sees("Skipped 1 run.")
	if runs := site.Status().Runs; runs[rig.Done] != 1 || runs[rig.Skipped] != 1 || runs[rig.Dead] != 1 {
		t.Errorf("the runs are %v", runs)
	}
}
