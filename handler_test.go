package hookonce_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/provider/sume"
)

func jobWithID(id string) string { return `{"event":"job.completed","job_id":` + id + `}` }

func hashedID(id string) string { return fmt.Sprintf("id-sha256:%x", sha256.Sum256([]byte(id))) }

func TestSameBytesReachTheStep(t *testing.T) {
	r := newReceiver(t)
	r.run()
	long := strings.Repeat("x", 10<<10)
	for _, tt := range []struct{ name, body, key string }{
		{"plain", completedJob, "job_1"},
		{"final newline", jobWithID(`"job_2"`) + "\n", "job_2"},
		{"pretty with CRLF", "{\r\n  \"event\": \"job.completed\",\r\n  \"job_id\": \"job_3\"\r\n}\r\n", "job_3"},
		{"byte order mark", "\uFEFF" + jobWithID(`"job_4"`), "job_4"},
		{"byte FF", "{\"job_id\":\"job_5\",\"note\":\"\xff\"}", "job_5"},
		{"NUL in a field", `{"job_id":"job_6","note":"\u0000"}`, "job_6"},
		{"null payload", `{"job_id":"job_7","payload":null}`, "job_7"},
		{"unknown fields", `{"job_id":"job_8","new":{"job_id":"other"}}`, "job_8"},
		{"unknown event", `{"event":"run.paused","job_id":"job_9"}`, "job_9"},
		{"200 KiB", `{"job_id":"job_10","note":"` + strings.Repeat("é", 100<<10) + `"}`, "job_10"},
		{"number", jobWithID(`42`), "42"},
		{"path", jobWithID(`"../../x"`), "../../x"},
		{"NUL in the id", jobWithID(`"job_1\u0000"`), hashedID("job_1\x00")},
		{"long id", jobWithID(`"` + long + `a"`), hashedID(long + "a")},
		{"long id with another end", jobWithID(`"` + long + `b"`), hashedID(long + "b")},
	} {
		r.post(tt.body, http.StatusNoContent)
		e := nextFrom(t, r.attempts).Event
		if e.Key != tt.key || string(e.Body) != tt.body {
			t.Errorf("%s: the step got key %q and body %.80q, want %q and %.80q", tt.name, e.Key, e.Body, tt.key, tt.body)
		}
	}
}

func TestStepSeesTheWholeEvent(t *testing.T) {
	r := newReceiver(t, variant{profile: hookonce.Profile{Headers: []string{"x-topic", "X-Absent"}}}.source())
	r.run()
	req := r.delivery("/sume?order=17", completedJob)
	req.Header.Set("X-Topic", "jobs\xff")
	req.Header.Set("Authorization", "not for the store")
	before := time.Now().Truncate(time.Millisecond)
	r.send(req, http.StatusOK)

	a := nextFrom(t, r.attempts)
	e := a.Event
	got := fmt.Sprintln(e.Source, e.Key, e.Type, e.Origin, e.ContentType, e.Labels, a.Flow, a.Step, a.Number)
	if want := "sume job_1 job.completed webhook application/json map[order:17] sume-flow report 1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if want := map[string]string{"X-Topic": "jobs\uFFFD"}; !maps.Equal(e.Headers, want) {
		t.Errorf("the headers are %q, want %q", e.Headers, want)
	}
	if e.ReceivedAt.Before(before) || e.ReceivedAt.After(time.Now()) {
		t.Errorf("it was sent at %v, but received at %v", before, e.ReceivedAt)
	}
}

