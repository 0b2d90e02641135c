package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/internal/fake"
)

func (*app) fake() *cobra.Command {
	var c fake.Config
	cmd := &cobra.Command{
		Use:   "fake",
		Short: "Serve a fake Sume and a mail server, for an application's tests",
		Long: `Serve a fake Sume and a mail server until stopped. Once both listen, it prints
the variables with which serve and your application find them. It takes
` + fake.APIKeyVariable + ` and ` + fake.SecretVariable + ` from the environment,
and makes up and prints whichever is not set. Files and webhooks stay on loopback.

` + fake.Words + `

GET /mail lists the emails as JSON. With ?to=ADDRESS&wait=10s it waits for one to
that address, and with &count=2 for two. Mail to refused@ any domain is refused.`,
		Example: `  hookonce fake --listen 127.0.0.1:9000 --smtp 127.0.0.1:2525`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runFake(cmd, c) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.Listen, "listen", "", "the `address` of Sume's API and of /mail (default: a free port on loopback)")
	flags.StringVar(&c.SMTP, "smtp", "", "the `address` of the mail server (default: a free port on loopback)")
	flags.Var(durationFlag(&c.JobTime), "job-time", "how long a job takes (default 100ms)")
	flags.Var(durationFlag(&c.SlowTime), "slow-time", "how long a slow job takes (default 5s)")
	return cmd
}

func runFake(cmd *cobra.Command, c fake.Config) error {
	c.APIKey = os.Getenv(fake.APIKeyVariable)
	c.Secret = os.Getenv(fake.SecretVariable)
	c.PrintMail = cmd.ErrOrStderr()
	f, err := fake.Start(c)
	if err != nil {
		return err
	}
	variables := f.Variables()
	// Credentials from the environment may be real ones, so they are not printed.
	if c.APIKey != "" {
		delete(variables, fake.APIKeyVariable)
	}
	if c.Secret != "" {
		delete(variables, fake.SecretVariable)
	}
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		lines = fmt.Appendf(lines, "%s=%s\n", name, variables[name])
	}
	_, _ = cmd.OutOrStdout().Write(lines) // In one write, so that a test which sees one line has them all.
	<-cmd.Context().Done()
	return f.Close()
}
