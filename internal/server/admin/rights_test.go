package admin

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/server/console"
)

// The kinds of credential. A session is named after the token that it was started with.
const (
	admin, adminSession   = "admin", "admin's session"
	writer, writerSession = "oncall", "oncall's session"
	reader, readerSession = "support", "support's session"
	app                   = "app"
)

var (
	writers = []string{admin, adminSession, writer, writerSession}
	readers = append([]string{reader, readerSession}, writers...)
)

// opens says who may use each route and each page. Everyone else must be refused.
var opens = map[string][]string{
	"Events": readers, "Story": readers, "Input": readers, "OpenFile": readers, "Received": readers,
	"Expectation": withApp(readers), "Expectations": readers, "Change": readers, "Verify": readers,
	"Status": readers, "Backlog": readers, "Problems": readers, "Cluster": readers, "Activity": readers,
	"Paces": readers, "Rejections": readers, "Incidents": readers, "Audit": readers,
	"Event": withApp(readers), "Body": withApp(readers),

	"Publish": withApp(writers), "Expect": withApp(writers), "Again": withApp(writers), "Withdraw": withApp(writers),
	"Retry": writers, "Replay": writers, "Skip": writers, "Pause": writers, "Resume": writers,
	"CountChange": writers, "ConfirmChange": writers, "AbandonChange": writers,
	"Erase": writers, "Import": writers, "RebuildIndex": writers, "Backup": writers, "Reconcile": writers,

	"LoginLink": {admin, writer, reader}, "GeneratedToken": {admin},

	"GET /{$}": readers, "GET /flows": readers, "GET /events": readers, "GET /event": readers, "GET /body": readers,
	"GET /output": readers, "GET /file": readers, "GET /expected": readers, "GET /job": readers, "GET /rejections": readers,
	"GET /audit": readers, "GET /metrics": readers, "/": readers,

	"GET /change": writers, "POST /change": writers, "GET /retry": writers, "POST /retry": writers,
	"GET /pause": writers, "POST /pause": writers, "GET /ask": writers, "POST /ask": writers,
}

func withApp(kinds []string) []string { return append([]string{app}, kinds...) }

// credentials returns the headers of each kind of credential, and of some that open nothing.
func (f *fixture) credentials() map[string][]string {
	all := map[string][]string{
		"nothing":       nil,
		"a wrong token": {"Authorization", bearer + "x"},
		"a link":        {"Cookie", f.handler.keys.cookieName + "=" + strings.TrimPrefix(f.link(token), "ticket=")},
		app:             {"Authorization", "Bearer " + appToken},
	}
	for kind, token := range map[string]string{admin: token, writer: oncall.Token, reader: support.Token} {
		all[kind] = []string{"Authorization", "Bearer " + token}
		all[kind+"'s session"] = []string{"Cookie", f.logIn("POST /login", f.link(token)), "Authorization", "Bearer of a proxy"}
	}
	return all
}

func TestEveryRouteOpensToItsTokensAndNoOthers(t *testing.T) {
	f := newFixture(t)
	f.isPublic = true
	f.restart(token)
	calls := map[string]string{"GET /metrics": "GET /metrics"}
	for _, route := range Routes() {
		calls[route.Operation] = callOf(route)
	}
	for _, pattern := range console.Patterns() {
		calls[pattern] = strings.TrimSuffix(pattern, "{$}")
	}
	calls["/"] = "GET /no-such-page"
	if len(calls) < len(opens) {
		t.Error("opens names a route that is gone")
	}

	credentials := f.credentials()
	for name, call := range calls {
		if opens[name] == nil {
			t.Errorf("%s is new: say in opens who may use it", name)
			continue
		}
		for kind, headers := range credentials {
			w := httptest.NewRecorder()
			f.handler.ServeHTTP(w, request(call, "", headers...))
			refused := slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, w.Code) ||
				strings.HasPrefix(w.Header().Get("Location"), "login?")
			if refused == slices.Contains(opens[name], kind) {
				t.Errorf("%s with %s: got %d: %.200s", call, kind, w.Code, w.Body)
			}
		}
	}
}

func TestReadOnlyTokenMayCountAChangeAndIsOfferedNone(t *testing.T) {
	f := newFixture(t)
	credentials := f.credentials()
	for _, call := range []string{"POST /api/v1/skip", "POST /api/v1/erase"} {
		f.want(http.StatusOK, call, `{"keys": ["job_1"], "dry_run": true}`, credentials[reader]...)
		f.want(http.StatusForbidden, call, `{"keys": ["job_1"], "dry_run": false}`, credentials[reader]...)
	}

	counted := f.want(http.StatusSeeOther, "GET /change?verb=skip", "", credentials[writer]...).Header().Get("Location")
	action := regexp.MustCompile(`(href|action)="(change|retry|pause|ask)\b[^"]*"|<button[^>]* value=|type="checkbox"`)
	for _, page := range []string{"", "flows", "events", "event?key=job_1", "events?search=job_9", "event?key=job_9", counted} {
		offers := func(kind string) string {
			w := httptest.NewRecorder()
			f.handler.ServeHTTP(w, request("GET /"+page, "", credentials[kind]...))
			if w.Code != http.StatusOK && w.Code != http.StatusNotFound {
				t.Errorf("/%s with %s: got %d", page, kind, w.Code)
			}
			return action.FindString(w.Body.String())
		}
		if offers(writerSession) == "" || offers(readerSession) != "" {
			t.Errorf("/%s offers a writer %q, and a reader %q", page, offers(writerSession), offers(readerSession))
		}
	}
}
