package browser

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/emersion/go-smtp"

	"github.com/hookonce/hookonce/internal/fake"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

var (
	studioFolder = rig.RepoPath("examples/studio")
	studioAt     = regexp.MustCompile(`The studio is at (\S+)/\n`)
)

// buildStudio compiles the studio beside the packed client, and returns the path of its main script.
func buildStudio(t *testing.T) string {
	if _, err := os.Stat(studioFolder + "/node_modules/typescript"); err != nil {
		testbed.Missing(t, "TypeScript; run npm ci in examples/studio")
	}
	project := rig.NPMProject(t)
	rig.DependOn(t, "examples/studio/src/*", "examples/studio/hookonce.yaml")
	rig.Tool(t, studioFolder, "node_modules/.bin/tsc", "--noCheck", "--outDir", project)
	return filepath.Join(project, "server.js")
}

// A studio is the example application and Hookonce, each a process that can be killed, and a customer's browser.
type studio struct {
	*tab
	script   string
	site     *rig.Site
	hookonce *rig.Server
	app      *rig.Server
	fake     *fake.Fake
	mail     *testbed.SMTPServer

	mailIsDown atomic.Bool
	// nextSubmit, if set, answers the application's next request to Sume.
	nextSubmit atomic.Pointer[submitHandler]
}

type submitHandler func(w http.ResponseWriter, r *http.Request, sume http.Handler)

// startStudio runs the studio's own hookonce.yaml, with pairs of old and new text replaced.
func startStudio(t *testing.T, script, deadlineSeconds string, replacements ...string) *studio {
	s := &studio{tab: newTab(t), script: script, site: rig.NewSite(t)}
	var err error
	s.fake, err = fake.Start(fake.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.fake.Close() })
	s.mail = testbed.SMTP(t, testbed.SMTPConfig{Refuse: s.refuseMail})

	ports := testbed.FreePorts(t, 2)
	env := s.site.Env
	maps.Copy(env, s.fake.Variables())
	delete(env, "HOOKONCE_ADMIN")
	env["HOOKONCE_LISTEN"] = "127.0.0.1:" + ports[0]
	env["HOOKS_URL"] = "http://127.0.0.1:" + ports[0]
	env["PORT"] = ports[1]
	env["STUDIO_URL"] = "http://127.0.0.1:" + ports[1]
	env["SUME_API_BASE_URL"] = s.startRelay(t)
	env["SMTP_URL"] = s.mail.URL
	env["APP_TOKEN"] = "the-token-of-the-studio"
	env["FORWARD_SECRET"] = "dGhlLXNlY3JldC1vZi10aGUtc3R1ZGlv"
	env["FAKE_SUME"] = "true"
	env["DEADLINE_SECONDS"] = deadlineSeconds
	s.site.Write("hookonce.yaml", strings.NewReplacer(replacements...).Replace(rig.RepoFile(t, "examples/studio/hookonce.yaml")))
	s.hookonce = s.site.Serve()
	s.startApp()
	return s
}

func (s *studio) refuseMail(command, argument string) error {
	switch {
	case s.mailIsDown.Load():
		return &smtp.SMTPError{Code: 421, Message: "The service is not available"}
	case command == "RCPT" && strings.HasPrefix(argument, "refused@"):
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "There is no such mailbox"}
	}
	return nil
}

// startRelay returns a URL that leads to the fake Sume by way of nextSubmit.
func (s *studio) startRelay(t *testing.T) string {
	target, err := url.Parse(s.fake.Sume.URL)
	if err != nil {
		t.Fatal(err)
	}
	sume := httputil.NewSingleHostReverseProxy(target)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			if handle := s.nextSubmit.Swap(nil); handle != nil {
				(*handle)(w, r, sume)
				return
			}
		}
		sume.ServeHTTP(w, r)
	}))
	t.Cleanup(relay.Close)
	return relay.URL
}

func (s *studio) onNextSubmit(handle submitHandler) { s.nextSubmit.Store(&handle) }

func (s *studio) startApp() {
	node := exec.CommandContext(s.t.Context(), "node", s.script)
	node.Env = s.site.Command().Env
	s.app = s.site.Launch(node)
	s.app.URL = s.app.Await(studioAt)[1]
}

// restartHookonce lets the old server stop cleanly, so that no step has to wait for a lease.
func (s *studio) restartHookonce() {
	s.hookonce.Stop()
	s.hookonce = s.site.Serve()
}

// fillForm opens a new form of the studio at a URL, and fills it in for a customer.
func (b *tab) fillForm(studioURL, customer, prompt string) {
	b.t.Helper()
	b.open(studioURL)
	b.holds(fmt.Sprintf(`(form => { form.prompt.value = %q; form.email.value = %q; return true })(document.forms[0])`,
		prompt, customer+"@example.com"))
}

// order places an order, and leaves the browser on its page.
func (s *studio) order(customer, prompt string) {
	s.t.Helper()
	s.fillForm(s.app.URL, customer, prompt)
	s.press("Order")
	s.sees(prompt)
}

// plays waits until the page's video has decoded frames and has moved on, and then seeks in it.
func (b *tab) plays() {
	b.t.Helper()
	const video = `document.querySelector("video")`
	b.sees("Your video is ready")
	b.holds(`(v => !v.hidden && v.videoWidth === 256 && v.played.end(0) > 0.1)(` + video + `)`)
	b.holds(`(v => { v.pause(); v.currentTime = 1.5; return v.seekable.end(0) > 1.5 })(` + video + `)`)
	b.holds(`(v => !v.seeking && v.currentTime === 1.5 && !v.error)(` + video + `)`)
}

func (b *tab) text(script string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](script))
}

// wantMail waits until a customer has had emails with exactly these subjects, and returns the text of the last.
func (s *studio) wantMail(customer string, subjects ...string) (text string) {
	s.t.Helper()
	var got []string
	rig.Eventually(s.t, fmt.Sprintf("the emails %q to %s", subjects, customer), func() bool {
		got = nil
		for _, m := range s.mail.Messages() {
			if m.To[0] == customer+"@example.com" {
				got = append(got, m.Subject)
				text = m.Text
			}
		}
		return len(got) >= len(subjects)
	})
	if fmt.Sprint(got) != fmt.Sprint(subjects) {
		s.t.Errorf("%s got the emails %q, want %q", customer, got, subjects)
	}
	return text
}

// wantJobs checks how many jobs Sume has made, and returns the id of the newest.
func (s *studio) wantJobs(count int) string {
	s.t.Helper()
	var list struct {
		Data struct {
			Jobs []struct {
				ID string `json:"id"`
			} `json:"jobs"`
		} `json:"data"`
	}
	sume := rig.Caller{T: s.t, Base: s.fake.Sume.URL, Token: s.fake.Sume.APIKey}
	err := json.Unmarshal([]byte(sume.Want(http.StatusOK, "GET /v1/jobs", "").Body), &list)
	if err != nil || len(list.Data.Jobs) != count {
		s.t.Fatalf("Sume has made %d jobs, want %d (%v)", len(list.Data.Jobs), count, err)
	}
	return list.Data.Jobs[0].ID
}
