package forward_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/forward"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/worker/retry"
)

func build(t *testing.T, c forward.Config) hookonce.Action {
	t.Helper()
	action, err := forward.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return action
}

func TestMethodAndURLAreFilledIn(t *testing.T) {
	for _, tt := range []struct{ method, url, want, wantBody string }{
		{"put", "/jobs/{{ .Key }}", "PUT /jobs/job%201", body},
		{"", "?order={{ .Labels.order }}&k={{ .Key | urlquery }}", "POST /?order=17&k=job%201", body},
		{"GET", `/a%2Fb/{{ .Steps.files.count }}{{ with index .Labels "order" }}?o={{ . }}{{ end }}`, "GET /a%2Fb/3?o=17", ""},
		{"DELETE", "/../{{ .Type }}/", "DELETE /../job.completed/", body},
		{"PATCH", `/café/{{ "a/b" }}`, "PATCH /caf%C3%A9/a%2Fb", body},
	} {
		var got, gotBody string
		_, err := do(t, forward.Config{Method: tt.method, URL: tt.url}, attempt(), func(_ http.ResponseWriter, r *http.Request) {
			content, _ := io.ReadAll(r.Body)
			got, gotBody = r.Method+" "+r.RequestURI, string(content)
		})
		if err != nil || got != tt.want || gotBody != tt.wantBody {
			t.Errorf("%s: got %q with %q, %v", tt.url, got, gotBody, err)
		}
	}
}

