package upgrade

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// config has the flow of the fixtures. Each step tells the target which node runs it.
const config = `
flows:
  deliver:
    events: [job.completed]
    steps:
      - {name: files, forward: {url: "%[1]s/%[2]s/files", input: envelope}, timeout: 5m}
      - {name: tell, forward: {url: "%[1]s/%[2]s/tell", input: envelope}, timeout: 5m}
`

// hangs is the key whose last step the target never answers, if the old node runs it.
const hangs = "running"

// A target is what the steps post to.
type target struct {
	url string

	mu      sync.Mutex
	effects []effect
}

// An effect is one request of a step.
type effect struct {
	node, key, step string
	idempotencyKey  string
}

func newTarget(t *testing.T) *target {
	x := &target{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{node}/{step}", x.note)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	x.url = server.URL
	return x
}

func (x *target) note(w http.ResponseWriter, r *http.Request) {
	var envelope struct{ Key string }
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &envelope); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	e := effect{
		node:           r.PathValue("node"),
		key:            envelope.Key,
		step:           r.PathValue("step"),
		idempotencyKey: r.Header.Get("Idempotency-Key"),
	}
	x.mu.Lock()
	x.effects = append(x.effects, e)
	x.mu.Unlock()
	if e.node == "old" && e.key == hangs && e.step == "tell" {
		<-r.Context().Done()
	}
}

// seenFrom returns the effects of one node's steps so far.
func (x *target) seenFrom(node string) []effect {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(x.effects), func(e effect) bool { return e.node != node })
}

// stepsOf returns the steps that a node has run, as "key step", in sorted order.
func (x *target) stepsOf(node string) (steps []string) {
	for _, e := range x.seenFrom(node) {
		steps = append(steps, e.key+" "+e.step)
	}
	slices.Sort(steps)
	return steps
}

// newSite returns the site of a node that is called "old" or "new".
func newSite(s store, x *target, node string) *rig.Site {
	site := rig.NewSite(s.t)
	site.Env["HOOKONCE_DB"] = s.address
	site.Write("hookonce.yaml", fmt.Sprintf(config, x.url, node))
	return site
}
