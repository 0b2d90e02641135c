package serve

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// steadySenders deliver new jobs without a pause, and fail the test on any answer but 204.
type steadySenders struct {
	sent, answered atomic.Int64
	stop           func()
}

// sendSteadily starts senders of which half keep their connection, and half make one for each delivery.
func sendSteadily(t *testing.T, url string) *steadySenders {
	s := new(steadySenders)
	var stopped atomic.Bool
	var senders sync.WaitGroup
	for i := range 6 {
		client := &http.Client{Timeout: rig.Client.Timeout, Transport: &http.Transport{DisableKeepAlives: i%2 == 0}}
		senders.Go(func() {
			for !stopped.Load() {
				job := fmt.Sprint("steady_", s.sent.Add(1))
				if status, err := rig.Post(client, url, rig.Secret, rig.Completed(job)); status != http.StatusNoContent {
					t.Errorf("%s got %d, %v", job, status, err)
					stopped.Store(true)
				}
				s.answered.Add(1)
			}
		})
	}
	s.stop = func() {
		stopped.Store(true)
		senders.Wait()
	}
	t.Cleanup(s.stop)
	return s
}

func (s *steadySenders) awaitMore(t *testing.T) {
	t.Helper()
	enough := s.answered.Load() + 20
	rig.Eventually(t, "more deliveries", func() bool { return s.answered.Load() >= enough || t.Failed() })
}

func TestReloadsUnderLoadRefuseNothingAndLeaveNoConnections(t *testing.T) {
	t.Parallel()
	var open atomic.Int64
	var lastPath atomic.Value
	backend := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		lastPath.Store(r.URL.Path)
	}))
	backend.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	backend.Start()
	defer backend.Close()
	version := func(n int) string {
		return fmt.Sprintf("sources: {source%d: {provider: sume, path: /, was: none}}\n"+
			"flows: {f: {events: '*', steps: [{forward: '%s/%[1]d'}]}}", n, backend.URL)
	}
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", version(0))
	server := site.Serve()
	senders := sendSteadily(t, server.URL)
	for n := 1; n <= 8; n++ {
		senders.awaitMore(t)
		site.Reload(server, version(n))
	}
	senders.awaitMore(t)
	senders.stop()
	site.AwaitRuns(senders.sent.Load(), rig.Done)
	if got := lastPath.Load(); got != "/8" {
		t.Errorf("the last request went to %s", got)
	}
	if n := open.Load(); n > 16 {
		t.Errorf("%d connections to the backend are open, for a step that runs 8 at a time", n)
	}
}

func TestReloadChangesAllOrNothing(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", `sources: {a: {provider: sume}, b: {provider: sume}}
flows: {f: {source: a, events: '*', steps: [{exec: 'touch began; until [ -e go ]; do sleep 0.05; done; echo old >> work'}]}}`)
	server := site.Serve()
	server.Deliver("/a", rig.Completed("job_1"))
	rig.Eventually(t, "the step to begin", func() bool {
		_, err := os.Stat(site.Path("began"))
		return err == nil
	})

	next := `sources: {a: {provider: sume, path: /moved}, c: {provider: sume, was: none}}
flows:
  f: {source: [a, c], events: '*', steps: [{exec: 'echo new >> work'}]}
  alerts: {source: hookonce, events: [disk.low], steps: [{exec: 'echo alerted > alerts'}]}
alerts: {disk_free: 900TB}
`
	site.Write("hookonce.yaml", next+"retention: soon")
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("hookonce.yaml:6: retention")
	rig.WantStatus(t, server.URL+"/a", rig.Secret, http.StatusNoContent)
	rig.WantStatus(t, server.URL+"/c", rig.Secret, http.StatusNotFound)

	site.Reload(server, next+"retention: 30d\ndb: other.db")
	rig.Contains(t, server.Log(), "only after a restart: db, retention")
	site.Write("hookonce.yaml", next) // The commands must find the store that is in use.
	rig.WantStatus(t, server.URL+"/a", rig.Secret, http.StatusNotFound)
	rig.WantStatus(t, server.URL+"/b", rig.Secret, http.StatusNotFound)
	server.Deliver("/moved", rig.Completed("job_2"))
	server.Deliver("/c", rig.Completed("job_3"))
	site.AwaitRuns(3, rig.Done)
	site.Write("go", "")
	site.AwaitRuns(4, rig.Done)
	if got := site.Read("work") + site.Read("alerts"); got != "new\nnew\nold\nalerted\n" {
		t.Errorf("the work is %q", got)
	}
}
