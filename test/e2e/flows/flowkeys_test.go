package flows

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestFileSaysWhatIsPassedOverDelayedAndKeptInOrder(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", `sources: {prod: {provider: sume}, staging: {provider: sume}}
flows:
  f:
    source: [prod, staging]
    events: [job.completed]
    serial: header:X-Customer
    steps:
      - {name: later, if: '{{ eq .Key "job_0" }}', exec: "exit 65"}
      - {name: note, delay: 50ms, exec: "echo $HOOKONCE_KEY >> work"}
`)
	const described = "from prod or staging, run later if its condition holds, then note after 50ms; " +
		"one at a time for each header:X-Customer"
	rig.Contains(t, site.Run("check"), described)
	server := site.Serve()
	rig.Contains(t, server.Log(), described)
	for i, delivery := range []struct{ path, customer string }{{"/prod", "a"}, {"/prod", "a"}, {"/staging", "b"}} {
		req, err := rig.Signed(server.URL+delivery.path, rig.Secret, rig.Completed(fmt.Sprint("job_", i)))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("X-Customer", delivery.customer)
		resp, err := rig.Client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
	}
	site.AwaitRuns(1, rig.Dead)
	site.AwaitRuns(1, rig.Done)
	site.Run("skip", "job_0")
	site.AwaitRuns(2, rig.Done)
	if got := site.Read("work"); got != "job_2\njob_1\n" {
		t.Errorf("the work is %q; the dead run should have held only its own group", got)
	}
}

func TestSignedBodyWithNoKeyIsCounted(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Hurry()
	server := site.Serve("--exec", "true", "--events", "*,run.failed")
	for _, body := range []string{
		`{"event":"run.completed","run_id":"1"}`,
		`{"event":"run.completed","run_id":"1"}`, // A duplicate is no new event.
		`{"event":"run.failed","run_id":"2"}`,    // The flow names this type.
		`{"event":"run.completed","run_id":"3"}`,
		rig.Completed("job_1"),
	} {
		server.Deliver("/", body)
	}
	const note = "2 events had no key and started no flow"
	rig.Eventually(t, "status to count them", func() bool { return strings.Contains(site.Run("status"), note) })
	rig.Contains(t, site.Run("status"), "key: body:")
}
