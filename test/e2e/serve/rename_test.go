package serve

import (
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestMovingFromFlagsToAFileWorksNoJobAgain(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve("--exec", "echo $HOOKONCE_KEY >> work")
	server.Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	server.Stop()

	const flows = "flows: {deliver: {events: [job.completed], steps: [{exec: 'echo $HOOKONCE_KEY >> work'}]}}\n"
	site.Write("hookonce.yaml", flows+"sources: {prod: {provider: sume}}")
	site.Fails(1, []string{"serve"}, `source "prod"`, "was: sume", "was: none")

	site.Write("hookonce.yaml", flows+"sources: {prod: {provider: sume, was: sume}}")
	server = site.Serve()
	server.Deliver("/prod", rig.Completed("job_1"))
	server.Deliver("/prod", rig.Completed("job_2"))
	site.AwaitRuns(2, rig.Done)
	if got := site.Read("work"); got != "job_1\njob_2\n" {
		t.Errorf("the work is %q", got)
	}
	if events := site.Events("--source", "prod"); len(events) != 2 || events[1].Source != "prod" {
		t.Errorf("the events of the new name are %+v", events)
	}

	site.Write("hookonce.yaml", flows+"sources: {prod: {provider: sume, key: 'body:request_id'}}")
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("key_was")
}

func TestStatusSaysWhyRunsWaitAtAStepThatMayBeRenamed(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	version := func(first string) string {
		return "flows: {f: {events: '*', steps: [{" + first + ", exec: 'echo sent >> mail'}, {name: log, exec: 'true'}]}}"
	}
	site.Write("hookonce.yaml", version("name: mail"))
	server := site.Serve()
	rig.Eventually(t, "the step to be paused", func() bool { return site.Try("pause", "f/log").Status == 0 })
	server.Deliver("/", rig.Completed("job_1"))
	rig.Eventually(t, "the first step", func() bool { return site.Show("job_1").Runs[0].Step == "log" })

	site.Reload(server, version("name: tell"))
	site.Run("resume", "--all")
	server.AwaitLog("was: mail")
	rig.Contains(t, site.Run("events", "show", "job_1"), "new or renamed", "was: mail", "was: none")
	rig.Eventually(t, "status to ask", func() bool { return strings.Contains(site.Try("status").Stdout, "was: mail") })

	site.Reload(server, version("name: tell, was: mail"))
	site.AwaitRuns(1, rig.Done)
	if got := site.Read("mail"); got != "sent\n" {
		t.Errorf("the mail is %q", got)
	}
}

func TestRestartReplacesAServerThatWasKilled(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", "flows: {old: {events: '*', steps: [{exec: 'true'}]}}")
	server := site.Serve()
	rig.Eventually(t, "the server to announce its flow", func() bool { return site.Status().Nodes == 1 })
	server.Kill()

	site.Write("hookonce.yaml", "flows: {new: {events: '*', steps: [{exec: 'true'}]}}")
	site.Serve().Deliver("/", rig.Completed("job_1"))
	site.Run("wait", "job_1")
	if runs := site.Show("job_1").Runs; len(runs) != 1 || runs[0].Flow != "new" {
		t.Errorf("the runs are %+v", runs)
	}
}
