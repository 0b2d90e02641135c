package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const token = "the-token-of-the-tests"

func newSite(t *testing.T) *rig.Site {
	site := rig.NewSite(t)
	site.Env["HOOKONCE_ADMIN"], site.Env["HOOKONCE_ADMIN_TOKEN"] = "127.0.0.1:0", token
	return site
}

func sample(t *testing.T, name string) string {
	content, err := os.ReadFile(rig.RepoPath("action/save/testdata/" + name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// starts plays a video or a sound, and waits for it to get somewhere.
func (b *tab) starts(selector string) {
	b.t.Helper()
	b.holds(fmt.Sprintf(`(media => { media.muted = true; media.play(); return media.played.length > 0 && media.played.end(0) > 0 })(document.querySelector(%q))`, selector))
}

func TestOperatorFindsAnOrderAndSendsItOn(t *testing.T) {
	t.Parallel()
	b, site, mail := newTab(t), newSite(t), testbed.SMTP(t, testbed.SMTPConfig{})
	var calls atomic.Int32
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			http.Error(w, "the database is restarting", http.StatusServiceUnavailable)
		case 2:
			http.Error(w, "there is no such order", http.StatusGone)
		default:
			fmt.Fprint(w, `{"email": "customer@example.com"}`)
		}
	}))
	defer backend.Close()
	site.Write("video.webm", sample(t, "clip.webm"))
	site.Write("hookonce.yaml", fmt.Sprintf(`
flows:
  deliver:
    events: [job.completed]
    steps:
      - {name: files, save: {to: media, allow_private: true}}
      - {name: backend, forward: %q, retry: {first: 100ms}}
      - {name: tell, email: {smtp: %q, from: studio@example.com, to: "{{ .Steps.backend.email }}", subject: Your video is ready, text: Enjoy}}
`, backend.URL, mail.URL))
	server := site.Serve()
	b.logIn(site.Run("console"))
	b.sees("Nothing came in the last hour", "has admitted no delivery yet")
	b.fits("empty")
	for _, page := range []string{"Flows", "Events", "Expected", "Rejections", "Overview"} {
		b.press(page)
		if *screenshots != "" {
			b.fits("empty-" + page)
		}
	}

	site.Run("send", "--url", server.URL, "--job", "job_8f3c21d7", "--file", "video.webm", "--label", "order=1017", "--repeat", "3")
	site.Run("send", "--url", server.URL, "--job", "job_8f3c21d7", "--event", "job.canceled")
	b.sees("last admitted a delivery")
	b.holds(`document.querySelector(".steps .alarm")?.innerText === "1" && document.querySelectorAll(".chart rect").length >= 3`)
	b.fits("overview")

	b.leave(chromedp.KeyEvent("/\b1017\r")) // Unlike a keyboard, the driver types the slash too.
	b.sees("job_8f3c21d7", "2 duplicates", "Conflict", ".webm", "there is no such order", "deliver is dead at backend")
	b.starts("video")
	b.fits("dead")
	b.press("Retry now")
	b.sees("Retried deliver at backend", "deliver/tell is done", "Your video is ready")
	b.fits("done")
	if len(mail.Messages()) != 1 || calls.Load() != 3 {
		t.Errorf("%d emails, after %d calls", len(mail.Messages()), calls.Load())
	}

	b.press("Replay")
	b.sees("Its effects happen again")
	b.press("Replay 1 run")
	rig.Eventually(t, "a second email", func() bool { return len(mail.Messages()) == 2 })

	b.press("Overview")
	server.Stop()
	b.sees("The server does not answer")
}

