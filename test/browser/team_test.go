package browser

import (
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/test/rig"
)

func TestReadOnlyOperatorLooksUntilItsTokenIsRemoved(t *testing.T) {
	t.Parallel()
	const supportToken = "the-token-of-the-support-desk"
	const flows = "flows: {deliver: {events: [job.completed], steps: [{exec: exit 65}]}}\n"
	b := newTab(t)
	site := rig.OnePortSite(t, flows+"operators: {support: {token: "+supportToken+", read_only: true}}")
	server := site.Serve()
	server.Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Dead)
	support := api.Client{URL: server.URL + "/hookonce", Token: supportToken}
	link := func(lifetime time.Duration) string {
		link, err := support.LoginLink(t.Context(), api.LoginRequest{Lifetime: lifetime})
		if err != nil {
			t.Fatal(err)
		}
		return link.URL
	}

	b.open(link(time.Millisecond))
	b.sees("That link has expired")
	b.open(link(time.Hour))
	b.sees("This link logs you in as support")
	b.fits("login-link")
	b.press("Log in")
	b.press("Events")
	b.press("job_1")
	b.sees("is dead at exec")
	b.holds(`document.querySelector("main :is(button.primary, a.button[href^=change])") === null`)
	b.fits("read-only")

	site.Env["HOOKONCE_SERVER"], site.Env["HOOKONCE_TOKEN"] = support.URL, rig.OperatorToken
	site.Run("skip", "job_1")
	b.sees("by admin")
	b.press("Audit")
	b.sees("You are support, and your token is read-only", "login", "job_1", "1 run")
	b.fits("audit")

	configuration, _, _ := strings.Cut(site.Read("hookonce.yaml"), "operators")
	site.Reload(server, configuration)
	b.open(support.URL + "/audit")
	b.sees("No token at hand?")
}
