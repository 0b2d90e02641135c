package server

import (
	"maps"
	"slices"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/console"
)

// local returns what the console shows of the present configuration.
func (s *Server) local() console.Local {
	return console.Local{Settings: s.current.Load().Shown, Askable: slices.Sorted(maps.Keys(s.providers()))}
}

// providers returns the providers that can be asked for jobs. They include those that are not
// reconciled, but whose API key is in a variable.
func (s *Server) providers() ops.Providers {
	providers := ops.Providers{}
	for _, source := range s.current.Load().Sources {
		if client := source.API(); client != nil {
			providers[source.Name] = client
		}
	}
	return providers
}
