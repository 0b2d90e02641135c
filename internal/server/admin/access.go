package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/server/console"
	"github.com/hookonce/hookonce/internal/wire"
)

// storeTimeout is how long the store may take to say who a request is from.
const storeTimeout = 5 * time.Second

// nobody is the caller of a request that has no valid token or session.
var nobody caller.Caller

// appName is the name of whoever has an app token.
const appName = "app"

// admitApps passes a request that has an app token to forApps, and any other to next.
func (g *Guard) admitApps(forApps, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, _ := bearerToken(r)
		if g.AppTokens != nil && slices.ContainsFunc(g.AppTokens(), func(t string) bool { return isToken(token, t) }) {
			forApps.ServeHTTP(w, r.WithContext(caller.With(r.Context(), caller.Caller{Name: appName})))
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// protect passes a request from the admin or an operator to next, with its caller, and any other to refuse.
func (g *Guard) protect(next http.Handler, refuse http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch who, err := g.callerOf(r); {
		case err != nil:
			g.storeFailed(w, r, "the store does not answer, so the session or token cannot be checked", err)
		case who == nobody:
			refuse(w, r)
		default:
			next.ServeHTTP(w, r.WithContext(caller.With(r.Context(), who)))
		}
	})
}

// callerOf goes by the request's token, or else by its session. A proxy may add a token of its own to a session.
func (g *Guard) callerOf(r *http.Request) (who caller.Caller, err error) {
	if token, ok := bearerToken(r); ok {
		who, err = g.holderOfToken(r, token)
	}
	if session, ok := g.sessionOf(r); ok && who == nobody && err == nil {
		who, err = g.holderOfTicket(r, session)
		who.IsSession = who != nobody
	}
	return who, err
}

// holderOfToken returns whose token text is, and logs the request if it is nobody's.
func (g *Guard) holderOfToken(r *http.Request, text string) (caller.Caller, error) {
	text = strings.TrimSpace(text)
	if isToken(text, g.keys.token) {
		return caller.Caller{Name: caller.Admin}, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	who, err := g.findOperator(ctx, func(o login.Operator) bool { return isToken(text, o.Token) })
	if err == nil && who == nobody {
		g.refusals.Print(g.Log, slog.LevelWarn, "refused a wrong admin token", "from", r.RemoteAddr)
	}
	return who, err
}

// holderOfTicket returns who a ticket was issued to, unless it is spent or its grant has been revoked.
func (g *Guard) holderOfTicket(r *http.Request, t login.Ticket) (caller.Caller, error) {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	if spent, err := g.Ops.IsSpent(ctx, t); err != nil || spent {
		return nobody, err
	}
	if t.Grant == "" {
		return caller.Caller{Name: t.Name}, nil
	}
	who, err := g.findOperator(ctx, func(o login.Operator) bool { return o.Name == t.Name })
	if err != nil || who.Grant != t.Grant {
		return nobody, err
	}
	return who, nil
}

// storeFailed leaves the store's own words to the log, as the request may be of a session that has ended.
func (g *Guard) storeFailed(w http.ResponseWriter, r *http.Request, what string, err error) {
	g.refusals.Print(g.Log, slog.LevelWarn, what, "error", err)
	what += "; the server's log says why"
	if strings.HasPrefix(r.URL.Path, "/api/") {
		writeError(w, errors.New(what))
	} else {
		console.Fail(w, r.WithContext(caller.With(r.Context(), nobody)), errors.New(what))
	}
}

// isToken compares hashes, so that its timing does not reveal a token's length.
func isToken(text, token string) bool {
	got, want := sha256.Sum256([]byte(text)), sha256.Sum256([]byte(token))
	return text != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func bearerToken(r *http.Request) (token string, ok bool) {
	return wire.Bearer(r.Header.Get("Authorization"))
}
