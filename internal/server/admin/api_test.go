package admin

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
)

func TestRoutesAnswerWithTheirJSON(t *testing.T) {
	f := newFixture(t)
	for _, tt := range []struct {
		call, body string
		status     int
		want       string
	}{
		{"POST /pause", `{"flow":"deliver","step":"files"}`, 200, `"paused":true`},
		{"GET /status", "", 200, `"dead":1,"done":0,"running":0,"skipped":0,"waiting":2`},
		{"POST /resume", `{"all":true}`, 200, `"paused":false`},
		{"POST /pause", `{}`, 400, `name a \"flow\"`},
		{"POST /pause", `{"flow":"delivr"}`, 404, "the flows are: deliver"},
		{"GET /events?state=dead&since=1h&label=order%3Djob_1", "", 200, `"error":"refused"`},
		{"GET /problems", "", 200, `"step":"files","error":"refused","runs":1,"dead":1`},
		{"GET /events?step=files&error=fuse", "", 200, `"key":"job_1"`},
		{"POST /skip", `{"step":"files","error":"fuse","dry_run":true}`, 200, `"runs":1`},
		{"GET /events?limit=1", "", 200, "next_cursor"},
		{"GET /events?stat=dead", "", 400, "unknown parameter"},
		{"GET /events/sume/job_1", "", 200, `"attempts":[{`},
		{"GET /events/sume/job_9", "", 404, "no event"},
		{"GET /events/sume/job_1/body?conflict=job.failed", "", 200, "<p>job.failed"},
		{"POST /skip", `{"state":"waiting"}`, 400, `needs \"yes\"`},
		{"POST /skip", `{"state":"waiting","dry_run":true}`, 200, `"runs":2`},
		{"POST /skip", `{"state":"waiting","yes":true}`, 200, `"runs":2`},
		{"POST /retry", `{"keys":["job_1","job_2"]}`, 200, `"runs":1,"passed_over":{"skipped":1}`},
		{"POST /replay", `{"flow":"deliver","labels":{"order":"job_2"},"yes":true}`, 200, `"runs":1`},
		{"POST /events", `{"source":"shop","key":"order-17","type":"order.done","body":{"n":1}}`, 201, `"fresh":true`},
		{"POST /events", `{"source":"shop","key":"order-17","type":"order.done"}`, 200, `"fresh":false`},
		{"GET /events/shop/order-17", "", 200, `"origin":"app"`},
		{"PUT /expectations/sume/job_7", `{"context":{"n":1},"labels":{"order":"7"},"within":"1h"}`, 201, `"state":"open"`},
		{"PUT /expectations/sume/job_7", `{"context":{"n":1},"labels":{"order":"7"},"within":"1h"}`, 200, `"context":{"n":1}`},
		{"PUT /expectations/sume/job_7", `{}`, 409, "expected already"},
		{"PUT /expectations/sume/job_1", `{}`, 201, `"state":"met"`},
		{"GET /expectations?label=order%3D7&state=open", "", 200, `"id":"job_7"`},
		{"DELETE /expectations/sume/job_7", "", 204, ""},
		{"DELETE /expectations/sume/job_7", "", 404, `"code":"not_found"`},
		{"GET /expectations", "", 200, `{"expectations":[]}`},
		{"GET /events/shop/order-17?wait=5m", "", 200, `"origin":"app"`},
		{"GET /events/sume/job_7?wait=1ms&flow=deliver", "", 404, "no event has come"},
		{"POST /erase", `{"keys":["job_2"]}`, 200, `"events":1`},
	} {
		call, headers := strings.Replace(tt.call, " ", " /api/v1", 1), []string{"Authorization", bearer, "Content-Type", "application/json"}
		w := f.want(tt.status, call, tt.body, headers...)
		if !strings.Contains(w.Body.String(), tt.want) {
			t.Errorf("%s: %s is missing from %s", call, tt.want, w.Body)
		}
	}
}

