package commands

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const (
	oncallToken  = "the-token-of-the-one-on-call"
	supportToken = "the-token-of-the-support-desk"
	support      = "operators:\n  support: {token: " + supportToken + ", read_only: true}\n"
	operators    = support + "  oncall: {token: " + oncallToken + "}\n"
)

// twoNodes starts two servers on one PostgreSQL store. The site is the first one's.
func twoNodes(t *testing.T, configuration string) (site *rig.Site, one, two *rig.Server) {
	site, other := rig.OnePortSite(t, configuration), rig.OnePortSite(t, configuration)
	site.Env["HOOKONCE_DB"] = testbed.SharedPostgres(t).Database(t)
	other.Env["HOOKONCE_DB"] = site.Env["HOOKONCE_DB"]
	return site, site.Serve(), other.Serve()
}

func TestReplayThatIsRepeatedOnAnotherNodeIsMadeOnce(t *testing.T) {
	t.Parallel()
	site, one, two := twoNodes(t, "flows: {deliver: {events: [job.completed], steps: [{exec: 'true'}]}}")
	one.Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	client := api.Client{URL: dropFirstAnswers(t, one.URL, two.URL) + "/hookonce", Token: rig.OperatorToken}
	report, err := client.Replay(t.Context(), api.ChangeRequest{Filter: api.Filter{Keys: []string{"job_1"}, Flow: "deliver"}})
	if err != nil || report.Runs != 1 {
		t.Fatalf("the replay answered %+v, %v", report, err)
	}
	if story, err := client.Story(t.Context(), api.StoryRequest{Key: "job_1"}); err != nil || len(story.History) != 1 {
		t.Errorf("the run's history is %+v, %v", story.History, err)
	}
}

// logIn posts a form to a server's login, and returns the answer's status and its session as a Cookie header.
func logIn(t *testing.T, server *rig.Server, form string) (status int, cookie string) {
	answer := rig.Caller{T: t, Base: server.URL}.Try("POST /hookonce/login", form, "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ = strings.Cut(answer.Header.Get("Set-Cookie"), ";")
	return answer.Status, cookie
}

func TestRemovedTokenEndsItsSessionsAndLinksOnEveryNode(t *testing.T) {
	t.Parallel()
	site, one, two := twoNodes(t, operators)
	second := rig.Caller{T: t, Base: two.URL + "/hookonce"}
	oncall := laptop(t, second.Base, oncallToken)
	newLink := func() string {
		link, _ := url.Parse(strings.TrimSpace(oncall.Run("console")))
		return link.RawQuery
	}
	_, byToken := logIn(t, one, "token="+oncallToken)
	_, byLink := logIn(t, one, newLink())
	_, ofSupport := logIn(t, one, "token="+supportToken)
	unused := newLink()
	sessionsGet := func(status int) {
		t.Helper()
		second.Want(status, "GET /api/v1/status", "", "Cookie", byToken)
		second.Want(status, "GET /api/v1/status", "", "Cookie", byLink)
		second.Want(http.StatusOK, "GET /api/v1/status", "", "Cookie", ofSupport)
	}
	sessionsGet(http.StatusOK)

	// Only the first node is told.
	site.Reload(one, "admin: /hookonce\n"+support)
	sessionsGet(http.StatusUnauthorized)
	oncall.Fails(1, []string{"status"}, "the token is missing or wrong")

	site.Reload(one, "admin: /hookonce\n"+operators)
	oncall.Run("status")
	sessionsGet(http.StatusUnauthorized)
	if status, _ := logIn(t, two, unused); status != http.StatusUnauthorized {
		t.Errorf("a link of the removed token got %d", status)
	}
}
