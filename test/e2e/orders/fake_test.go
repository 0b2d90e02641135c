package orders

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

const flowsForTheFake = `
sources:
  sume: {provider: sume, path: /}
flows:
  deliver:
    events: [job.completed]
    steps:
      - save: {to: media, allow_private: true}
      - email: {smtp: "${SMTP_URL}", from: a@example.com, to: a+1@example.com, subject: "Prêt", text: ready, html: "<b>ready</b>"}
  failed:
    events: [job.failed]
    steps:
      - email: {smtp: "${SMTP_URL}", from: a@example.com, to: b@example.com, subject: Failed, text: "{{ .Body.error.retryable }}"}
`

func TestFakeAndServeAreAllThatATestNeeds(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	fake := site.Launch(site.Command("fake", "--job-time", "1ms"))
	fake.AwaitLog("SUME_API_KEY=")
	if strings.Contains(fake.Log(), rig.Secret) {
		t.Error("it printed the secret of its environment")
	}
	for _, variable := range regexp.MustCompile(`(?m)^(\w+)=(.*)$`).FindAllStringSubmatch(fake.Log(), -1) {
		site.Env[variable[1]] = variable[2]
	}
	site.Write("hookonce.yaml", flowsForTheFake)
	server := site.Serve()

	sume := rig.Caller{T: t, Base: site.Env["SUME_API_BASE_URL"], Token: site.Env["SUME_API_KEY"]}
	submit := func(prompt string) {
		body := fmt.Sprintf(`{"model": "m", "prompt": %q, "webhook_url": %q}`, prompt, server.URL)
		sume.Want(http.StatusAccepted, "POST /v1/video-router/generate", body)
	}
	type message struct {
		Subject string `json:"subject"`
		Text    string `json:"text"`
		HTML    string `json:"html"`
	}
	wantMail := func(query string, want ...message) {
		t.Helper()
		var got []message
		err := json.Unmarshal([]byte(sume.Want(http.StatusOK, "GET /mail?"+query, "").Body), &got)
		if err != nil || got == nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("/mail?%s gives %v, want %v (%v)", query, got, want, err)
		}
	}

	wantMail("")
	submit("A tram, flaky.")
	wantMail("to=b@example.com&wait=20s", message{"Failed", "true", ""})
	submit("A tram, flaky.")
	wantMail("to=a+1@example.com&wait=20s", message{"Prêt", "ready", "<b>ready</b>"})
	submit("Fail")
	wantMail("to=b@example.com&wait=20s&count=2", message{"Failed", "true", ""}, message{"Failed", "false", ""})
	sume.Want(http.StatusBadRequest, "GET /mail?wait=soon", "")
	rig.Contains(t, fake.Log(), "Email to a+1@example.com: Prêt")

	site.Fails(1, []string{"fake", "--listen", strings.TrimPrefix(sume.Base, "http://")}, "address already in use")
	fake.Stop()
}
