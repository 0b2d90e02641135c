package flows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestSerialGoesByAnExpectationsLabelAndCountsRunsWithNoValue(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		groupByLabel(t, rig.NewSite(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		site := rig.NewSite(t)
		site.Env["HOOKONCE_DB"] = testbed.SharedPostgres(t).Database(t)
		groupByLabel(t, site)
	})
}

func groupByLabel(t *testing.T, site *rig.Site) {
	site.Write("hookonce.yaml", `flows:
  billing: {events: ["*"], serial: "label:customer", steps: [exec: "test $HOOKONCE_KEY != first || exit 65"]}
  mistaken: {events: ["*"], match: {job_id: first}, serial: "body:customer", steps: [exec: "true"]}
`)
	server := site.Serve()
	for job, customer := range map[string]string{"first": "ada", "second": "ada", "other": "bob"} {
		site.Run("expect", job, "--label", "customer="+customer)
	}
	for _, job := range []string{"first", "second", "other", "unexpected"} {
		server.Deliver("/?customer=ada", fmt.Sprintf(`{"event":"job.completed","job_id":%q,"customer":{"id":"cus_1"}}`, job))
	}
	site.AwaitRuns(1, rig.Dead)
	site.AwaitRuns(3, rig.Done) // The URL's label has put neither "other" nor "unexpected" behind "first".
	rig.Contains(t, site.Run("events", "show", "second"), "held behind first")

	const cure = "name the id inside it"
	server.AwaitLog(cure)
	rig.Eventually(t, "status to count the runs", func() bool {
		status := site.Run("status")
		return strings.Contains(status, "1 run of flow billing kept no order: no expectation had the label") &&
			strings.Contains(status, "1 run of flow mistaken kept no order") && strings.Contains(status, cure)
	})

	// A replay finds the label of an expectation that came late.
	site.Run("expect", "unexpected", "--label", "customer=ada")
	site.Run("replay", "unexpected", "--flow", "billing")
	rig.Contains(t, site.Run("events", "show", "unexpected"), "held behind first")
}
