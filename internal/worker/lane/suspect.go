package lane

import (
	"slices"
	"sync/atomic"

	"github.com/hookonce/hookonce/internal/store/runs"
)

// A suspect is a run that has been cut off several times in a row, and so may be what
// crashes its node. A node works on one suspect at a time. If it then crashes again,
// the innocent runs that went down with the guilty one are not blamed as well.

// A suspectGate lets one request for a lease take a suspect, if the node has none.
type suspectGate struct {
	nodeHasSuspect *atomic.Bool
	admitted       bool
}

// admit is called by the store for each suspect that it is about to lease.
func (g *suspectGate) admit() bool {
	if !g.nodeHasSuspect.CompareAndSwap(false, true) {
		return false
	}
	g.admitted = true
	return true
}

// close reports whether the suspect that was admitted has been leased. If its commit
// has failed, the node is free to take another.
func (g *suspectGate) close(leased []runs.Task) (hasSuspect bool) {
	if !g.admitted {
		return false
	}
	hasSuspect = slices.ContainsFunc(leased, func(t runs.Task) bool { return t.IsSuspect() })
	g.nodeHasSuspect.Store(hasSuspect)
	return hasSuspect
}
