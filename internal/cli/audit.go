package cli

import (
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/words"
)

func (a *app) audit() *cobra.Command {
	var request api.AuditRequest
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List who has changed what, newest first",
		Example: "  hookonce audit --since 7d",
		Args:    cobra.NoArgs,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			return a.printAudit(cmd, o, request)
		}),
	}
	cmd.Flags().Var(timeFlag(&request.Since), "since", "only what was done since then: 24h, 7d or a date")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printAudit(cmd *cobra.Command, o api.Operations, request api.AuditRequest) error {
	t := newTable(cmd.OutOrStdout())
	for {
		page, err := o.Audit(cmd.Context(), request)
		switch {
		case err != nil:
			return err
		case a.json || request.Cursor != "":
		case len(page.Entries) == 0:
			cmd.PrintErrln("The audit has no such entry.")
		default:
			t.row("WHEN", "WHO", "ACTION", "CHANGED", "SELECTED")
		}
		for _, e := range page.Entries {
			if !a.json {
				t.row(e.At, e.By, e.Action, words.Changed(e), words.Selected(e))
			} else if err := printJSON(cmd.OutOrStdout(), e); err != nil {
				return err
			}
		}
		if page.NextCursor == "" {
			return t.Flush()
		}
		request.Cursor = page.NextCursor
	}
}
