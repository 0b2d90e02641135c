package console

import (
	"net/http"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
)

// refuseReadOnly keeps a read-only token from any request that changes something, or offers to.
func refuseReadOnly(next page) page {
	return func(w http.ResponseWriter, r *http.Request) (*view, error) {
		if who := caller.Of(r.Context()); who.ReadOnly && !onlyLooks(r) {
			return nil, api.ErrForbidden.Errorf("the token of %s is read-only", who.Name)
		}
		return next(w, r)
	}
}

func onlyLooks(r *http.Request) bool {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	switch r.URL.Path {
	case "/retry", "/pause", "/ask":
		return false
	case "/change":
		return r.URL.Query().Has("id") // Without one, it stores a new change.
	default:
		return true
	}
}