func TestValueStaysInItsPlaceOrNothingIsSent(t *testing.T) {
	requests := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requests <- r }))
	defer server.Close()
	action := build(t, forward.Config{
		URL:     server.URL + "/jobs/{{ .Key }}/state?key={{ .Key }}&fixed=1",
		Headers: map[string]string{"X-Key": "<{{ .Key }}>"},
	})
	parts := []string{".", "..", "/", `\`, "?", "#", "&fixed=2", "%2e", "%", "@", ";", " ", "+", "\r\nX-More: 1", "\x00", "é", "a"}
	random := rand.New(rand.NewPCG(3, 4))
	refused := 0
	for range 500 {
		a := attempt()
		a.Event.Key = ""
		for range random.IntN(4) {
			a.Event.Key += parts[random.IntN(len(parts))]
		}
		key := a.Event.Key
		if _, err := action.Do(t.Context(), a); err != nil {
			refused++
			mayLeadElsewhere := strings.Trim(key, `/\`) == "" || strings.Contains(key, ".")
			if !hookonce.IsPermanent(err) || !mayLeadElsewhere || len(requests) > 0 {
				t.Fatalf("%q: got %v", key, err)
			}
			continue
		}
		r := <-requests
		resolved := path.Clean(strings.ReplaceAll(r.URL.Path, `\`, "/"))
		if r.URL.Path != "/jobs/"+key+"/state" || strings.Count(r.URL.EscapedPath(), "/") != 3 ||
			!strings.HasPrefix(resolved, "/jobs/") || resolved == "/jobs/state" {
			t.Fatalf("%q gave the path %q", key, r.URL.EscapedPath())
		}
		if want := (url.Values{"key": {key}, "fixed": {"1"}}); r.URL.Query().Encode() != want.Encode() {
			t.Fatalf("%q gave the query %q", key, r.URL.RawQuery)
		}
		want := strings.NewReplacer("\r\n", "%0D%0A", "\x00", "%00").Replace("<" + key + ">")
		if r.Header.Get("X-Key") != want || r.Header.Get("X-More") != "" {
			t.Fatalf("%q gave the headers %q", key, r.Header)
		}
	}
	if refused == 0 || refused > 300 {
		t.Errorf("%d of 500 were refused", refused)
	}
}

func TestKeptHeadersArePassedOnLessSignaturesAndTransport(t *testing.T) {
	a := attempt()
	a.Event.Headers = map[string]string{
		"X-Github-Event": "push", "X-Shopify-Shop-Domain": "a.example", "X-Team": "theirs", "X-Note": "a\x7fb",
		"X-Hub-Signature-256": "1", "X-Shopify-Hmac-Sha256": "1", "Authorization": "1", "Webhook-Id": "1",
		"Content-Encoding": "gzip", "Hookonce-Key": "other",
	}
	header, _ := sent(t, forward.Config{Headers: map[string]string{"X-Team": "order {{ .Labels.order }}"}}, a)
	for name, want := range map[string]string{
		"X-Github-Event": "push", "X-Shopify-Shop-Domain": "a.example", "X-Team": "order 17", "X-Note": "a%7Fb",
		"X-Hub-Signature-256": "", "X-Shopify-Hmac-Sha256": "", "Authorization": "", "Webhook-Id": "",
		"Content-Encoding": "", "Hookonce-Key": "job%201",
	} {
		if got := strings.Join(header.Values(name), ", "); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestOnlySomeStatusesAreASignOfAnOutage(t *testing.T) {
	for want, statuses := range map[retry.Blame][]int{
		retry.Target:  {408, 429, 502, 503, 504},
		retry.Unknown: {302, 400, 401, 404, 410, 422, 500, 501},
	} {
		for _, status := range statuses {
			_, err := do(t, forward.Config{}, attempt(), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
			if got := retry.HintOf(err).Blame; err == nil || got != want {
				t.Errorf("%d: got %v, %v", status, got, err)
			}
		}
	}
}

func TestListedStatusesArePermanent(t *testing.T) {
	c := forward.Config{Permanent: []int{422, 503}}
	for status, want := range map[int]retry.Hint{410: {Permanent: true}, 422: {Permanent: true}, 503: {Permanent: true}, 400: {}} {
		_, err := do(t, c, attempt(), func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if got := retry.HintOf(err); err == nil || got != want {
			t.Errorf("%d: got %+v, %v", status, got, err)
		}
	}
	for _, status := range []int{200, 42, 600} {
		_, err := forward.New(forward.Config{URL: "http://127.0.0.1", Permanent: []int{status}})
		if err == nil || !strings.Contains(err.Error(), "300 to 599") {
			t.Errorf("listing %d: got %v", status, err)
		}
	}
}

func TestBackendThatIsUnavailableGetsANewConnection(t *testing.T) {
	clients := make(chan string, 2)
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		clients <- r.RemoteAddr
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer backend.Close()
	action := build(t, forward.Config{URL: backend.URL})
	for range 2 {
		_, _ = action.Do(t.Context(), attempt())
	}
	if first, second := <-clients, <-clients; first == second {
		t.Errorf("both requests came from %s", first)
	}
}

func TestOnlyAFailureToConnectIsUnavailable(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	}))
	defer slow.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.TLS = &tls.Config{}
	untrusted.StartTLS()
	defer untrusted.Close()
	absent := httptest.NewServer(nil)
	absent.Close()

	for _, address := range []string{absent.URL, untrusted.URL} {
		if _, err := build(t, forward.Config{URL: address}).Do(ctx, attempt()); retry.HintOf(err).Blame != retry.Target {
			t.Errorf("got %v", err)
		}
	}
	if _, err := build(t, forward.Config{URL: slow.URL}).Do(ctx, attempt()); err == nil || retry.HintOf(err) != (retry.Hint{}) {
		t.Errorf("got %v, %+v", err, retry.HintOf(err))
	}
}

func TestSecretsBesideTemplatesStayOutOfErrors(t *testing.T) {
	c := forward.Config{
		URL:     "/secretpath/{{ .Key }}?k={{ .Key }}&token=secretquery",
		Headers: map[string]string{"Authorization": "Bearer secrethead:{{ .Key }}"},
		Body:    "secretbody {{ .Key }}",
		Hide:    []string{"secretbody"},
	}
	echo := func(w http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		http.Error(w, fmt.Sprint("bad ", r.URL.Path, r.URL.Query(), r.Header["Authorization"], string(content)), http.StatusBadRequest)
	}
	if _, err := do(t, c, attempt(), echo); !strings.Contains(fmt.Sprint(err), "bad") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
	c.Headers["Authorization"] = `{{ index .Body "secret12345" }}`
	if _, err := do(t, c, attempt(), echo); !hookonce.IsPermanent(err) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestMistakeInATemplateOrMethodIsNamed(t *testing.T) {
	const base = "http://127.0.0.1:3000"
	for _, tt := range []struct {
		config forward.Config
		want   string
	}{
		{forward.Config{URL: "{{ .Body.url }}"}, "before its path cannot be a template"},
		{forward.Config{URL: base + "{{ .Key }}"}, "before its path cannot be a template"},
		{forward.Config{URL: "http://u:{{ .Key }}@127.0.0.1/"}, "before its path cannot be a template"},
		{forward.Config{URL: "/jobs/{{ .Key }}"}, "must start with http"},
		{forward.Config{URL: base + "/hunter22/{{ .Kye }}"}, "Kye"},
		{forward.Config{URL: base + "/hunter22/{{ .Key"}, "unclosed action"},
		{forward.Config{URL: base + "/%{{ .Key }}"}, "percent-encode"},
		{forward.Config{URL: base + "/#{{ .Key }}"}, "never sent"},
		{forward.Config{URL: base, Headers: map[string]string{"host": "{{ .Key }}"}}, "Host cannot be a template"},
		{forward.Config{URL: base, Headers: map[string]string{"X-Key": "a{{hunter22}}"}}, "the value of X-Key"},
		{forward.Config{URL: base, Method: "{{ .Type }}"}, "must be one of: POST"},
		{forward.Config{URL: base, Method: "GET", Envelope: true}, "a GET has no body"},
	} {
		_, err := forward.New(tt.config)
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q", tt.config, err, tt.want)
		}
	}
}

func TestPreviewShowsTheRequestWithoutSecrets(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the backend was called") }))
	defer server.Close()
	host := server.Listener.Addr().String()
	previewer := build(t, forward.Config{
		URL:     "http://user:hunter2@" + host + "/T0KENT0KEN/jobs/{{ .Key }}?token=letmein&order={{ .Labels.order }}",
		Method:  "PUT",
		Headers: map[string]string{"X-Api-Key": "opensesame", "X-Order": "{{ .Labels.order }}"},
		Body:    `{"key": {{ json .Key }}, "token": "swordfish"}`,
		Secret:  secret,
		Hide:    []string{"swordfish"},
	}).(render.Previewer)

	preview, err := previewer.Preview(attempt())
	if err != nil || preview.Summary != "PUT http://"+host+"/[hidden]/jobs/job%201?token=[hidden]&order=17" ||
		preview.Body != `{"key": "job 1", "token": "[hidden]"}` || preview.Output != nil {
		t.Errorf("got %+v, %v", preview, err)
	}
	for _, want := range []string{
		"{Authorization Basic [hidden]}", "{X-Api-Key [hidden]}", "{Webhook-Signature [hidden]}",
		"{X-Order 17}", "{Content-Type application/json}", "{Idempotency-Key 0123abcd}",
	} {
		if got := fmt.Sprint(preview.Details); !strings.Contains(got, want) {
			t.Errorf("%s is missing from %s", want, got)
		}
	}
	if _, err := previewer.Preview(&hookonce.Attempt{Event: hookonce.Event{Key: "job_1"}}); !hookonce.IsPermanent(err) {
		t.Errorf("with no label, got %v", err)
	}
}
