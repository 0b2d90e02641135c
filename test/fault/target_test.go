package fault

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/test/fault/history"
	"github.com/hookonce/hookonce/test/rig"
)

// A target is the outside world of a trial's steps. It notes each request, and
// answers with its key and the number of its attempt.
type target struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	effects  []history.Effect
	holds    map[try]chan struct{}
	reaction reaction
}

// A reaction gives the status of the answer to a step. It may wait; ctx ends when the node hangs up.
type reaction func(ctx context.Context, e history.Effect) (status int)

// A try is one attempt of a key's last step. Holding the last leaves a finished
// step before it, which must not run again.
type try struct {
	key     string
	attempt int
}

func newTarget(t *testing.T) *target {
	x := &target{t: t, holds: map[try]chan struct{}{}}
	server := httptest.NewServer(x)
	t.Cleanup(server.Close)
	x.url = server.URL
	return x
}

func (x *target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var envelope struct {
		Key   string
		Steps history.Outputs
	}
	if json.NewDecoder(r.Body).Decode(&envelope) != nil {
		http.Error(w, "half a request", http.StatusBadRequest) // Its node was killed.
		return
	}
	attempt, _ := strconv.Atoi(r.Header.Get("Hookonce-Attempt"))
	effect := history.Effect{
		Key: envelope.Key, Step: strings.TrimPrefix(r.URL.Path, "/"), Attempt: attempt,
		IdempotencyKey: r.Header.Get("Idempotency-Key"), Outputs: envelope.Steps,
	}
	x.mu.Lock()
	x.effects = append(x.effects, effect)
	held := x.holds[tryOf(effect)]
	react := x.reaction
	x.mu.Unlock()

	if react != nil {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does net/http notice a client that hangs up.
		if status := react(r.Context(), effect); status != http.StatusOK {
			w.WriteHeader(status)
			return
		}
	}

	if held != nil {
		select {
		case <-held:
		case <-x.t.Context().Done():
		}
	}
	time.Sleep(5 * time.Millisecond) // A step takes time, in which a fault can find it.
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(history.Output{Key: effect.Key, Attempt: attempt})
}

// reactWith sets what comes before each answer. With nil, every step succeeds.
func (x *target) reactWith(react reaction) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.reaction = react
}

func tryOf(e history.Effect) try {
	if e.Step != "second" {
		return try{}
	}
	return try{e.Key, e.Attempt}
}

// hold keeps back the answer to a try that is yet to come, until release.
func (x *target) hold(at try) (release func()) {
	held := make(chan struct{})
	x.mu.Lock()
	defer x.mu.Unlock()
	x.holds[at] = held
	return func() { close(held) }
}

// await waits for a try to come.
func (x *target) await(at try) {
	x.t.Helper()
	rig.Eventually(x.t, "attempt "+strconv.Itoa(at.attempt)+" for "+at.key, func() bool {
		return slices.ContainsFunc(x.seen(), func(e history.Effect) bool { return tryOf(e) == at })
	})
}

func (x *target) seen() []history.Effect {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clip(x.effects)
}
