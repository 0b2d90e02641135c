package serve

import (
	"net/http"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestLongestPathWinsAndKeysAreScopedBySource(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", `
sources:
  live: {provider: sume, path: /hooks}
  test: {provider: sume, path: /hooks/sume}
`)
	server := site.Serve()
	for _, path := range []string{"/hooks/sume", "/hooks/sume/", "//hooks//sume", "/hooks/sume/more", "/hooks/sumelike"} {
		server.Deliver(path, rig.Completed("job_1"))
	}
	rig.WantStatus(t, server.URL+"/elsewhere", rig.Secret, http.StatusNotFound)
	server.AwaitLog("no source has its path")

	for source, want := range map[string]int{"live": 1, "test": 4} {
		if events := site.Events("--source", source); len(events) != 1 || events[0].Deliveries != want {
			t.Errorf("source %s has %+v; want one event of %d deliveries", source, events, want)
		}
	}
	site.Fails(2, []string{"events", "show", "job_1"}, "several sources (live, test)", "--source")
	site.Run("events", "show", "job_1", "--source", "live")
}

func TestAMistakeStopsStartUpWithItsLine(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", "flows:\n  deliver:\n    events: ['*']\n    stpes: []\n")
	for _, command := range []string{"check", "serve"} {
		site.Fails(1, []string{command}, `hookonce.yaml:4: flow deliver has no setting "stpes"`, "hookonce.yaml:2: flow deliver needs steps")
	}
}
