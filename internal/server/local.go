package server

import (
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/server/console"
)

// local returns what the console needs of the present configuration.
func (s *Server) local() console.Local {
	c := s.current.Load()
	local := console.Local{
		Settings:  c.Shown,
		OpenFile:  s.ops.OpenFile,
		Providers: map[string]*reconcile.Reconciler{},
	}
	for _, source := range c.Sources {
		if api := source.API(); api != nil {
			local.Providers[source.Name] = s.ops.Reconciler(source.Name, api, s.log)
		}
	}
	return local
}