// Services that steps call remember these keys, so the value must outlast upgrades.
func TestIdempotencyKeyNeverChanges(t *testing.T) {
	r := newReceiver(t)
	r.run()
	r.post(completedJob, http.StatusNoContent)
	// printf 'sume\0job_1\0sume-flow\0report\0' | sha256sum | cut -c-32
	if got, want := nextFrom(t, r.attempts).IdempotencyKey, "6196103c5f5f2f873d66824fa6a79b0f"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBodyWithoutAnIDIsStoredUnderItsHash(t *testing.T) {
	r := newReceiver(t)
	for i, body := range []string{
		`{"event":"job.completed"}`, jobWithID(`null`), jobWithID(`""`), jobWithID(`{"id":"job_1"}`),
		`null`, `[]`, `hello`, ``, completedJob + `}`, strings.Repeat("[", 1<<20),
	} {
		r.post(body, http.StatusNoContent)
		r.post(body, http.StatusNoContent)
		e := r.events(i + 1)[0]
		if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(body))); e.Key != want || e.Deliveries != 2 {
			t.Errorf("%.80q: key %s has %d deliveries, want %s with 2", body, e.Key, e.Deliveries, want)
		}
		if len(e.Runs) != 0 {
			t.Errorf("%.80q started a flow that does not name its type", body)
		}
		stored, err := r.ops.Body(t.Context(), api.BodyRequest{Source: "sume", Key: e.Key})
		if err != nil || string(stored) != body {
			t.Errorf("%.80q is stored as %.80q, %v", body, stored, err)
		}
	}
}

func TestOddTypeIsStoredAsPlainText(t *testing.T) {
	r := newReceiver(t)
	r.post(`{"event":"job\u0000\u001b[2J","job_id":"job_1"}`, http.StatusNoContent)
	if got, want := r.events(1)[0].Type, hashedID("job\x00\x1b[2J"); got != want {
		t.Errorf("the type is %q, want %q", got, want)
	}
}

func TestAnotherTypeForAKnownKeyIsAConflict(t *testing.T) {
	r := newReceiver(t)
	failed := `{"event":"job.failed","job_id":"job_1","status":"ERROR"}`
	r.post(completedJob, http.StatusNoContent)
	r.post(failed, http.StatusNoContent)

	e := r.events(1)[0]
	if e.Type != sume.JobCompleted || len(e.Runs) != 1 || len(e.Conflicts) != 1 || e.Conflicts[0].Type != sume.JobFailed {
		t.Errorf("want a completed job with one run and one conflict, got %+v", e)
	}
	body, err := r.ops.Body(t.Context(), api.BodyRequest{Source: "sume", Key: "job_1", Conflict: new(sume.JobFailed)})
	if err != nil || string(body) != failed {
		t.Errorf("the conflict's body is %q, %v", body, err)
	}
	r.wantLogged("conflict", "key=job_1 type=job.failed")
}

func TestKeysAreScopedBySource(t *testing.T) {
	r := newReceiver(t, sumeSource("live"), sumeSource("test"))
	r.send(r.delivery("/live", completedJob), http.StatusNoContent)
	r.send(r.delivery("/test", completedJob), http.StatusNoContent)
	for _, e := range r.events(2) {
		if e.Deliveries != 1 || len(e.Runs) != 1 || e.Runs[0].Flow != e.Source+"-flow" {
			t.Errorf("want one delivery and a run of the source's own flow, got %+v", e)
		}
	}
}

func TestOnlyPostIsAccepted(t *testing.T) {
	r := newReceiver(t)
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodHead, http.MethodOptions} {
		req := r.delivery("/sume", completedJob)
		req.Method = method
		if got := r.send(req, http.StatusUnauthorized); got.body != "" {
			t.Errorf("%s: the answer has the body %q", method, got.body)
		}
		r.wantLogged("its method is " + method)
	}
	r.events(0)
}

func TestEncodedBodyIsRefused(t *testing.T) {
	r := newReceiver(t)
	req := r.delivery("/sume", completedJob)
	req.Header.Set("Content-Encoding", "gzip")
	r.send(req, http.StatusUnsupportedMediaType)
	r.wantLogged("Content-Encoding", "gzip")
	r.events(0)

	req = r.delivery("/sume", completedJob)
	req.Header.Set("Content-Encoding", "Identity")
	r.send(req, http.StatusNoContent)
}

func TestHandshakeIsAnsweredAndNotStored(t *testing.T) {
	r := newReceiver(t, variant{identify: func(d hookonce.Delivery, id *hookonce.Identity) { id.Reply = d.Body }}.source())
	got := r.post("<script>", http.StatusOK)
	if got.body != "<script>" || !strings.HasPrefix(got.header.Get("Content-Type"), "text/plain") {
		t.Errorf("want the challenge back as plain text, got %+v", got)
	}
	unsigned := r.delivery("/sume", "challenge")
	unsigned.Header.Del(signatureHeader)
	r.send(unsigned, http.StatusUnauthorized)
	r.events(0)
}
