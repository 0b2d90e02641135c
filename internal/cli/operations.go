package cli

import (
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
)

// withOperations makes a command's RunE of a function that needs only the API.
func (a *app) withOperations(run func(cmd *cobra.Command, o api.Operations, args []string) error) runE {
	return a.onStore(func(cmd *cobra.Command, o ops.Ops, args []string) error { return run(cmd, o, args) })
}
