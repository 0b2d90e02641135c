package admin

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
)

func TestClaimsLeaveConnectionsForDeliveriesAndResults(t *testing.T) {
	f := newFixture(t)
	const claim = "POST /api/v1/work/deliver/gpu/claim"
	first := true
	work := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if first && strings.HasSuffix(r.URL.Path, "/claim") {
			first = false
			f.want(http.StatusServiceUnavailable, claim, "")
			f.want(http.StatusOK, "POST /api/v1/work/deliver/gpu/done", "")
		}
	})
	var err error
	f.handler, err = New(t.Context(), Config{
		Ops: f.ops, Token: token, URL: "http://127.0.0.1:8081/", Work: work, Waits: make(chan struct{}, 1), Log: slog.New(slog.DiscardHandler),
	})
	f.must(err)
	f.want(http.StatusOK, claim, "")
	f.want(http.StatusOK, claim, "")
}
