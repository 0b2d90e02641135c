package admin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/expect"
)

func TestBadExpectationIsRefusedWithItsCause(t *testing.T) {
	f := newFixture(t)
	const put = "PUT /api/v1/expectations/sume/job_7"
	for _, tt := range []struct {
		call, body string
		status     int
		want       string
	}{
		{put, `{"contxt": {}}`, 400, "unknown field"},
		{put, `{"context": [17]}`, 400, "must be a JSON object"},
		{put, `{"context": {"a": "` + strings.Repeat("x", expect.MaxContext) + `"}}`, 400, "64 KiB"},
		{put, `{"labels": {"order": 17}}`, 400, "labels has a JSON number where a string belongs"},
		{put, `[]`, 400, "the body has a JSON array where an object belongs"},
		{put, `{"context":`, 400, "the body is not JSON"},
		{put, `{"within": 30}`, 400, "within"},
		{put, `{"within": "30"}`, 400, "within"},
		{put, `{"within": "6M"}`, 400, "within"},
		{put, `{"within": "0s"}`, 400, "more than 0"},
		{put, `{"within": "400d"}`, 400, "at most"},
		{put + "?within=1h", "", 400, "takes no query"},
		{"PUT /api/v1/expectations/sumee/job_7", "", 404, "the sources are: shop, sume"},
		{"PUT /api/v1/expectations/hookonce/job_7", "", 404, "no source"},
		{"GET /api/v1/events/sume/job_7?wait=6m", "", 400, "a wait may last"},
		{"GET /api/v1/events/sume/job_7?wait", "", 400, "wait"},
		{"GET /api/v1/events/sume/job_7?wait=1s&wait=2s", "", 400, "one value"},
		{"GET /api/v1/events/sume/job_7?wait=1m&flows=deliver", "", 400, "unknown parameter"},
		{"GET /api/v1/events/sume/job_7?wait=1m&flow=delivr", "", 400, "no flow"},
		{"GET /api/v1/events/sumee/job_7?wait=1m", "", 404, "no source"},
	} {
		if got := f.want(tt.status, tt.call, tt.body, asApp...).Body.String(); !strings.Contains(got, tt.want) {
			t.Errorf("%s %.80s: got %s, want %s", tt.call, tt.body, got, tt.want)
		}
	}
	if page, err := f.ops.Expectations(t.Context(), api.ListRequest{}); err != nil || len(page.Expectations) > 0 {
		t.Errorf("the store has %+v, %v", page, err)
	}
}

func TestWaitsLeaveConnectionsForOthers(t *testing.T) {
	f := newFixture(t)
	const call = "GET /api/v1/events/shop/order-17?wait=5m"
	answers := make(chan int)
	for range maxWaits + 1 {
		go func() {
			w := httptest.NewRecorder()
			f.handler.ServeHTTP(w, request(call, "", asApp...).WithContext(t.Context()))
			answers <- w.Code
		}()
	}
	if status := <-answers; status != http.StatusServiceUnavailable {
		t.Fatalf("the wait past the limit got %d", status)
	}
	f.want(http.StatusCreated, "POST /api/v1/events", `{"source":"shop","key":"order-17","type":"t"}`, asApp...)
	for range maxWaits {
		if status := <-answers; status != http.StatusOK {
			t.Errorf("a wait within the limit got %d", status)
		}
	}
	f.want(http.StatusOK, call, "", asApp...)
}

func TestWaitOutlastsTheServersTimeouts(t *testing.T) {
	server := httptest.NewUnstartedServer(newFixture(t).handler)
	server.Config.ReadTimeout = 200 * time.Millisecond
	server.Config.WriteTimeout = 200 * time.Millisecond
	server.Start()
	defer server.Close()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/api/v1/events/sume/job_2?wait=400ms", nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", bearer)
	resp, err := server.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Errorf("got %s", resp.Status)
	}
}
