package serve

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestOnePortServesWebhooksAndAGuardedConsole(t *testing.T) {
	t.Parallel()
	site := rig.OnePortSite(t, "url: https://hooks.example.com/behind\n")
	server := site.Serve()
	server.Deliver("/", rig.Completed("a/../../b"))
	server.Deliver("/hookonce-not", rig.Completed("job_1"))
	stranger := rig.Caller{T: t, Base: server.URL}
	operator := rig.Caller{T: t, Base: server.URL, Token: rig.OperatorToken}

	for _, path := range []string{"/hookonce/metrics", "/hookonce/api/v1/status", "/behind/hookonce/metrics"} {
		stranger.Want(http.StatusUnauthorized, "GET "+path, "")
		operator.Want(http.StatusOK, "GET "+path, "")
	}
	operator.Want(http.StatusOK, "GET /hookonce/api/v1/events/sume/a%2F..%2F..%2Fb", "")
	stranger.Want(http.StatusUnauthorized, "GET /metrics", "") // It is taken for a delivery.
	stranger.Want(http.StatusOK, "GET /hookonce/readyz", "")
	stranger.Want(http.StatusSeeOther, "GET /hookonce/", "")
	if to := stranger.Want(http.StatusFound, "GET /hookonce", "").Header.Get("Location"); to != "./hookonce/" {
		t.Errorf("the console's path without its slash leads to %q", to)
	}
	rig.Contains(t, site.Run("console"), "https://hooks.example.com/behind/hookonce/login?ticket=")

	guesser := rig.Caller{T: t, Base: server.URL, Token: "a-guess"}
	for _, call := range []string{"GET /hookonce/api/v1/status", "GET /hookonce/events", "GET /hookonce/metrics"} {
		rig.Eventually(t, "a 429 for "+call, func() bool { return guesser.Try(call, "").Status == http.StatusTooManyRequests })
	}
	rig.Eventually(t, "a 429 for the login", func() bool {
		got := stranger.Try("POST /hookonce/login", "token=a-guess", "Content-Type", "application/x-www-form-urlencoded")
		return got.Status == http.StatusTooManyRequests
	})
	operator.Want(http.StatusOK, "GET /hookonce/api/v1/status", "")
	rig.Caller{T: t, Base: server.URL, Token: rig.AppToken}.Want(http.StatusOK, "GET /hookonce/api/v1/events/sume/job_1", "")
	server.Deliver("/", rig.Completed("job_2"))
}

func TestAppTokenIsHiddenFromCommandsAndRotatedByAReload(t *testing.T) {
	t.Parallel()
	const flows = "flows: {f: {events: [job.completed], steps: [{exec: 'env > env.txt'}]}}\n"
	const next = "the-next-token-of-the-application"
	site := rig.OnePortSite(t, flows)
	server := site.Serve()
	server.Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	const read = "GET /hookonce/api/v1/events/sume/job_1"
	rig.Caller{T: t, Base: server.URL, Token: rig.AppToken}.Want(http.StatusOK, read, "")
	rig.Caller{T: t, Base: server.URL, Token: next}.Want(http.StatusUnauthorized, read, "")

	site.Write("hookonce.yaml", "admin: /hookonce\napp_tokens: ["+next+"]\n"+flows)
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("reloaded")
	rig.Caller{T: t, Base: server.URL, Token: rig.AppToken}.Want(http.StatusUnauthorized, read, "")
	rig.Caller{T: t, Base: server.URL, Token: next}.Want(http.StatusOK, read, "")
	if seen := site.Read("env.txt") + server.Log(); strings.Contains(seen, "token-of-the") {
		t.Errorf("a token is in the command's environment or the log:\n%s", seen)
	}
}
