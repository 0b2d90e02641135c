package admin

import (
	"strings"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
)

// An Access says which tokens open a route. The admin token opens them all.
type Access int

// The kinds of access.
const (
	ForAdmin   Access = iota
	ForWriters        // Operators that are not read-only, and the others for a dry run.
	ForReaders        // All operators.
	ForApps           // App tokens and writers, and all operators if it is a GET.
)

// IsForReaders reports whether a read-only token opens the route, whatever its request says.
func (r Route) IsForReaders() bool {
	return r.Access == ForReaders || r.Access == ForApps && strings.HasPrefix(r.Pattern, "GET ")
}

// checkAccess returns an error unless a caller may make a request to the route.
func (r Route) checkAccess(who caller.Caller, request any) error {
	switch {
	case r.NeedsToken && who.IsSession:
		return api.ErrForbidden.Errorf("this needs a token, and a session is not enough")
	case r.Access == ForAdmin && who.Name != caller.Admin:
		return api.ErrForbidden.Errorf("this needs the admin token")
	case who.ReadOnly && !r.IsForReaders() && !isDryRun(request):
		return api.ErrForbidden.Errorf("the token of %s is read-only", who.Name)
	}
	return nil
}

// isDryRun reports whether a request only counts what is in the store.
func isDryRun(request any) bool {
	switch r := request.(type) {
	case api.ChangeRequest:
		return r.DryRun
	case api.EraseRequest:
		return r.DryRun
	}
	return false
}
