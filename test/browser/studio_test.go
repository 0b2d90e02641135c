package browser

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// What the studio tells a customer, by email and on the page.
const (
	ready     = "Your video is ready"
	late      = "Your video is late"
	notMade   = "Your video could not be made"
	beingMade = "Your video is being made"
)

func TestStudio(t *testing.T) {
	testbed.SkipIfShort(t, "it builds and starts the studio")
	t.Parallel()
	script := buildStudio(t)
	for name, story := range map[string]func(*testing.T, string){
		"AnOrderIsOneJobWhateverIsRepeated":  oneJobWhateverIsRepeated,
		"PageTellsTheTruthWhileStepsFail":    pageTellsTheTruth,
		"PageSurvivesRestartsAndExpiredLink": pageSurvives,
		"TryCommandRunsLostAndLateJobs":      tryCommand,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, script)
		})
	}
}

func oneJobWhateverIsRepeated(t *testing.T, script string) {
	s := startStudio(t, script, "600")

	t.Log("A double click: the first submit is answered only after the second has come.")
	second := make(chan struct{})
	s.onNextSubmit(func(w http.ResponseWriter, r *http.Request, sume http.Handler) {
		s.onNextSubmit(func(w http.ResponseWriter, r *http.Request, sume http.Handler) {
			close(second)
			sume.ServeHTTP(w, r)
		})
		select {
		case <-second:
		case <-t.Context().Done():
		}
		sume.ServeHTTP(w, r)
	})
	s.fillForm(s.app.URL, "double", "<b>a tram</b>")
	s.holds(`(form => { form.requestSubmit(); return setTimeout(() => form.requestSubmit(), 1000) > 0 })(document.forms[0])`)
	s.plays()
	s.sees("<b>a tram</b>")
	s.wantJobs(1)

	t.Log("Sume takes the job, the studio hears an error, and the customer tries again.")
	s.onNextSubmit(func(w http.ResponseWriter, r *http.Request, sume http.Handler) {
		sume.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadRequest)
	})
	s.fillForm(s.app.URL, "again", "a ferry")
	s.press("Order")
	s.press("Try again")
	s.plays()
	s.wantJobs(2)

	crash := func(customer string, submitted bool) {
		app := s.app
		s.onNextSubmit(func(_ http.ResponseWriter, r *http.Request, sume http.Handler) {
			if submitted {
				sume.ServeHTTP(httptest.NewRecorder(), r)
			}
			_, _ = io.Copy(io.Discard, r.Body)
			app.Kill()
		})
		s.fillForm(app.URL, customer, "a kite")
		s.use("Order", "\r")
		s.holds(`location.protocol === "chrome-error:"`)
	}
	t.Log("The studio crashes before the submit, and the customer reloads.")
	crash("before", false)
	s.wantJobs(2)
	s.startApp()
	s.leave(chromedp.Reload())
	s.plays()
	s.wantJobs(3)

	t.Log("It crashes after the submit. The customer gets the video while it is down.")
	crash("after", true)
	s.wantMail("after", ready)
	s.startApp()
	s.leave(chromedp.Reload())
	s.plays()
	s.wantJobs(4)

	t.Log("A retryable failure is submitted once more, and the page goes on waiting meanwhile.")
	resubmitting := make(chan struct{})
	resume := make(chan struct{})
	s.onNextSubmit(func(w http.ResponseWriter, r *http.Request, sume http.Handler) {
		s.onNextSubmit(func(w http.ResponseWriter, r *http.Request, sume http.Handler) {
			close(resubmitting)
			select {
			case <-resume:
			case <-t.Context().Done():
			}
			sume.ServeHTTP(w, r)
		})
		sume.ServeHTTP(w, r)
	})
	s.order("flaky", "flaky")
	rig.Eventually(t, "the resubmit", func() bool { return isClosed(resubmitting) })
	s.sees(beingMade)
	close(resume)
	s.plays()
	s.wantJobs(6)

	s.order("busy", "busy")
	s.sees(notMade)
	s.wantMail("busy", notMade)
	s.wantJobs(8)
	for _, customer := range []string{"double", "again", "before", "after", "flaky"} {
		s.wantMail(customer, ready)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func pageTellsTheTruth(t *testing.T, script string) {
	s := startStudio(t, script, "600", "to: ./media", "to: ./media\n          max_size: ${MAX_SIZE:-1MiB}")

	t.Log("While mail is down, the page still shows a video and a failure.")
	s.mailIsDown.Store(true)
	s.order("made", "a tram")
	s.plays()
	s.order("failed", "fail")
	s.sees(notMade)
	s.mailIsDown.Store(false)
	s.site.Run("retry", "--state", "waiting", "--yes")
	s.wantMail("made", ready)
	s.wantMail("failed", notMade)

	t.Log("A customer whose address is refused sees the video, and the staff is told.")
	s.order("refused", "a ferry")
	s.plays()
	const stuck = "An order needs you: job.stuck"
	s.wantMail("staff", stuck)

	t.Log("The step that saves dies. The customer is told, and the open page follows an operator's retry.")
	s.site.Env["MAX_SIZE"] = "1KiB"
	s.restartHookonce()
	s.order("stuck", "a kite")
	s.sees("We could not deliver your video yet")
	s.wantMail("stuck", late)
	s.wantMail("staff", stuck, stuck)
	delete(s.site.Env, "MAX_SIZE")
	s.restartHookonce()
	s.site.Run("retry", s.wantJobs(4))
	s.plays()
	s.wantMail("stuck", late, ready)
}

func pageSurvives(t *testing.T, script string) {
	s := startStudio(t, script, "600", "link: 7d", "link: 3s")

	t.Log("Both processes are killed while the page waits.")
	s.order("patient", "never")
	s.sees(beingMade)
	s.app.Kill()
	s.hookonce.Kill()
	s.hookonce = s.site.Serve()
	clip := rig.RepoFile(t, "provider/sume/sumetest/clip.webm")
	ending := sumetest.Ending{Files: []sumetest.File{{Name: "video.webm", Content: []byte(clip)}}}
	if err := s.fake.Sume.End(s.wantJobs(1), ending); err != nil {
		t.Fatal(err)
	}
	s.plays()

	t.Log("The player loses its server, and plays again with no reload.")
	s.hookonce.Stop()
	s.holds(`(v => { v.src += "&uncached"; return true })(document.querySelector("video"))`)
	s.sees("Reconnecting")
	s.hookonce = s.site.Serve()
	s.plays()

	t.Log("The customer comes back by the email once its link has expired.")
	s.startApp()
	links := regexp.MustCompile(`http\S+`).FindAllString(s.wantMail("patient", ready), -1)
	rig.Eventually(t, "the link to expire", func() bool {
		return rig.Caller{T: t}.Try("GET "+links[0], "").Status != http.StatusOK
	})
	s.open(links[1])
	s.plays()

	t.Log("The file is deleted from the disk, and then the order is erased.")
	if err := os.RemoveAll(s.site.Path("media")); err != nil {
		t.Fatal(err)
	}
	shown := s.text(`document.querySelector("video").src`)
	rig.Eventually(t, "the browser's copy to expire", func() bool {
		s.open(links[1])
		s.holds(`document.querySelector("video").src !== ""`)
		return s.text(`document.querySelector("video").src`) != shown
	})
	s.sees("Its file may have been removed")
	s.site.Run("erase", s.wantJobs(1), "--yes")
	s.holds(`/no longer kept|has expired/.test(document.body.innerText)`)
}

// tryCommand runs what npm run try does.
func tryCommand(t *testing.T, script string) {
	site := rig.NewSite(t)
	command := exec.Command(rig.Program(t, "examples/studio/fake"), "-deadline", "1s", "node", script)
	command.Dir = studioFolder
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + site.Dir, "PORT=" + testbed.FreePorts(t, 1)[0]}
	b := newTab(t)
	try := site.Launch(command)
	t.Cleanup(func() { // It is stopped gently, so that it stops Node.
		if !try.Exited() {
			try.Signal(syscall.SIGTERM)
			try.Wait()
		}
	})
	url := try.Await(studioAt)[1]
	order := func(customer, prompt string) {
		b.fillForm(url, customer, prompt)
		b.press("Order")
	}

	order("refused", "never")
	b.sees(late)
	try.AwaitLog("Email to staff@example.com: An order needs you: job.overdue")
	for _, word := range []string{"early", "lost", "slow"} {
		order(word, word)
		b.plays()
		try.AwaitLog("Email to " + word + "@example.com: " + ready)
	}
	try.AwaitLog("Email to slow@example.com: " + late)
	if got := strings.Count(try.Log(), "Email to lost@"); got != 1 {
		t.Errorf("the customer whose webhook was lost got %d emails", got)
	}

	b.open(try.Await(regexp.MustCompile(`lost@example.com: ` + ready + `\n.*\n +(\S+)\n`))[1])
	b.holds(`document.querySelector("video").videoWidth === 256`)
}
