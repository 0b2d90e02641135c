// Package cli is the command line. It reads flags and prints results; what the
// commands do is in packages api and server.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/safetext"
)

// An app is the state that the commands share.
type app struct {
	flags  config.Flags
	server string
	json   bool
	// providers holds the provider that reconcile asks, when it works on the store.
	providers ops.Providers
	// wellFormed is set once the command line has been parsed and checked.
	wellFormed bool
}

// A usageError is a wrong call, as opposed to a call that failed.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command in os.Args and returns the exit status: 0, 1 for a
// failure, or 2 for a wrong call.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	a := new(app)
	cmd, err := a.root().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.Lines(err.Error()) {
		line = strings.TrimRight(line, "\n")
		line = strings.ReplaceAll(line, "\t", "  ")
		fmt.Fprintln(os.Stderr, safetext.Line(line))
	}
	if _, wrong := errors.AsType[usageError](err); wrong || !a.wellFormed {
		fmt.Fprintf(os.Stderr, "See %s --help.\n", cmd.CommandPath())
		return 2
	}
	if errors.Is(err, api.ErrInvalid) {
		return 2
	}
	return 1
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "hookonce",
		Short:         "A webhook inbox: it accepts each event once and sees its work through",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			err := errors.Join(refuseEmptyValues(cmd, args), applyVariables(cmd.Flags()),
				a.chooseServerOrStore(cmd), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			a.wellFormed = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.flags.Config, "config", "", "the configuration `file` (default ./hookonce.yaml, if there is one)")
	flags.StringVar(&a.flags.DB, "db", "", "the `store`: an SQLite file, or a postgres:// URL (default ./hookonce.db)")
	flags.StringVar(&a.server, "server", "", "use the server at this console `URL`, with the token in "+tokenVariable)
	withVariables(flags)

	cobra.EnableCommandSorting = false
	root.AddCommand(
		a.serve(), a.work(), a.send(), a.expect(), a.wait(), a.events(), a.status(), a.problems(),
		a.retry(), a.replay(), a.skip(), a.pause(), a.resume(), a.reconcile(),
		a.audit(), a.importKeys(), a.erase(), a.backup(),
		a.verify(), a.copy(), a.check(), a.test(), a.console(), a.demo(), a.fake(), a.version(),
	)
	return root
}

const variableAnnotation = "variable"

// withVariables lets a variable stand in for each flag that is defined so far:
// HOOKONCE_TLS_KEY for --tls-key.
func withVariables(flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "HOOKONCE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		f.Annotations = map[string][]string{variableAnnotation: {name}}
	})
}

func applyVariables(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		for _, name := range f.Annotations[variableAnnotation] {
			if value := os.Getenv(name); value != "" && !f.Changed {
				if bad := f.Value.Set(value); bad != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", name, bad))
				}
			}
		}
	})
	return err
}

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON, one object a line")
}
