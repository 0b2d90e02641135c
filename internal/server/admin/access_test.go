package admin

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/store"
)

// logIn returns the value of a Cookie header.
func (f *fixture) logIn(call, body string) string {
	f.t.Helper()
	cookie, err := http.ParseSetCookie(f.want(http.StatusSeeOther, call, body).Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		f.t.Fatalf("the cookie is %v, %v", cookie, err)
	}
	return cookie.Name + "=" + cookie.Value
}

func TestNothingIsSeenOrChangedWithoutTheToken(t *testing.T) {
	f := newFixture(t)
	name, _, _ := strings.Cut(f.logIn("POST /login", "token="+token), "=")
	ticket := strings.TrimPrefix(f.link(token), "ticket=")
	for _, headers := range [][]string{
		nil, {"Authorization", "Bearer "}, {"Authorization", bearer + "x"}, {"Authorization", token},
		{"Cookie", name + "=" + token}, {"Cookie", name + "=" + ticket}, {"Cookie", name + "=99999999999."},
	} {
		for _, route := range Routes() {
			f.want(http.StatusUnauthorized, callOf(route), `{"yes":true}`, headers...)
		}
		for _, call := range []string{"GET /", "GET /events", "GET /event?key=job_1", "GET /body?key=job_1", "GET /rejections", "POST /change?verb=skip", "POST /pause", "GET /flows", "GET /expected", "GET /file", "GET /output", "POST /retry", "POST /ask"} {
			if to := f.want(http.StatusSeeOther, call, "", headers...).Header().Get("Location"); !strings.HasPrefix(to, "login?") {
				t.Errorf("%s leads to %s", call, to)
			}
		}
	}
	f.want(http.StatusUnauthorized, "POST /login", "token=wrong")
	f.want(http.StatusUnauthorized, "POST /login", "")
	if f.runs(store.Skipped) > 0 {
		t.Error("runs were skipped")
	}
}

func TestOnlyAPostSpendsALoginLinkAndOnlyOnce(t *testing.T) {
	f := newFixture(t)
	link := f.link(token)
	for _, preview := range []string{"HEAD", "GET", "GET"} {
		if w := f.want(http.StatusOK, preview+" /login?"+link, ""); w.Header().Get("Set-Cookie") != "" {
			t.Errorf("%s got a session", preview)
		}
	}
	cookie := f.logIn("POST /login", link)
	f.want(http.StatusOK, "GET /events", "", "Cookie", cookie)
	f.want(http.StatusUnauthorized, "POST /login", link)
	f.want(http.StatusUnauthorized, "GET /login?"+link, "")
	f.want(http.StatusSeeOther, "GET /login?"+link, "", "Cookie", cookie)

	link = f.link(token)
	f.want(http.StatusUnauthorized, "POST /login", strings.Replace(link, "ticket=e", "ticket=f", 1))
	f.restart("another-token")
	f.want(http.StatusUnauthorized, "POST /login", link)
}

func TestLinksAndSessionsExpire(t *testing.T) {
	f := newFixture(t)
	keys := f.handler.keys
	for lifetime, want := range map[time.Duration][2]int{
		time.Minute:  {http.StatusOK, http.StatusSeeOther},
		-time.Second: {http.StatusUnauthorized, http.StatusUnauthorized},
	} {
		ticket := login.NewTicket(caller.Caller{Name: caller.Admin}, lifetime)
		f.want(want[0], "GET /api/v1/status", "", "Cookie", keys.cookieName+"="+keys.session.Issue(ticket))
		f.want(want[1], "POST /login", "ticket="+keys.link.Issue(ticket))
	}
}

func TestSecondLoginInOneBrowserEndsTheFirstSession(t *testing.T) {
	f := newFixture(t)
	first := f.logIn("POST /login", "token="+token)
	f.want(http.StatusSeeOther, "POST /login", f.link(token), "Cookie", first)
	f.want(http.StatusUnauthorized, "GET /api/v1/status", "", "Cookie", first)
}

func TestSessionOutlivesARestartAndNotANewToken(t *testing.T) {
	f := newFixture(t)
	cookie := f.logIn("POST /login", "token="+token)
	f.restart(token)
	f.want(http.StatusOK, "GET /", "", "Cookie", cookie)
	f.restart("another-token")
	f.want(http.StatusSeeOther, "GET /", "", "Cookie", cookie)
}

func TestLogOutEndsItsSessionAndNoOther(t *testing.T) {
	f := newFixture(t)
	cookie, other := f.logIn("POST /login", "token="+token), f.logIn("POST /login", "token="+token)
	f.want(http.StatusSeeOther, "POST /logout", "", "Cookie", cookie)
	f.restart(token)
	f.want(http.StatusSeeOther, "GET /", "", "Cookie", cookie)
	f.want(http.StatusUnauthorized, "GET /api/v1/status", "", "Cookie", cookie)
	f.want(http.StatusOK, "GET /", "", "Cookie", other)
}

func TestGeneratedTokenLastsUntilOneIsGiven(t *testing.T) {
	f := newFixture(t)
	f.restart("")
	generated, err := f.ops.GeneratedToken(t.Context())
	f.must(err)
	f.restart("")
	f.want(http.StatusOK, "GET /api/v1/status", "", "Authorization", "Bearer "+generated.Token)
	f.restart(token)
	f.want(http.StatusUnauthorized, "GET /api/v1/status", "", "Authorization", "Bearer "+generated.Token)
	if stored, err := f.ops.GeneratedToken(t.Context()); err == nil {
		t.Errorf("the store holds the token %q", stored)
	}
}

func TestAnotherSiteCannotUseTheSession(t *testing.T) {
	f := newFixture(t)
	cookie := f.logIn("POST /login", "token="+token)
	for _, from := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://127.0.0.1:3000"}} {
		f.want(http.StatusForbidden, "POST /change?verb=skip", "", "Cookie", cookie, from[0], from[1])
		f.want(http.StatusForbidden, "POST /api/v1/skip", `{"yes":true}`, "Cookie", cookie, from[0], from[1])
	}
	page := f.want(http.StatusSeeOther, "GET /change?verb=skip", "", "Cookie", cookie)
	if policy := page.Header().Get("Content-Security-Policy"); f.runs(store.Skipped) > 0 || !strings.Contains(policy, "default-src 'none'") {
		t.Errorf("%d runs were skipped, and the policy is %q", f.runs(store.Skipped), policy)
	}
}

func TestLoginLeadsOnlyToTheConsole(t *testing.T) {
	f := newFixture(t)
	for next, want := range map[string]string{"event%3Fkey=job_1": "event?key=job_1", "//elsewhere.invalid/": "./", "https://elsewhere.invalid/events": "./"} {
		if got := f.want(http.StatusSeeOther, "POST /login", "token="+token+"&next="+next).Header().Get("Location"); got != want {
			t.Errorf("%s leads to %s", next, got)
		}
	}
}