func TestCursorWalksEveryEventOnce(t *testing.T) {
	f := newFixture(t)
	var keys []string
	for cursor := ""; ; {
		var page api.EventPage
		f.must(json.NewDecoder(f.want(http.StatusOK, "GET /api/v1/events?limit=2&cursor="+cursor, "", "Authorization", bearer).Body).Decode(&page))
		for _, e := range page.Events {
			keys = append(keys, e.Key)
		}
		if cursor = page.NextCursor; cursor == "" {
			break
		}
	}
	if !slices.Equal(keys, []string{"a/b", "job_2", "job_1"}) {
		t.Errorf("got %q", keys)
	}
}

func TestBodyIsNeverServedAsAPage(t *testing.T) {
	h := newFixture(t).want(http.StatusOK, "GET /api/v1/events/sume/a%2Fb/body", "", "Authorization", bearer).Header()
	if !strings.HasPrefix(h.Get("Content-Type"), "text/plain") || h.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("the headers are %q", h)
	}
}

func TestMisspeltFilterChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.want(http.StatusBadRequest, "POST /api/v1/skip", `{"stat":"dead","yes":true}`, "Authorization", bearer)
	f.want(http.StatusBadRequest, "POST /change?verb=skip&stat=dead", "", "Authorization", bearer)
	f.want(http.StatusBadRequest, "POST /api/v1/skip?state=dead", `{"yes":true}`, "Authorization", bearer)
	f.want(http.StatusBadRequest, "POST /api/v1/skip", `{"yes":true}{"state":"dead"}`, "Authorization", bearer)
	f.want(http.StatusBadRequest, "POST /change?verb=skip&counted=yesterday", "", "Authorization", bearer)
	if n := f.runs(store.Skipped); n > 0 {
		t.Errorf("%d runs were skipped", n)
	}
}

func TestStepWithoutItsFlowChangesNoPause(t *testing.T) {
	f := newFixture(t)
	f.want(http.StatusOK, "POST /api/v1/pause", `{"flow":"deliver","step":"files"}`, "Authorization", bearer)
	for call, body := range map[string]string{
		"POST /api/v1/resume":                 `{"step":"files"}`,
		"POST /api/v1/pause":                  `{"step":"files"}`,
		"POST /pause?step=files":              "verb=resume",
		"POST /pause?step=files&verb=pause":   "",
		"POST /pause?flow=deliver&verb=resum": "",
	} {
		f.want(http.StatusBadRequest, call, body, "Authorization", bearer)
	}
	if b, err := f.ops.Backlog(t.Context()); len(b.Pauses) != 1 || b.Pauses[0].Step != "files" || err != nil {
		t.Errorf("the pauses are %+v, %v", b.Pauses, err)
	}
}

func TestEmptyValueSelectsNothing(t *testing.T) {
	f := newFixture(t)
	for _, field := range []string{`"problem":""`, `"type":" "`, `"flow":null`, `"since":""`, `"keys":[]`, `"labels":{}`, `"labels":{"order":""}`} {
		for _, route := range []string{"retry", "skip", "erase"} {
			f.want(http.StatusBadRequest, "POST /api/v1/"+route, `{"source":"sume","yes":true,`+field+`}`, "Authorization", bearer)
		}
	}
	f.want(http.StatusBadRequest, "POST /api/v1/pause", `{"flow":"deliver","step":""}`, "Authorization", bearer)
	for _, call := range []string{
		"GET /api/v1/events?problem=", "GET /api/v1/events?label=order%3D", "GET /api/v1/expectations?source=",
		"GET /change?verb=skip&problem=", "POST /pause?flow=", "POST /pause?flow=deliver&step=", "POST /retry?key=job_1&flow=",
	} {
		f.want(http.StatusBadRequest, call, "", "Authorization", bearer)
	}
	if status, err := f.ops.Status(t.Context()); err != nil || status.Runs["waiting"] != 2 || len(status.Pauses) > 0 {
		t.Errorf("something has changed: %+v, %v", status, err)
	}
}
