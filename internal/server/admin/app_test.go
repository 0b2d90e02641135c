package admin

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
)

var asApp = []string{"Authorization", "Bearer " + appToken}

func TestAppTokenOpensItsRoutesAndNothingElse(t *testing.T) {
	f := newFixture(t)
	promised := []string{
		"PUT /expectations/{source}/{id}", "DELETE /expectations/{source}/{id}",
		"GET /expectations/{source}/{id}", "POST /expectations/{source}/{id}/again",
		"POST /events", "GET /events/{source}/{key}", "GET /events/{source}/{key}/body",
	}
	for _, route := range Routes() {
		call := callOf(route)
		isPromised := slices.Contains(promised, route.Pattern)
		w := httptest.NewRecorder()
		f.handler.ServeHTTP(w, request(call, `{"yes":true}`, asApp...))
		if isPromised == (w.Code == http.StatusForbidden) {
			t.Errorf("%s gives %d, and the manual says that an app token opens it: %v", call, w.Code, isPromised)
		}
	}
	for _, call := range []string{"GET /", "GET /event?key=job_1", "POST /change?verb=skip", "POST /pause"} {
		if to := f.want(http.StatusSeeOther, call, "", asApp...).Header().Get("Location"); !strings.HasPrefix(to, "login?") {
			t.Errorf("%s leads to %s", call, to)
		}
	}
	f.want(http.StatusUnauthorized, "POST /login", "token="+appToken)
	if f.runs(store.Skipped) > 0 {
		t.Error("runs were skipped")
	}
	f.want(http.StatusOK, "GET /api/v1/events/sume/job_1", "", asApp...)
}

func TestOnlyTheApplicationsSourceTakesPublishedEvents(t *testing.T) {
	f := newFixture(t)
	for body, want := range map[string]string{
		`{"source":"sume","key":"forged","type":"job.completed"}`:                                        "takes only its provider's events",
		`{"source":"hookonce","key":"forged","type":"job.overdue"}`:                                      "is for alerts",
		`{"source":"shp","key":"forged","type":"t"}`:                                                     "there is no source",
		`{"source":"shop","key":"forged"}`:                                                               `needs \"source\", \"key\" and \"type\"`,
		`{"source":"shop","key":"forged","type":"t","data":{}}`:                                          "unknown field",
		`{"source":"shop","key":"forged","type":"t","labels":{"a":"` + strings.Repeat("x", 3000) + `"}}`: "labels are over",
	} {
		for _, headers := range [][]string{asApp, {"Authorization", bearer}} {
			if got := f.want(http.StatusBadRequest, "POST /api/v1/events", body, headers...).Body.String(); !strings.Contains(got, want) {
				t.Errorf("%.80s: got %s, want %s", body, got, want)
			}
		}
	}
	f.want(http.StatusRequestEntityTooLarge, "POST /api/v1/events", `{"body":"`+strings.Repeat("x", maxRequestBody)+`"}`, asApp...)
	if page, err := f.ops.Events(t.Context(), api.ListRequest{Filter: api.Filter{Limit: 50}}); err != nil || len(page.Events) != 3 {
		t.Errorf("the store has %d events, %v; want the fixture's three", len(page.Events), err)
	}

	const body = `{"total":  12345678901234567890.50, "note": "<é>"}`
	f.want(http.StatusCreated, "POST /api/v1/events", `{"source":"shop","key":"a/b","type":"t","body":`+body+`}`, asApp...)
	if got := f.want(http.StatusOK, "GET /api/v1/events/shop/a%2Fb/body", "", asApp...).Body.String(); got != body {
		t.Errorf("the body is %s", got)
	}
}

func TestSlashThatAProxyDecodedIsNotBlamedOnTheToken(t *testing.T) {
	f := newFixture(t)
	for _, headers := range [][]string{asApp, {"Authorization", bearer}} {
		for _, request := range []string{"PUT /api/v1/expectations/sume/a/b", "GET /api/v1/events/sume/a/b/body"} {
			if got := f.want(http.StatusBadRequest, request, "", headers...).Body.String(); !strings.Contains(got, "no proxy decodes") {
				t.Errorf("%s: got %s", request, got)
			}
		}
	}
	f.want(http.StatusForbidden, "GET /api/v1/events/sume/a/story", "", asApp...)
}
