package commands

import (
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// twoSteps logs each attempt, and its second step dies until the file "mended" exists.
const twoSteps = `
flows:
  deliver:
    events: [job.completed]
    steps:
      - name: first
        exec: echo first $HOOKONCE_IDEMPOTENCY_KEY >> work
      - name: second
        exec: echo second $HOOKONCE_IDEMPOTENCY_KEY >> work; [ -e mended ] || exit 65
`

func TestRetryKeepsTheIdempotencyKeyAndReplayChangesIt(t *testing.T) {
	rig.BothWays(t, retryKeepsTheIdempotencyKeyAndReplayChangesIt)
}

func retryKeepsTheIdempotencyKeyAndReplayChangesIt(t *testing.T, site *rig.Site) {
	site.Write("hookonce.yaml", twoSteps)
	site.Serve().Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Dead)

	site.Write("mended", "")
	rig.Contains(t, site.Run("retry", "job_1"), "Retried 1 run.")
	site.AwaitRuns(1, rig.Done)
	site.Fails(2, []string{"replay", "job_1"}, "the flows are: deliver")
	rig.Contains(t, site.Run("replay", "job_1", "--flow", "deliver"), "Replayed 1 run.")
	site.AwaitRuns(1, rig.Done)

	work := rig.Lines(site.Read("work"))
	if len(work) != 5 || work[1] != work[2] || work[0] == work[3] || work[2] == work[4] {
		t.Errorf("the attempts were %q", work)
	}
}

func TestBulkChangeAsksFirst(t *testing.T) {
	rig.BothWays(t, bulkChangeAsksFirst)
}

func bulkChangeAsksFirst(t *testing.T, site *rig.Site) {
	site.Write("hookonce.yaml", twoSteps)
	server := site.Serve("--paused")
	server.Deliver("/", rig.Completed("job_1"))
	server.Deliver("/", rig.Completed("job_2"))

	rig.Contains(t, site.Run("skip", "--dry-run"), "job_1", "waiting at first", "Would skip 2 runs.")
	site.Fails(1, []string{"skip"}, "This will skip 2 runs.", "nothing was changed")
	site.AwaitRuns(2, rig.Waiting)

	agreed := site.Command("skip", "--state", "waiting")
	agreed.Stdin = strings.NewReader("y\n")
	if out, err := agreed.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	site.AwaitRuns(2, rig.Skipped)
}

func TestPauseHoldsAcrossARestart(t *testing.T) {
	rig.BothWays(t, pauseHoldsAcrossARestart)
}

func pauseHoldsAcrossARestart(t *testing.T, site *rig.Site) {
	site.Write("hookonce.yaml", twoSteps)
	site.Write("mended", "")
	site.Serve().Stop()
	site.Run("pause", "deliver/second")

	server := site.Serve()
	rig.Contains(t, server.Log(), "PAUSED: deliver/second")
	server.Deliver("/", rig.Completed("job_1"))
	server.Deliver("/", rig.Completed("job_2"))
	rig.Eventually(t, "both runs to wait at the paused step", func() bool { return site.Status().Steps[1].Waiting == 2 })
	if work := site.Read("work"); strings.Contains(work, "second") {
		t.Errorf("a paused step ran:\n%s", work)
	}
	site.Run("resume", "deliver")
	site.AwaitRuns(2, rig.Done)
}

func TestEditedFlowRepeatsNothingAndStrandsNothingUnseen(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", twoSteps)
	server := site.Serve()
	server.Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Dead)
	server.Stop()
	site.Run("retry", "job_1")

	site.Write("hookonce.yaml", strings.Replace(twoSteps, "deliver:", "other:", 1))
	server = site.Serve()
	rig.Contains(t, server.Log(), "runs wait in a flow that this node does not have")
	rig.Eventually(t, "status to say so", func() bool { return strings.Contains(site.Run("status"), "no node knows this step") })
	server.Stop()

	site.Write("mended", "")
	site.Write("hookonce.yaml", strings.ReplaceAll(twoSteps, "second", "renamed"))
	site.Serve()
	site.AwaitRuns(1, rig.Done)
	if work := site.Read("work"); strings.Count(work, "first") != 1 || strings.Count(work, "renamed") != 1 {
		t.Errorf("the attempts were:\n%s", work)
	}
}
