package commands

import (
	"os"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/test/rig"
)

func TestReadingNeedsNoSecretAndMakesNoStore(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	for _, args := range [][]string{{"status"}, {"events", "list"}, {"events", "show", "x"}, {"events", "body", "x"}} {
		site.Fails(1, args, "there is no store at "+site.Path("hookonce.db"))
	}
	if entries, _ := os.ReadDir(site.Dir); len(entries) > 0 {
		t.Errorf("reading made %v", entries)
	}

	site.Serve().Stop()
	delete(site.Env, rig.SecretVariable)
	rig.Contains(t, site.Run("status"), "none running")
	site.Fails(1, []string{"events", "show", "job_9"}, `no event with the key "job_9"`)
}

func TestWrongCallsExitWithTwo(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Serve().Stop()
	for call, want := range map[string]string{
		"sevre":                          "serve",
		"serve --nope":                   "--nope",
		"serve --grace 5":                "with its unit",
		"events":                         "list",
		"events show":                    "one key",
		"events list --since 01/02/2026": "2026-11-02",
		"events list --state failed":     "dead",
		"events list --label order":      "name=value",
		"events list --since 6M":         "minutes or months",
		"resume deliver/":                "FLOW/STEP",
		"resume /files":                  "FLOW/STEP",
		"send --repeat 0":                "--repeat",
		"send --url localhost:8080":      "http://",
		"send --body x --job y":          "body",
	} {
		site.Fails(2, strings.Fields(call), want)
	}
	rig.Contains(t, site.Run("version"), "hookonce ")
}

func TestFlagBeatsVariable(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["HOOKONCE_DB"] = "variable.db"
	site.Fails(1, []string{"status"}, "variable.db")
	site.Fails(1, []string{"status", "--db", "flag.db"}, "flag.db")
}

func TestEventsAreFoundAndStayText(t *testing.T) {
	rig.BothWays(t, eventsAreFoundAndStayText)
}

func eventsAreFoundAndStayText(t *testing.T, site *rig.Site) {
	server := site.Serve()
	long, failed := strings.Repeat("x", 10_000), `{"event":"job.failed","job_id":"job_1"}`
	server.Deliver("/?order=17&note=%1B%5B2J%0D%0Aforged", rig.Completed("job_1"))
	server.Deliver("/", failed)
	server.Deliver("/?order=18", rig.Completed(long))
	server.Deliver("/", "hello\xff")

	events := site.Events()
	if len(events) != 3 || site.Run("events", "body", events[0].Key) != "hello\xff" {
		t.Fatalf("events are %+v", events)
	}
	if got := site.Show(long).Key; got != events[1].Key || site.Show(got).Labels["order"] != "18" {
		t.Errorf("the long id is found as %q, and listed as %q", got, events[1].Key)
	}
	if got := site.Events("--label", "order=17", "--since", "1h", "--type", "job.completed"); len(got) != 1 || len(got[0].Conflicts) != 1 {
		t.Errorf("by label: %+v", got)
	}
	if got := site.Run("events", "body", "job_1", "--conflict", "job.failed"); got != failed {
		t.Errorf("the conflict's body is %q", got)
	}
	for _, table := range []string{site.Run("events", "list"), site.Run("events", "show", "job_1")} {
		rig.Contains(t, table, `\x1b[2J\r\nforged`)
	}
}

func TestSendMakesBodiesOfSumesShape(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve()
	for _, event := range []string{sume.JobCompleted, sume.JobFailed, sume.JobCanceled} {
		site.Run("send", "--url", server.URL, "--job", event, "--event", event)
		w, err := sume.Parse([]byte(site.Run("events", "body", event)))
		completed := event == sume.JobCompleted
		if err != nil || w.Event != event || completed != (w.Status == "OK") || completed != (w.Error == nil) || completed != (len(w.Payload.Artifacts) > 0) {
			t.Errorf("%s: got %+v, %v", event, w, err)
		}
	}
	site.Env[rig.SecretVariable] = "another"
	site.Fails(1, []string{"send", "--url", server.URL}, "refused")
}
