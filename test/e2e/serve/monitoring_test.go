package serve

import (
	"database/sql"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestMetricsCountAndHoldNoPayload(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve("--admin", "127.0.0.1:0", "--exec", "exit 65", "--log-format", "json")
	server.Deliver("/?private_label=1", rig.Completed("private_job"))
	server.Deliver("/private_path", rig.Completed("private_job"))
	rig.WantStatus(t, server.URL, "wrong", http.StatusUnauthorized)
	site.AwaitRuns(1, rig.Dead)

	_, metrics := rig.Get(t, server.ConsoleURL()+"/metrics")
	rig.Contains(t, metrics,
		`hookonce_deliveries_total{outcome="accepted",source="sume"} 1`, `outcome="duplicate",source="sume"} 1`, `outcome="rejected",source="sume"} 1`,
		`hookonce_acknowledgement_seconds_count{source="sume"} 2`, "hookonce_commit_seconds_count",
		`hookonce_dead_runs{flow="default",step="exec"} 1`, "hookonce_backlog_runs{", "hookonce_oldest_wait_seconds{")
	for line := range strings.Lines(metrics) {
		prefix, _, _ := strings.Cut(line, "_")
		if strings.Contains(line, "private") || line[0] != '#' && prefix != "hookonce" && prefix != "go" && prefix != "process" {
			t.Errorf("the metrics have %s", line)
		}
	}
	server.Stop()
	for line := range strings.Lines(server.Log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has %s", line)
		}
	}
}

func TestAdminRoutesStandOnTheAdminListenerAlone(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve("--admin", "127.0.0.1:0")
	server.Deliver("/", rig.Completed("job_1"))
	token, admin := strings.TrimSpace(site.Run("console", "--token")), server.ConsoleURL()
	for _, path := range []string{"/", "/metrics", "/readyz", "/api/v1/status", "/static/console.css"} {
		private, _ := rig.Get(t, admin+path, "Authorization", "Bearer "+token)
		public, body := rig.Get(t, server.URL+path, "Authorization", "Bearer "+token)
		isRefusal := body == "" || strings.HasPrefix(body, `{"error":"this address takes webhooks`)
		if private != 200 || public != 401 || !isRefusal {
			t.Errorf("%s: got %d, and in public %d %q", path, private, public, body)
		}
	}
	if _, event := rig.Get(t, admin+"/api/v1/events/sume/job_1", "Authorization", "Bearer "+token); event != site.Run("events", "show", "job_1", "--json") {
		t.Errorf("the API's event is not the command's: %s", event)
	}
	if strings.Contains(server.Log(), token) {
		t.Error("the log holds the token")
	}
}

func TestReadinessFollowsTheStore(t *testing.T) {
	testbed.SkipIfShort(t, "it waits for the check of the store to time out")
	t.Parallel()
	site := rig.NewSite(t)
	admin := site.Serve("--admin", "127.0.0.1:0").ConsoleURL()
	db, err := sql.Open("sqlite", "file:"+site.Path("hookonce.db")+"?_txlock=immediate&_pragma=busy_timeout(10000)")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	lock, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	if ready, alive := rig.StatusOf(t, "GET", admin+"/readyz"), rig.StatusOf(t, "GET", admin+"/healthz"); ready != 503 || alive != 200 {
		t.Errorf("with the store locked, /readyz is %d and /healthz %d", ready, alive)
	}
	if err := lock.Rollback(); err != nil {
		t.Fatal(err)
	}
	rig.Eventually(t, "readiness", func() bool { return rig.StatusOf(t, "GET", admin+"/readyz") == 200 })
}

func TestBusyAdminPortStopsWebhooksOnlyIfItWasAskedFor(t *testing.T) {
	t.Parallel()
	const defaultAdmin = "127.0.0.1:8081"
	if l, err := net.Listen("tcp", defaultAdmin); err == nil { // If not, it is busy already.
		defer l.Close()
	}
	site := rig.NewSite(t)
	delete(site.Env, "HOOKONCE_ADMIN")
	site.Fails(1, []string{"serve", "--admin", defaultAdmin}, "choose another address with --admin")
	server := site.Serve()
	server.Deliver("/", rig.Completed("job_1"))
	rig.Contains(t, server.Log(), "going on without the console")
}

func TestAlertStartsAFlow(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Hurry()
	site.Write("hookonce.yaml", `
flows:
  deliver: {events: ["*"], steps: [{exec: exit 65}]}
  alarm: {source: hookonce, events: [runs.dead], steps: [{exec: cat > alert.json}]}
`)
	site.Serve().Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	rig.Contains(t, site.Read("alert.json"), `"type":"runs.dead"`, `"keys":["job_1"]`)
}
