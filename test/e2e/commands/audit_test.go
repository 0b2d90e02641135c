package commands

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestAuditAndLogNameWhoActed(t *testing.T) {
	t.Parallel()
	site := rig.OnePortSite(t, operators+twoSteps)
	server := site.Serve()
	server.Deliver("/?customer=ada@example.com", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Dead)
	oncall, desk := laptop(t, server.URL+"/hookonce", oncallToken), laptop(t, server.URL+"/hookonce", supportToken)

	desk.Fails(1, []string{"skip", "job_1"}, "the token of support is read-only")
	desk.Fails(1, []string{"backup", "night.db"}, "read-only")
	oncall.Run("skip", "--label", "customer=ada@example.com", "--yes")
	logIn(t, server, "token="+supportToken)
	site.Reload(server, site.Read("hookonce.yaml"))
	site.Run("erase", "--label", "customer=ada@example.com", "--yes")

	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	host, _ := os.Hostname()
	system := me.Username + "@" + host
	type entry struct {
		By      string `json:"by"`
		Action  string `json:"action"`
		Changed int    `json:"changed"`
	}
	want := []entry{{system, "erase", 2}, {system, "reload", 0}, {"support", "login", 0}, {"oncall", "skip", 1}}
	if got := rig.JSON[entry](desk, "audit", "--since", "1h"); !slices.Equal(got, want) {
		t.Errorf("the audit is %+v", got)
	}
	for _, e := range want {
		server.Await(regexp.MustCompile(fmt.Sprintf(`audit.* action=%s by=%s .*changed=%d`, e.Action, regexp.QuoteMeta(e.By), e.Changed)))
	}
	table := desk.Run("audit")
	rig.Contains(t, table, "1 run", "/deliver; by label", "job_1, job.stuck@")
	if all := table + desk.Run("audit", "--json") + server.Log(); strings.Contains(all, "ada@") {
		t.Errorf("the label's value is on record:\n%s", all)
	}
	_, page := rig.Get(t, server.URL+"/hookonce/event?key=job_1", "Authorization", "Bearer "+supportToken)
	rig.Contains(t, page, "by oncall")
	_, page = rig.Get(t, server.URL+"/hookonce/audit", "Authorization", "Bearer "+supportToken)
	rig.Contains(t, page, "oncall", "/deliver; by label", "job_1, job.stuck@")
}

func TestReadOnlyTokenIsNeverShownAWebhookURL(t *testing.T) {
	t.Parallel()
	site := rig.OnePortSite(t, "url: "+rig.LinkBase+"\n"+operators)
	server := site.Serve()
	app := rig.Caller{T: t, Base: server.URL + "/hookonce/api/v1", Token: rig.AppToken}
	var expected struct {
		WebhookURL string `json:"webhook_url"`
	}
	var signatures []string
	for _, id := range []string{"job_1", "job_2"} {
		answer := app.Want(http.StatusCreated, "PUT /expectations/sume/"+id, `{"own_id": true}`).Body
		if err := json.Unmarshal([]byte(answer), &expected); err != nil {
			t.Fatal(err)
		}
		webhook, err := url.Parse(expected.WebhookURL)
		if err != nil || webhook.RawQuery == "" {
			t.Fatalf("the webhook URL is %v, %v", webhook, err)
		}
		longest := slices.MaxFunc(strings.FieldsFunc(webhook.RawQuery, func(r rune) bool { return r == '=' || r == '&' }),
			func(a, b string) int { return len(a) - len(b) })
		signatures = append(signatures, longest)
		if id == "job_1" {
			server.Deliver("/?"+webhook.RawQuery, rig.Completed(id))
		}
	}

	isShownTo := func(token string) (pages []string) {
		for _, page := range []string{
			"api/v1/expectations", "api/v1/expectations/-/job_1", "api/v1/expectations/-/job_2?wait=1ms",
			"api/v1/events", "api/v1/events/-/job_1", "api/v1/events/-/job_1/story", "api/v1/events/-/job_1/input",
			"expected", "event?key=job_1", "event?key=job_2",
		} {
			body := rig.Caller{T: t, Base: server.URL + "/hookonce/", Token: token}.Want(http.StatusOK, "GET "+page, "").Body
			if slices.ContainsFunc(signatures, func(signature string) bool { return strings.Contains(body, signature) }) {
				pages = append(pages, page)
			}
		}
		return pages
	}
	if writer, reader := isShownTo(oncallToken), isShownTo(supportToken); writer == nil || reader != nil {
		t.Errorf("a writer sees it in %q, and a reader in %q", writer, reader)
	}
}
