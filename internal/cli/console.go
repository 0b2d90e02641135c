package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
)

func (a *app) console() *cobra.Command {
	var token bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Print a link that logs in to the console, good once, for 15 minutes",
		Args:  cobra.NoArgs,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			get := a.loginLink
			if token {
				get = generatedToken
			}
			text, err := get(cmd.Context(), o)
			if err != nil {
				return err
			}
			if cluster, err := o.Cluster(cmd.Context()); err == nil && len(cluster.Nodes) == 0 {
				cmd.PrintErrln("No server is running on this store; start hookonce serve.")
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), safetext.Line(text))
			return err
		}),
	}
	cmd.Flags().BoolVar(&token, "token", false, "print the generated token instead, for the admin API")
	return cmd
}

func (a *app) loginLink(ctx context.Context, o api.Operations) (string, error) {
	link, err := o.LoginLink(ctx, api.LoginRequest{})
	if a.server == "" {
		return link.URL, err
	}
	// Through a tunnel, the server does not know the URL at which this machine reaches it.
	_, query, _ := strings.Cut(link.URL, "?")
	return strings.TrimRight(a.server, "/") + "/login?" + query, err
}

func generatedToken(ctx context.Context, o api.Operations) (string, error) {
	generated, err := o.GeneratedToken(ctx)
	return generated.Token, err
}
