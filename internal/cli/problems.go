package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) problems() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "problems",
		Short: "List failing and dead runs, by step and kind of error",
		Long: `List failing and dead runs, grouped by step and kind of error, the largest group
first. Ids, ports and times in an error do not split a group. The flag --problem
of events list, retry and skip selects the runs of one.`,
		Example: "  hookonce problems\n  hookonce retry --problem 5f1c09a2be47",
		Args:    cobra.NoArgs,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			list, err := o.Problems(cmd.Context())
			if err != nil {
				return err
			}
			switch {
			case len(list.Problems) == 0 && !a.json:
				cmd.PrintErrln("No run is failing or dead.")
			case len(list.Problems) == api.MaxProblems:
				cmd.PrintErrf("These are the largest %d.\n", api.MaxProblems)
			}
			for _, p := range list.Problems {
				if a.json {
					err = printJSON(cmd.OutOrStdout(), p)
				} else {
					err = printProblem(cmd.OutOrStdout(), p)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func printProblem(w io.Writer, p api.Problem) error {
	t := newTable(w)
	t.row(fmt.Sprintf("%v: %s, %s dead", p.Scope, units.Count(p.Runs, "run"), humanize.Comma(p.Dead)))
	t.row("  error", safetext.Clip(p.Error, 300))
	if p.HoldsUp > 0 {
		t.row("  down", "the step is down with this error, which holds up "+units.Count(p.HoldsUp, "run"))
	}
	if p.Paused {
		t.row("  paused", "none is tried again until the step is resumed")
	}
	t.row("  when", fmt.Sprintf("first %s ago, last %s ago",
		units.Brief(time.Since(p.Since)), units.Brief(time.Since(p.LastAt))))
	t.row("  keys", strings.Join(p.Keys, " "))
	t.row("  select", "--problem "+p.ID)
	t.row()
	return t.Flush()
}
