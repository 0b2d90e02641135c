package serve

import (
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

const talkativeFlows = `flows:
  command:
    events: [job.completed]
    steps:
      - exec:
          command: echo "refused $CRM and $WRITTEN and $INHERITED_TOKEN; $(cat signing.txt)" >&2; exit 65
          env: {CRM: "${CRM_LOGIN}", WRITTEN: wr1ttenOutInTheFile}
  pulled:
    events: [job.completed]
    steps: [{pull: "${GPU}"}]
`

const matchingFlow = `  matching:
    events: [job.completed]
    match: {customer: "${CUSTOMER}", status: OK}
    steps: [{exec: "cat customer.txt >&2; exit 65"}]
  reading:
    events: [job.completed]
    steps: [{exec: "cat customer.txt >&2; exit 65"}]
`

func TestSecretsAreInNoErrorLogOrPage(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	secrets := map[string]string{
		"CRM_LOGIN":            "login of the crm",
		"INHERITED_TOKEN":      "inherited by chance",
		"CUSTOMER":             "the matched value",
		"GPU":                  "the-token-of-the-gpu",
		"HOOKONCE_ADMIN_TOKEN": "the-token-of-the-admin",
	}
	maps.Copy(site.Env, secrets)
	site.Write("signing.txt", rig.Secret)
	site.Write("customer.txt", secrets["CUSTOMER"])
	site.Write("hookonce.yaml", talkativeFlows)
	server := site.Serve("--admin", "127.0.0.1:0")
	console := server.ConsoleURL()
	site.Write("hookonce.yaml", talkativeFlows+matchingFlow)
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("reloaded")

	server.Deliver("/", rig.Completed("job_1"))
	site.Env["HOOKONCE_TOKEN"] = secrets["GPU"]
	site.Launch(site.Command("work", console, "pulled/pull", "--exec", `echo "the worker read $(cat signing.txt)" >&2; exit 65`))
	site.AwaitRuns(3, rig.Dead)

	_, flows := rig.Get(t, console+"/flows", "Authorization", "Bearer "+secrets["HOOKONCE_ADMIN_TOKEN"])
	rig.Contains(t, flows, "where customer is ${CUSTOMER}, where status is OK")
	story := site.Run("events", "show", "job_1")
	rig.Contains(t, story, "refused ${CRM_LOGIN} and [hidden] and [hidden]; [hidden]", "the worker read [hidden]", "${CUSTOMER}")
	secrets["signing"] = rig.Secret
	secrets["written"] = "wr1ttenOutInTheFile"
	for _, secret := range secrets {
		if shown := flows + story + server.Log(); strings.Contains(shown, secret) {
			t.Errorf("%q is in:\n%s", secret, shown)
		}
	}
}
