package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/store/audit"
)

// A session is a signed cookie, so logging in with a token needs no write, and works
// when the store is full. The store lists the sessions that have been ended, and the
// login links that have been used.

const sessionLifetime = 7 * 24 * time.Hour

// sessionOf returns the ticket in r's cookie, whether or not it has been ended.
func (g *Guard) sessionOf(r *http.Request) (login.Ticket, bool) {
	cookie, err := r.Cookie(g.keys.cookieName)
	if err != nil {
		return login.Ticket{}, false
	}
	return g.keys.session.Check(cookie.Value)
}

// showLogin asks for a token or, for a login link, for the press of a button. It spends
// nothing, since chat programs and mail scanners fetch the links that they see.
func (g *Guard) showLogin(w http.ResponseWriter, r *http.Request) {
	var form console.LoginForm
	if text := r.FormValue("ticket"); text != "" {
		var who caller.Caller
		if _, who, form.Problem = g.checkLink(r, text); who != nobody {
			g.showForm(w, r, console.LoginForm{Ticket: text, Name: who.Name})
			return
		}
	}
	g.goOnOrShowForm(w, r, form)
}

// logIn takes a token, or the ticket of a login link, from a form.
func (g *Guard) logIn(w http.ResponseWriter, r *http.Request) {
	admit := g.admitByToken
	if r.PostFormValue("ticket") != "" {
		admit = g.admitByLink
	}
	who, problem := admit(r)
	if who == nobody {
		g.goOnOrShowForm(w, r, console.LoginForm{Problem: problem})
		return
	}
	// The new cookie replaces the old, whose session could then never be logged out of.
	if err := g.endSession(r); err != nil {
		g.Log.Warn("could not end the session that a login replaces", "error", err)
	}
	g.Ops.Record(caller.With(r.Context(), who), audit.Login)
	g.setCookie(w, r, g.keys.session.Issue(login.NewTicket(who, sessionLifetime)), sessionLifetime)
	console.Redirect(w, console.Page(r.FormValue("next")))
}

// goOnOrShowForm leads a browser that has a session on to its page, and shows any other the form.
func (g *Guard) goOnOrShowForm(w http.ResponseWriter, r *http.Request, form console.LoginForm) {
	if who, _ := g.callerOf(r); who != nobody { // If the store fails, the form is the best there is.
		console.Redirect(w, console.Page(r.FormValue("next")))
	} else {
		g.showForm(w, r, form)
	}
}

func (*Guard) showForm(w http.ResponseWriter, r *http.Request, form console.LoginForm) {
	console.Login(w, console.Page(r.FormValue("next")), form)
}

func (g *Guard) admitByToken(r *http.Request) (who caller.Caller, problem string) {
	who, err := g.holderOfToken(r, r.PostFormValue("token"))
	switch {
	case err != nil:
		return nobody, "The store does not answer, so an operator's token cannot be checked now."
	case who == nobody:
		return nobody, "That is not the token."
	}
	return who, ""
}

const (
	linkIsSpent    = "That link has been used, or its token has been removed. Each link works once."
	linkNeedsStore = "The store takes no writes, so a link cannot be used now. The token still works."
)

func (g *Guard) admitByLink(r *http.Request) (who caller.Caller, problem string) {
	link, who, problem := g.checkLink(r, r.PostFormValue("ticket"))
	if who == nobody {
		return nobody, problem
	}
	switch first, err := g.spend(r, link); {
	case err != nil:
		return nobody, linkNeedsStore
	case !first:
		return nobody, linkIsSpent
	}
	return who, ""
}

// checkLink returns who the ticket of a login link would log in. If that is nobody, problem says why.
func (g *Guard) checkLink(r *http.Request, text string) (link login.Ticket, who caller.Caller, problem string) {
	link, ok := g.keys.link.Check(text)
	if !ok {
		return link, nobody, "That link has expired, or is for another store."
	}
	who, err := g.holderOfTicket(r, link)
	switch {
	case err != nil:
		return link, nobody, linkNeedsStore
	case who == nobody:
		return link, nobody, linkIsSpent
	}
	return link, who, ""
}

// logOut ends the session on every node. If it cannot, the browser keeps the cookie, to try again.
func (g *Guard) logOut(w http.ResponseWriter, r *http.Request) {
	if err := g.endSession(r); err != nil {
		g.storeFailed(w, r, "you are still logged in, because the store takes no writes", err)
		return
	}
	g.setCookie(w, r, "", -time.Second)
	console.Redirect(w, "login")
}

func (g *Guard) endSession(r *http.Request) (err error) {
	if session, ok := g.sessionOf(r); ok {
		_, err = g.spend(r, session)
	}
	return err
}

func (g *Guard) spend(r *http.Request, t login.Ticket) (first bool, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	return g.Ops.SpendTicket(ctx, t)
}

// setCookie sets the session cookie. It has no Path, so the browser limits it to the folder
// of the login page, under whatever prefix a proxy has put that.
func (g *Guard) setCookie(w http.ResponseWriter, r *http.Request, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name:     g.keys.cookieName,
		Value:    value,
		MaxAge:   int(lifetime.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(g.URL, "https://"+r.Host+"/"),
	})
}
