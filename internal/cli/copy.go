package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store/upkeep"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) copy() *cobra.Command {
	var from, to location
	cmd := &cobra.Command{
		Use:   "copy --from DB --to DB",
		Short: "Carry a stopped server's store into another, such as PostgreSQL",
		Long: `Carry all that a stopped server's store holds into an empty one.

The copy is one transaction. If it is interrupted the destination stays empty,
and it can be run again. The source is not changed.`,
		Example: "  hookonce copy --from hookonce.db --to postgres://hookonce@db.internal/app",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if from.String() == to.String() {
				return usage("--from and --to are the same store")
			}
			source, err := from.openExisting(cmd.Context())
			if err != nil {
				return err
			}
			defer source.Close()
			target, err := to.open(cmd.Context())
			if err != nil {
				return err
			}
			defer target.Close()

			report := progress(cmd)
			events, err := ops.On(source).CopyTo(cmd.Context(), ops.On(target), func(done, total int64) {
				report("%d%% of %s", 100*done/max(total, 1), units.Count(total, "row"))
			})
			count := units.Count(events, "event")
			switch {
			case errors.Is(err, upkeep.ErrCopied):
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Nothing to do: %s already holds these %s.\n", to, count)
			case err == nil:
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "Copied %s, with all their work, to %s.\n", count, to)
			}
			return err
		},
	}
	cmd.Flags().StringVar((*string)(&from), "from", "", "the `store` to read")
	cmd.Flags().StringVar((*string)(&to), "to", "", "the `store` to fill")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")))
	return cmd
}
