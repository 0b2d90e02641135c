package cli

import (
	"cmp"
	"crypto/tls"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) check() *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the configuration, and say what it would do",
		Long: `Check the configuration, templates included, and report every mistake with its
line. It reads the same flags and variables as serve, and touches neither store
nor network.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := options.logging.logger(); err != nil {
				return err
			}
			c, err := a.load()
			if c != nil {
				for _, warning := range c.Warnings {
					cmd.PrintErrln("warning:", safetext.Line(warning))
				}
			}
			if err != nil {
				return err
			}
			// The files may be only where the server runs, so this is no mistake.
			if _, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey); err != nil && c.TLSCert != "" {
				cmd.PrintErrln("warning: serve could not load the certificate here:", safetext.Line(err.Error()))
			}
			t := newTable(cmd.OutOrStdout())
			t.row("store: " + location(c.DB).String())
			for _, s := range c.Sources {
				line := fmt.Sprintf("source %s: provider %s", s.Name, s.Kind)
				if s.Path != "" {
					line += fmt.Sprintf(" on %s%s", c.Listen, s.Path)
				}
				if len(s.Secrets) > 0 {
					line += ", with " + units.Count(len(s.Secrets), "secret")
				}
				if s.Reconcile != nil {
					line += ", reconciled"
				}
				t.row(line)
			}
			for _, f := range c.Flows {
				t.row(config.Describe(f))
			}
			if len(c.Flows) == 0 {
				t.row("there are no flows, so events are stored and start no work")
			}
			t.row(cmp.Or(c.File, "There is no hookonce.yaml, and the environment") + " has no mistakes.")
			return t.Flush()
		},
	}
	a.defineServeFlags(cmd.Flags(), &options)
	return cmd
}
