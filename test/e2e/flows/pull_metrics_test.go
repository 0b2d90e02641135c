package flows

import (
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMetricsKeepDelayedAndHeldRunsOutOfTheBacklog(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", `
flows:
  later: {events: ["*"], steps: [{pull: `+workersToken+`, delay: 1h}]}
  ordered: {events: ["*"], serial: "body:status", steps: [{pull: `+workersToken+`}]}
`)
	server := site.Serve("--admin", "127.0.0.1:0")
	for _, job := range []string{"job_1", "job_2", "job_3"} {
		server.Deliver("/", rig.Completed(job))
	}
	var metrics string
	rig.Eventually(t, "the node to publish its steps", func() bool {
		_, metrics = rig.Get(t, server.ConsoleURL()+"/metrics")
		return strings.Contains(metrics, "hookonce_step_no_worker{")
	})
	rig.Contains(t, metrics,
		`hookonce_backlog_runs{flow="later",step="pull"} 0`,
		`hookonce_delayed_runs{flow="later",step="pull"} 3`,
		`hookonce_step_no_worker{flow="later",step="pull"} 0`,
		`hookonce_backlog_runs{flow="ordered",step="pull"} 1`,
		`hookonce_held_runs{flow="ordered",step="pull"} 2`,
		`hookonce_step_no_worker{flow="ordered",step="pull"} 1`)
}
