package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
)

func (a *app) backup() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a consistent copy of a live store",
		Long: `Write a consistent copy of the store to a new file, while servers run on it.
The store is not upgraded, even if its format is an older one.

The file is an SQLite store, also when it comes from PostgreSQL; hookonce copy
puts it back there. It opens paused until resume --all, because work that waits
in it may have been done by the time it is restored.`,
		Example: `  hookonce backup "backups/hookonce-$(date +%F).db"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name the file to write")
			}
			return nil
		},
		RunE: a.withOperationsOn(location.openAsItIs, func(cmd *cobra.Command, o api.Operations, args []string) error {
			if err := o.Backup(cmd.Context(), api.BackupRequest{File: args[0]}); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. If it is restored, it opens paused.\n", args[0])
			return err
		}),
	}
}
