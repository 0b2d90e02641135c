package work

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/worker/pull"
)

// An exchange is what a scripted server expects next, and its answer. The status 0 hangs up.
type exchange struct {
	verb, request string
	status        int
	answer        string
}

func claimOf(attempt int, key string) exchange {
	return exchange{verb: "claim", status: http.StatusOK, answer: fmt.Sprintf(
		`{"tasks":[{"lease":"l%d","attempt":%[1]d,"idempotency_key":"same","envelope":{"key":%s}}]}`, attempt, key)}
}

// workThrough runs a worker against a script, at the end of which its token is refused. The
// action's output is the number of its call.
func workThrough(t *testing.T, script ...exchange) (printed string, err error) {
	t.Parallel()
	script = append(script, exchange{verb: "claim", status: http.StatusUnauthorized, answer: `{"error":"the end"}`})
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		verb := path.Base(r.URL.Path)
		if verb == "renew" { // It comes only if the machine is slow.
			w.WriteHeader(http.StatusNoContent)
			return
		}
		next := script[0]
		script = script[min(1, len(script)-1):]
		if verb != next.verb || !strings.Contains(string(body), next.request) {
			t.Errorf("got %s %s, want %s with %s", verb, body, next.verb, next.request)
		}
		if next.status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(next.status)
		_, _ = io.WriteString(w, next.answer)
	}))
	defer server.Close()

	console, err := ParseURL(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	var calls atomic.Int64
	var out strings.Builder
	err = Run(t.Context(), Config{
		Console: console, Step: store.Queue{Flow: "f", Step: "s"}, Concurrency: 1, Tasks: &out, Notices: &out,
		Action: hookonce.ActionFunc(func(context.Context, *hookonce.Attempt) (any, error) { return calls.Add(1), nil }),
	})
	return out.String(), err
}

func wantIn(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from: %v", part, text)
		}
	}
}

func TestFinishedTaskThatComesAgainIsNotDoneAgain(t *testing.T) {
	printed, err := workThrough(t,
		claimOf(1, `"job"`),
		exchange{verb: "done", request: `{"lease":"l1","output":1}`, status: http.StatusConflict, answer: `{"error":"lost"}`},
		claimOf(2, `"job"`),
		exchange{verb: "done", request: `{"lease":"l2","output":1}`, status: http.StatusNoContent},
	)
	wantIn(t, printed, "finished, but not recorded: the lease is lost", ": done")
	wantIn(t, err, "the end")
}

func TestResultIsKeptThroughAnswersThatAreNotTheServers(t *testing.T) {
	const result = `{"lease":"l1","output":1}`
	printed, err := workThrough(t,
		claimOf(1, `"job"`),
		exchange{verb: "done", request: result},
		exchange{verb: "done", request: result, status: http.StatusOK, answer: "<p>Log in to the hotel's network"},
		exchange{verb: "done", request: result, status: http.StatusNotFound, answer: "the proxy has no backend"},
		exchange{verb: "done", request: result, status: http.StatusNoContent},
	)
	if n := strings.Count(printed, "cannot reach the server"); n != 1 {
		t.Errorf("it said %d times that the server is away:\n%s", n, printed)
	}
	wantIn(t, printed, "reached the server", ": done")
	wantIn(t, err, "the end")
}

func TestTaskInDoubtIsNotBegunWhenTheWorkerIsStopped(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if held := new(worker).stillHeld(stopped, []pull.Task{{Lease: "l1"}}); len(held) != 0 {
		t.Errorf("it kept %+v, whose lease was never confirmed", held)
	}
}

func TestKeyCannotAffectTheTerminal(t *testing.T) {
	printed, _ := workThrough(t, claimOf(1, `"a\u001b[2J\nb"`), exchange{verb: "done", status: http.StatusNoContent})
	if strings.Contains(printed, "\x1b") || strings.Count(printed, "\n") != 2 {
		t.Errorf("it printed %q", printed)
	}
}

func TestFirstAnswerThatIsNotHookoncesBlamesTheURL(t *testing.T) {
	_, err := workThrough(t, exchange{verb: "claim", status: http.StatusOK, answer: "<p>Welcome"})
	wantIn(t, err, "is the console's URL")
}

func TestOnlyPlainHTTPToAnotherMachineIsWarnedOf(t *testing.T) {
	for text, want := range map[string]bool{
		"http://localhost:8081":     false,
		"http://127.0.0.1:8081":     false,
		"http://[::1]:8081/x":       false,
		"https://hooks.invalid":     false,
		"http://hooks.invalid":      true,
		"http://localhost.invalid/": true,
		"HTTP://192.0.2.1":          true,
	} {
		if u, err := ParseURL(text); err != nil || CrossesNetworkInPlain(u) != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
}
