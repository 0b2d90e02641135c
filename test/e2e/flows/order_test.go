package flows

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const orderedFlow = `flows:
  billing:
    source: sume
    events: [job.completed]
    serial: body:customer
    steps:
      - {name: %s, exec: '! test -e broken-$HOOKONCE_KEY || exit 65; echo %[1]s $HOOKONCE_KEY >> work'}
      - {name: remind, if: '{{ ne .Body.owed 0 }}', delay: 1h, exec: 'echo remind $HOOKONCE_KEY >> work'}
  alarm: {source: hookonce, events: [groups.held], steps: [{exec: 'cat > alarm'}]}
`

// A waitingRun is the fields of a run's JSON that say why it waits.
type waitingRun struct {
	WaitsFor   string    `json:"waits_for"`
	DueAt      time.Time `json:"due_at"`
	Group      string    `json:"group"`
	PassedOver []string  `json:"passed_over"`
	Behind     struct {
		Key   string `json:"key"`
		State string `json:"state"`
	} `json:"behind"`
}

func TestOperatorSeesWhyRunsWaitAndOrderHolds(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		operateOrderedFlow(t, rig.NewSite(t))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		site := rig.NewSite(t)
		site.Env["HOOKONCE_DB"] = testbed.SharedPostgres(t).Database(t)
		operateOrderedFlow(t, site)
	})
}

func operateOrderedFlow(t *testing.T, site *rig.Site) {
	site.Hurry()
	const token = "token-of-the-operator"
	admin := "127.0.0.1:" + testbed.FreePorts(t, 1)[0]
	site.Env["HOOKONCE_ADMIN"] = admin
	site.Env["HOOKONCE_ADMIN_TOKEN"] = token
	runInAPI := func(key string) waitingRun {
		t.Helper()
		req, err := http.NewRequest(http.MethodGet, "http://"+admin+"/api/v1/events/sume/"+key, nil)
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := rig.Client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		var e struct {
			Runs []waitingRun `json:"runs"`
		}
		if err := json.NewDecoder(resp.Body).Decode(&e); err != nil || len(e.Runs) != 1 {
			t.Fatalf("%s: got %s, %+v, %v", key, resp.Status, e, err)
		}
		return e.Runs[0]
	}

	site.Write("hookonce.yaml", fmt.Sprintf(orderedFlow, "old"))
	site.Write("broken-job_1", "")
	server := site.Serve()
	for i, owed := range []int{0, 5, 0} {
		server.Deliver("/", fmt.Sprintf(`{"event":"job.completed","job_id":"job_%d","customer":"cus_1","owed":%d}`, i+1, owed))
	}
	site.AwaitRuns(1, rig.Dead)
	rig.Contains(t, site.Run("status"), "group cus_1 of flow billing has 2 runs behind job_1, which is dead")
	rig.Contains(t, site.Run("events", "show", "job_3"), "held behind job_1, which is dead", "group: cus_1")
	if run := runInAPI("job_3"); run.WaitsFor != "turn" || run.Group != "cus_1" || run.Behind.Key != "job_1" || run.Behind.State != "dead" {
		t.Errorf("the held run is %+v", run)
	}

	// A server looks for trouble as it starts.
	server.Stop()
	server = site.Serve()
	rig.Eventually(t, "the alert", func() bool { return strings.Contains(site.Read("alarm"), `"keys":["job_1"]`) })

	site.Run("pause", "billing")
	site.Write("hookonce.yaml", fmt.Sprintf(orderedFlow, "new"))
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("run new")
	site.Run("retry", "job_3", "job_2", "job_1")
	site.Run("resume", "billing")
	rig.Eventually(t, "the first to die at the new step", func() bool {
		run := site.Show("job_1").Runs[0]
		return run.Step == "new" && run.State == rig.Dead
	})
	site.Run("skip", "job_1")

	rig.Eventually(t, "the second to be delayed", func() bool { return runInAPI("job_2").WaitsFor == "delay" })
	rig.Contains(t, site.Run("events", "show", "job_2"), "delayed, and due in")
	rig.Contains(t, site.Run("events", "show", "job_3"), "held behind job_2, which is waiting")
	if wait := time.Until(runInAPI("job_2").DueAt); wait < 50*time.Minute || wait > time.Hour {
		t.Errorf("the delayed run is due in %v", wait)
	}
	site.Run("retry", "job_2")
	rig.Eventually(t, "the last to be done", func() bool { return site.Show("job_3").Runs[0].State == rig.Done })

	rig.Contains(t, site.Run("events", "show", "job_3"), "passed over: remind")
	if got := runInAPI("job_3").PassedOver; !slices.Equal(got, []string{"remind"}) {
		t.Errorf("the API says that %q were passed over", got)
	}
	if got := site.Read("work"); got != "new job_2\nremind job_2\nnew job_3\n" {
		t.Errorf("the work is %q", got)
	}
}
