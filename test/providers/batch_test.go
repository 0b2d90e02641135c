package providers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/provider/github"
	"github.com/hookonce/hookonce/provider/token"
)

func batchSource(each string) hookonce.Source {
	return hookonce.Source{Provider: token.Provider{}, Each: each, Key: []string{"body:id"}, Type: []string{"body:kind"}}
}

func TestEachMemberOfABatchIsAnEvent(t *testing.T) {
	in := newInbox(t, batchSource("data.events"), map[string]string{"kind": "open"})
	in.deliver(delivery(`{"data":{"events":[{"id":"a","kind":"open"},{"id":"b","kind":"click"},{"id":"a","kind":"open"}]}}`))
	in.deliver(delivery(`{"data":{"events":[{"id":"b","kind":"click"},{"id":"c","kind":"open"}]}}`))
	in.deliver(delivery(`{"data":{"events":[]}}`))
	var got []string
	for _, e := range slices.Backward(in.events(3)) {
		got = append(got, fmt.Sprintf("%s %s: %d deliveries, %d runs", e.Key, e.Type, e.Deliveries, len(e.Runs)))
	}
	want := []string{"a open: 2 deliveries, 1 runs", "b click: 2 deliveries, 0 runs", "c open: 1 deliveries, 1 runs"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestObjectInPlaceOfAListIsAListOfOne(t *testing.T) {
	for each, body := range map[string]string{"@this": `{"id":"a"}`, "events": `{"events":{"id":"a"}}`} {
		in := newInbox(t, batchSource(each), nil)
		in.deliver(delivery(body))
		if e := in.events(1)[0]; e.Key != "a" || len(e.Runs) != 1 {
			t.Errorf("%s gave %+v", body, e)
		}
	}
}

func TestWhatABatchHoldsThatIsNotUnderstoodIsKept(t *testing.T) {
	in := newInbox(t, batchSource("@this"), nil)
	for _, body := range []string{`[{"kind":"open"},7,null]`, `"a"`, `[{"id":"cut short"`} {
		in.deliver(delivery(body))
	}
	gathering := newInbox(t, batchSource("entry.#.changes|@flatten"), nil)
	gathering.deliver(delivery(`{"entry":[{"messaging":[{"id":"a"}]}]}`))
	for _, e := range append(in.events(5), gathering.events(1)...) {
		if !strings.HasPrefix(e.Key, "sha256:") || len(e.Runs) != 0 {
			t.Errorf("got %+v, want no key and no run", e)
		}
	}
}

func TestMembersDoNotShareTheKeyInAHeader(t *testing.T) {
	in := newInbox(t, hookonce.Source{Provider: github.Provider{}, Each: "@this"}, nil)
	in.deliver(delivery(`[{"n":1},{"n":2}]`, "X-GitHub-Event", "push", "X-GitHub-Delivery", "d1"))
	in.events(2)
}

func TestBatchPastTheLimitIsRefusedWhole(t *testing.T) {
	listOf := func(n int) hookonce.Delivery { return delivery("[" + strings.Repeat("{},", n-1) + "{}]") }
	source := batchSource("@this")
	if events, err := source.Events(listOf(10_000)); len(events) != 10_000 || err != nil {
		t.Errorf("a batch at the limit gave %d events, %v", len(events), err)
	}
	in := newInbox(t, source, nil)
	in.post(in.signed(listOf(10_001), secret, time.Now()), http.StatusRequestEntityTooLarge)
	if log := in.log.String(); !strings.Contains(log, "over 10000 members") {
		t.Errorf("the log says %s", log)
	}
	in.events(0)
}

func TestBatchSettingsThatWouldLoseEventsAreRefused(t *testing.T) {
	for want, source := range map[string]hookonce.Source{
		"not the JSON path of a list":   {Each: "events[*]"},
		"must come from the member":     {Each: "events", Key: []string{"header:X-Id"}},
		"reconciled cannot set each":    {Each: "events", Reconcile: &hookonce.Reconcile{}},
		`or "@this" for the whole body`: {Each: "$"},
	} {
		source.Provider = github.Provider{}
		if _, err := source.Events(delivery("{}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", source, err, want)
		}
	}
}

func TestMetasHandshakeIsAnsweredOnlyWithItsToken(t *testing.T) {
	for _, tt := range []struct {
		configured, query string
		status            int
		answer            string
	}{
		{"hunter2", "hub.verify_token=hunter2&hub.challenge=%3Cb%3E17", http.StatusOK, "<b>17"},
		{"hunter2", "hub.verify_token=hunter22&hub.challenge=17", http.StatusUnauthorized, ""},
		{"hunter2", "hub.verify_token=hunter2", http.StatusUnauthorized, ""},
		{"", "hub.verify_token=&hub.challenge=17", http.StatusUnauthorized, ""},
	} {
		in := newInbox(t, hookonce.Source{Provider: github.Provider{}, ChallengeToken: tt.configured}, nil)
		w := httptest.NewRecorder()
		in.Handler("source").ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/?hub.mode=subscribe&"+tt.query, nil))
		if w.Code != tt.status || w.Body.String() != tt.answer || strings.Contains(in.log.String(), "hunter2") {
			t.Errorf("%s: got %d %q, and the log says %s", tt.query, w.Code, w.Body, &in.log)
		}
		if kind := w.Header().Get("Content-Type"); tt.answer != "" && !strings.HasPrefix(kind, "text/plain") {
			t.Errorf("the answer is %s", kind)
		}
		in.events(0)
	}
}
