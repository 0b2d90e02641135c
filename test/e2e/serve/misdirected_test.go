package serve

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestWebhookSentToTheConsoleIsRefusedAndRecorded(t *testing.T) {
	t.Parallel()
	server := rig.OnePortSite(t, "").Serve()
	sender := rig.Caller{T: t, Base: server.URL}
	for _, path := range []string{"/hookonce", "/hookonce/", "/hookonce/sume", "/hookonce/events"} {
		rig.Contains(t, sender.Want(http.StatusNotFound, "POST "+path, rig.Completed("job_1")).Body, "takes no webhooks")
	}
	operator := rig.Caller{T: t, Base: server.URL, Token: rig.OperatorToken}
	rig.Eventually(t, "a rejection", func() bool {
		return strings.Contains(operator.Try("GET /hookonce/api/v1/rejections", "").Body, "takes no webhooks (at /sume)")
	})
}

func TestCallOfTheAPIOnTheWebhooksPortIsToldWhereToGo(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["HOOKONCE_ADMIN"] = "127.0.0.1:0"
	site.Env["HOOKONCE_ADMIN_TOKEN"] = rig.OperatorToken
	server := site.Serve()
	app := rig.Caller{T: t, Base: server.URL, Token: rig.AppToken}
	for _, call := range []string{"PUT /hookonce/api/v1/expectations/sume/job_1", "GET /api/v1/status"} {
		answer := app.Try(call, "")
		if answer.Status/100 != 4 || !strings.Contains(answer.Body, "the API is not here") {
			t.Errorf("%s got %d, with %q", call, answer.Status, answer.Body)
		}
	}
	server.Deliver("/api/v1/events", rig.Completed("job_1"))

	operator := rig.Caller{T: t, Base: strings.TrimSuffix(server.ConsoleURL(), "/"), Token: rig.OperatorToken}
	rig.Eventually(t, "a rejection", func() bool {
		return strings.Contains(operator.Try("GET /api/v1/rejections", "").Body, `"source":"sume"`)
	})
}

func TestStatusAndConsoleSayWhatAReloadCouldNotDo(t *testing.T) {
	t.Parallel()
	site := rig.OnePortSite(t, "")
	good := site.Read("hookonce.yaml")
	server := site.Serve()
	operator := rig.Caller{T: t, Base: server.URL, Token: rig.OperatorToken}

	site.Write("hookonce.yaml", good+"\nflowz: {}\n")
	server.Signal(syscall.SIGHUP)
	rig.Eventually(t, "status to name the mistake", func() bool { return strings.Contains(site.Run("status"), "flowz") })
	for _, page := range []string{"GET /hookonce/", "GET /hookonce/flows"} {
		rig.Contains(t, operator.Want(http.StatusOK, page, "").Body, "could not reload its settings", "flowz")
	}

	site.Reload(server, good+"\ngrace: 7s\n")
	rig.Eventually(t, "status to ask for a restart, and no more", func() bool {
		status := site.Run("status")
		return strings.Contains(status, "only after a restart: grace") && !strings.Contains(status, "flowz")
	})
}
