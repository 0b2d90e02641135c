package hookonce

import (
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

// currentRetention returns the inbox's retention, with the context steps of its present flows.
func (in *Inbox) currentRetention() upkeep.Retention {
	r := in.retention
	snap := in.current.Load()
	for _, q := range snap.contextSteps {
		flow, _ := snap.flows.Find(q.Flow)
		for _, name := range flow.Earlier.Names(q.Step) {
			r.ContextSteps = append(r.ContextSteps, store.Queue{Flow: q.Flow, Step: name})
		}
	}
	return r
}

func isContext(action Action) bool {
	switch action.(type) {
	case Context, *Context:
		return true
	default:
		return false
	}
}
