package hookonce

import (
	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store/expectations"
)

// newOverdueChecker returns what looks into late jobs, with the sources and flows that are in force.
func (in *Inbox) newOverdueChecker() *expect.Checker {
	return &expect.Checker{
		Sources: func() expectations.Sources { return in.current.Load().expectable() },
		Store:   in.store,
		Log:     in.log,
		Inbox: reconcile.Inbox{
			Flows:  in.flows,
			Accept: in.accept,
		},
		Client: func(source string) *reconcile.Client {
			if s, ok := in.current.Load().sources[source]; ok {
				return s.jobs
			}
			return nil
		},
	}
}