func TestBulkChangeIsCountedFirstAndTouchesNoMore(t *testing.T) {
	t.Parallel()
	b, site := newTab(t), newSite(t)
	server := site.Serve("--exec", "test -e mended || exit 65")
	b.logIn(site.Run("console"))
	b.press("Events")
	b.sees("No events yet")
	for i := range 60 {
		server.Deliver(fmt.Sprint("/?order=", 1000+i), rig.Completed(fmt.Sprint("job_", i)))
	}
	awaitRuns := func(state rig.State, n int64) {
		rig.Eventually(t, "runs to be "+string(state), func() bool { return site.Status().Runs[state] == n })
	}
	awaitRuns(rig.Dead, 60)
	jobs := strings.TrimSuffix(server.ConsoleURL(), "/") + "/events?source=sume" // Each dead run has a job.stuck event too.
	b.open(jobs)
	b.sees("job_59")
	b.press("Older")
	b.sees("job_0")
	b.fits("events")

	b.press("Retry…")
	b.sees("Retry 60 runs?")
	b.fits("confirm")
	server.Deliver("/", rig.Completed("job_late"))
	awaitRuns(rig.Dead, 61)
	site.Write("mended", "")
	b.press("Retry 60 runs")
	b.sees("Retried 60 runs.")
	awaitRuns(rig.Done, 60)

	b.fits("result")

	b.open(jobs)
	b.use("Tick job_59", " ")
	b.use("Tick job_57", " ")
	b.sees("2 ticked")
	b.press("Replay default")
	b.sees("Replay 2 runs?", "2 ticked events", "job_59", "job_57")

	// While the pointer is on a row, no other takes its place. The focus keeps to its link.
	b.open(jobs)
	b.focus("job_58")
	b.point("tbody tr:nth-child(2)", 0)
	server.Deliver("/", rig.Completed("job_newest"))
	b.holds(`getComputedStyle(document.getElementById("list"), "::before").content.includes("Updates wait")`)
	b.holds(`document.querySelector("tbody tr:hover").dataset.row === "sume/job_59" && !document.body.innerText.includes("job_newest")`)
	b.point("h1", 0)
	b.sees("job_newest")
	b.holds(`document.activeElement.innerText === "job_58"`)

	b.press("Overview")
	b.use("Pause default/exec", "\r")
	b.sees("Paused: ")
	if !site.Status().Steps[0].Paused {
		t.Error("the step is not paused")
	}
	b.fits("paused")
	b.holds(`document.activeElement.ariaLabel === "Resume default/exec"`)
	run(b, chromedp.KeyEvent("\r"))
	b.holds(`document.activeElement.ariaLabel === "Pause default/exec"`)
	if s := site.Status(); s.Steps[0].Paused || s.Runs[rig.Dead] != 1 {
		t.Errorf("the status is %+v", s)
	}
}

func TestWhatStrangersSendStaysText(t *testing.T) {
	t.Parallel()
	const markup = `"><img src=x onerror=alert(1)><script>alert(1)</script>/../&x=`
	b, site := newTab(t), newSite(t)
	server := site.Serve("--exec", "cat >&2; exit 65", "--events", "*")
	long := markup + strings.Repeat("w", 60)
	server.Deliver("/?"+url.Values{markup: {long}}.Encode(), fmt.Sprintf(`{"event":%q,"job_id":%q}`, long, long))
	forged, err := rig.Signed(server.URL, "wrong", "{}")
	if err != nil {
		t.Fatal(err)
	}
	forged.Header.Set("X-Sume-Webhook-Timestamp", "<img src=x>")
	if reply, err := rig.Client.Do(forged); err != nil || reply.Body.Close() != nil {
		t.Fatal(err)
	}

	link, _, _ := strings.Cut(site.Run("console"), "login")
	b.open(link + "rejections")
	b.fits("login")
	b.leave(chromedp.SendKeys("[name=token]", "wrong\r"))
	b.sees("That is not the token.")
	b.leave(chromedp.SendKeys("[name=token]", token+"\r"))
	for _, page := range []struct{ name, link, text string }{
		{"rejections", "Rejections", "<img src=x>"}, {"markup-list", "Events", markup}, {"markup", markup, "is dead at exec"}, {"markup-skip", "Skip", markup},
	} {
		b.press(page.link)
		b.sees(page.text)
		b.holds(`document.querySelector("main img, main script") === null`)
		b.fits(page.name)
	}
	b.press("Log out")
	b.open(link)
	b.holds(`document.querySelector("[name=token]") !== null`)
}
