package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/cli/work"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
)

// tokenVariable holds the token of --server, or that of a worker.
const tokenVariable = "HOOKONCE_TOKEN"

// An operationsRunE is the body of a command that works on a store, through a server or not.
type operationsRunE = func(cmd *cobra.Command, o api.Operations, args []string) error

// A storeOpener opens the store of a command that has no --server.
type storeOpener = func(location, context.Context) (*hookonce.Store, error)

// withOperations makes a command's RunE of a function that works on a server or an existing store.
func (a *app) withOperations(run operationsRunE) runE {
	return a.withOperationsOn(location.openExisting, run)
}

// withOperationsOn is like withOperations, for a command that opens the store in its own way.
func (a *app) withOperationsOn(open storeOpener, run operationsRunE) runE {
	return func(cmd *cobra.Command, args []string) error {
		if a.server != "" {
			client, err := a.client(cmd)
			if err != nil {
				return usageError{err}
			}
			return run(cmd, client, args)
		}
		if err := config.CheckDB(a.flags.DB); err != nil {
			return usageError{err}
		}
		db, err := config.Store(a.flags)
		if err != nil {
			return err
		}
		s, err := open(location(db), cmd.Context())
		if err != nil {
			return err
		}
		o := ops.On(s).WithProviders(func() ops.Providers { return a.providers })
		return errors.Join(run(cmd, o, args), s.Close())
	}
}

// openAsItIs opens an existing store, and does not upgrade it.
func (l location) openAsItIs(ctx context.Context) (*hookonce.Store, error) {
	return l.openExisting(store.KeepFormat(ctx))
}

// client returns the operations of --server.
func (a *app) client(cmd *cobra.Command) (*api.Client, error) {
	u, err := work.ParseURL(a.server)
	if err != nil {
		return nil, errors.New("--server must be the console's URL, with no login and no query, " +
			"such as https://example.com/hookonce")
	}
	token := strings.TrimSpace(os.Getenv(tokenVariable))
	if token == "" || !safetext.IsLine(token) {
		return nil, errors.New("--server needs the admin token or an operator's; set " + tokenVariable)
	}
	if work.CrossesNetworkInPlain(u) {
		cmd.PrintErrf("warning: the token crosses the network to %s in plain HTTP; "+
			"use https, unless the network is private\n", safetext.Line(u.Host))
	}
	return &api.Client{URL: a.server, Token: token}, nil
}

// chooseServerOrStore settles whether a command uses the server or the store. A flag beats the other's variable.
func (a *app) chooseServerOrStore(cmd *cobra.Command) error {
	hasServerFlag := cmd.Flags().Changed("server")
	switch {
	case hasServerFlag && (cmd.Name() == "serve" || cmd.Name() == "copy"):
		return usage("%s needs the store itself, so it takes no --server", cmd.Name())
	case hasServerFlag && cmd.Flags().Changed("db"):
		return usage("give --server or --db, not both")
	case cmd.Flags().Changed("db"):
		a.server = ""
	}
	return nil
}
