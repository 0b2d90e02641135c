package admin

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/server/console"
)

// A session is a signed cookie, so logging in with the token needs no write, and works
// when the store is full. The store lists the sessions that have been ended, and the
// login links that have been used.

const (
	sessionLifetime = 7 * 24 * time.Hour
	storeTimeout    = 5 * time.Second
)

// protect passes a request that has the token or a session to next, and any other to refuse.
func (g *guard) protect(next http.Handler, refuse http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.hasBearerToken(r) {
			next.ServeHTTP(w, r)
			return
		}
		switch has, err := g.hasSession(r); {
		case err != nil:
			g.storeFailed(w, r, "the store does not answer, so the session cannot be checked", err)
		case has:
			next.ServeHTTP(w, r)
		default:
			refuse(w, r)
		}
	})
}

// storeFailed leaves the store's own words to the log, as the request may be of a session that has ended.
func (g *guard) storeFailed(w http.ResponseWriter, r *http.Request, what string, err error) {
	g.refusals.Print(g.Log, slog.LevelWarn, what, "error", err)
	what += "; the server's log says why"
	if strings.HasPrefix(r.URL.Path, "/api/") {
		writeError(w, errors.New(what))
	} else {
		console.Fail(w, r, errors.New(what))
	}
}

func (g *guard) hasBearerToken(r *http.Request) bool {
	token, ok := bearerToken(r)
	return ok && g.checkToken(r, token)
}

// checkToken reports whether text is the token, and logs the request if it is not.
func (g *guard) checkToken(r *http.Request, text string) bool {
	ok := g.keys.isToken(strings.TrimSpace(text))
	if !ok {
		g.refusals.Print(g.Log, slog.LevelWarn, "refused a wrong admin token", "from", r.RemoteAddr)
	}
	return ok
}

// sessionOf returns the ticket in r's cookie, whether or not it has been ended.
func (g *guard) sessionOf(r *http.Request) (ticket, bool) {
	cookie, err := r.Cookie(g.keys.cookieName)
	if err != nil {
		return ticket{}, false
	}
	return g.keys.session.check(cookie.Value)
}

func (g *guard) hasSession(r *http.Request) (bool, error) {
	session, ok := g.sessionOf(r)
	if !ok {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	ended, err := g.Ops.IsSpent(ctx, session.id)
	return !ended && err == nil, err
}

func (g *guard) spend(r *http.Request, t ticket) (first bool, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	return g.Ops.SpendTicket(ctx, t.id, t.expires)
}

// logIn takes the token from a form, or the ticket of a login link.
func (g *guard) logIn(w http.ResponseWriter, r *http.Request) {
	next := console.Page(r.FormValue("next"))
	admitted, problem := g.checkLogin(r)
	if admitted {
		g.setCookie(w, r, g.keys.session.ticket(sessionLifetime), sessionLifetime)
	} else {
		admitted, _ = g.hasSession(r) // If the store fails, the login page is the best there is.
	}
	if admitted {
		console.Redirect(w, next)
	} else {
		console.Login(w, next, problem)
	}
}

// checkLogin reports whether r may start a session. If it has tried and may not, problem says why.
func (g *guard) checkLogin(r *http.Request) (ok bool, problem string) {
	text := r.FormValue("ticket")
	switch {
	case r.Method == http.MethodPost && g.checkToken(r, r.PostFormValue("token")):
		return true, ""
	case r.Method == http.MethodHead: // Whatever only looks at a link must not use it up.
		return false, ""
	case text == "" && r.Method == http.MethodPost:
		return false, "That is not the token."
	case text == "":
		return false, ""
	}
	link, ok := g.keys.link.check(text)
	if !ok {
		return false, "That link has expired, or is for another store."
	}
	first, err := g.spend(r, link)
	if err != nil {
		return false, "The store takes no writes, so a link cannot be used now. The token still works."
	}
	return first, "That link has been used. Each works once."
}

// logOut ends the session on every node. If it cannot, the browser keeps the cookie, to try again.
func (g *guard) logOut(w http.ResponseWriter, r *http.Request) {
	if session, ok := g.sessionOf(r); ok {
		if _, err := g.spend(r, session); err != nil {
			g.storeFailed(w, r, "you are still logged in, because the store takes no writes", err)
			return
		}
	}
	g.setCookie(w, r, "", -time.Second)
	console.Redirect(w, "login")
}

// setCookie sets the session cookie. It has no Path, so the browser limits it to the folder
// of the login page, under whatever prefix a proxy has put that.
func (g *guard) setCookie(w http.ResponseWriter, r *http.Request, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name:     g.keys.cookieName,
		Value:    value,
		MaxAge:   int(lifetime.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(g.URL, "https://"+r.Host+"/"),
	})
}
