// Package admin guards the console and the admin API, and serves the latter.
//
// Both need a token, on loopback too: any page that the operator's browser
// opens can send requests there.
package admin

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/login"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/server/console"
)

const (
	maxRequestBody = 1 << 20
	answerWithin   = time.Minute

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
		"media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Config describes the admin listener's guarded routes.
type Config struct {
	// Operations serves the routes and the console.
	Operations api.Operations
	// Ops keeps what decides who gets in: the generated token, the operators' grants and the spent tickets.
	Ops ops.Ops
	// Token is HOOKONCE_ADMIN_TOKEN. If it is empty, one is generated and kept in the store.
	Token string
	// Operators holds the named tokens, until [Guard.SetOperators] replaces them.
	Operators []login.Operator
	// AppTokens returns the tokens that open the routes for applications, as they are now. It may be nil.
	AppTokens func() []string
	// Local returns what the console needs of the configuration, as it is now. It may be nil.
	Local func() console.Local
	// URL is where people reach the console. It ends in a slash.
	URL string
	// Public says that the routes are on the public listener. Wrong tokens are
	// then throttled, and Metrics is served to the admin and the operators.
	Public  bool
	Metrics http.Handler
	// Work, if set, serves /api/v1/work/, and checks its own tokens.
	Work http.Handler
	// Waits holds a value for each request that is waiting, and so holds a connection. Its capacity is their limit.
	Waits chan struct{}
	Log   *slog.Logger
}

// A Guard serves the console and the API to requests that have a token, or the cookie of a session.
type Guard struct {
	Config
	http.Handler
	keys     keys
	refusals safetext.ThrottledLog

	operators atomic.Pointer[[]login.Operator]
	granting  sync.Mutex
	granted   []login.Operator // Those whose grants this node has asked for, and not yet revoked.
}

// New returns the handler of the console and the API.
func New(ctx context.Context, c Config) (*Guard, error) {
	keys, err := publishKeys(ctx, c)
	if err != nil {
		return nil, err
	}
	g := &Guard{Config: c, keys: keys}
	mux := http.NewServeMux()
	mux.Handle("GET /static/", console.Static())
	mux.HandleFunc("GET /login", g.showLogin)
	mux.HandleFunc("POST /login", g.logIn)
	mux.HandleFunc("POST /logout", g.logOut)
	server := &apiServer{ops: c.Operations, waits: c.Waits}
	forAdmins, forApps := server.handlers()
	mux.Handle("/api/", g.admitApps(forApps, g.protect(forAdmins, askForToken)))
	mux.Handle("/", g.protect(console.New(c.Operations, c.Local), g.refusePage))
	if c.Public {
		mux.Handle("GET /metrics", g.protect(c.Metrics, askForToken))
	}

	all := http.NewServeMux()
	all.Handle("/", http.MaxBytesHandler(mux, maxRequestBody))
	if c.Work != nil { // These limit their own bodies, which may be files.
		all.Handle("/api/v1/work/", c.Work)
		all.Handle("POST /api/v1/work/{flow}/{step}/claim", server.limitClaims(c.Work))
	}
	handler := http.NewCrossOriginProtection().Handler(all)
	if c.Public {
		handler = throttleWrongTokens(handler)
	}
	g.Handler = withSecurityHeaders(handler)
	return g, g.SetOperators(ctx, c.Operators)
}

func askForToken(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	writeError(w, api.ErrUnauthorized.Errorf(
		"the token is missing or wrong; send it as Authorization: Bearer, or give a command HOOKONCE_TOKEN; "+
			"beside the store, hookonce console --token prints a generated one"))
}

// refusePage sends a person to the login. A wrong token on the public listener is refused
// as it is by the API, so that the pages are no way round the throttle.
func (g *Guard) refusePage(w http.ResponseWriter, r *http.Request) {
	if _, isBearer := bearerToken(r); isBearer && g.Public {
		askForToken(w, r)
	} else {
		redirectToLogin(w, r)
	}
}

// redirectToLogin uses a relative address, because a proxy may serve the console under any prefix.
func redirectToLogin(w http.ResponseWriter, r *http.Request) {
	toRoot := strings.Repeat("../", strings.Count(r.URL.Path, "/")-1)
	query := url.Values{"next": {console.Here(r)}}
	console.Redirect(w, toRoot+"login?"+query.Encode())
}

func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
