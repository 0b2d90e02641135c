package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"

	"github.com/hookonce/hookonce/internal/wire"
)

// admitApps passes a request that has an app token to forApps, and any other to next.
func (g *guard) admitApps(forApps, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.hasAppToken(r) {
			forApps.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// hasAppToken compares hashes, so that its timing does not reveal a token's length.
func (g *guard) hasAppToken(r *http.Request) bool {
	token, ok := bearerToken(r)
	if g.AppTokens == nil || !ok {
		return false
	}
	got := sha256.Sum256([]byte(token))
	matches := 0
	for _, known := range g.AppTokens() {
		want := sha256.Sum256([]byte(known))
		matches += subtle.ConstantTimeCompare(got[:], want[:])
	}
	return matches > 0
}

func bearerToken(r *http.Request) (token string, ok bool) {
	return wire.Bearer(r.Header.Get("Authorization"))
}
