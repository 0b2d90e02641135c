package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/cli/keyfile"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) importKeys() *cobra.Command {
	var denoKV, list, source string
	cmd := &cobra.Command{
		Use:   "import --deno-kv FILE | --keys FILE",
		Short: "Claim the keys that another receiver has already handled",
		Long: `Claim the keys that another receiver has already handled, so that no old job is
worked again. Imported keys start no flow. Importing twice is harmless, and the
file is not changed. It makes the store if there is none.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list == "-" {
				return a.importFrom(cmd, source, keyfile.Lines("standard input", cmd.InOrStdin()), new(int))
			}
			if list != "" {
				file, err := os.Open(list)
				if err != nil {
					return err
				}
				defer file.Close()
				return a.importFrom(cmd, source, keyfile.Lines(list, file), new(int))
			}
			kv, err := keyfile.OpenDenoKV(cmd.Context(), denoKV)
			if err != nil {
				return err
			}
			defer kv.Close()
			return a.importFrom(cmd, source, kv.Keys(cmd.Context()), &kv.Others)
		},
	}
	cmd.Flags().StringVar(&denoKV, "deno-kv", "", "a Deno KV `file` whose claims are [\"sume_job\", id]")
	cmd.Flags().StringVar(&list, "keys", "", "a `file` with one id a line, or - for standard input")
	cmd.Flags().StringVar(&source, "source", "", "the `name` of the source that the keys belong to, if there are several")
	a.jsonFlag(cmd)
	cmd.MarkFlagsOneRequired("deno-kv", "keys")
	cmd.MarkFlagsMutuallyExclusive("deno-kv", "keys")
	return cmd
}

// importFrom imports keys. Once they have all been read, others holds the number
// of entries that were not keys.
func (a *app) importFrom(cmd *cobra.Command, source string, keys iter.Seq2[string, error], others *int) error {
	into := a.server
	if into == "" { // A mistake in the name must not leave a new store behind.
		db, err := config.Store(a.flags)
		if err != nil {
			return err
		}
		into = location(db).String()
		if source, err = config.SourceName(a.flags, source); err != nil {
			return err
		}
	}
	return a.withOperationsOn(location.open, func(cmd *cobra.Command, o api.Operations, _ []string) (err error) {
		if a.server != "" {
			if source, err = sourceOfServer(cmd.Context(), o, source); err != nil {
				return err
			}
		}
		n, err := importAll(cmd, o, source, keys)
		if err != nil {
			return errors.Join(err, errors.New("the import is not complete; it is safe to run again"))
		}
		if a.json {
			return printJSON(cmd.OutOrStdout(), importReport{Imported: n, PassedOver: *others})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(),
			"Imported %s into source %s of %s; it had %d already, and %s passed over.\n",
			units.Count(n.New, "key"), source, into, n.Known, units.Count(*others, "other key"))
		return err
	})(cmd, nil)
}

// An importReport is what import --json prints.
type importReport struct {
	api.Imported
	PassedOver int `json:"passed_over"`
}

// sourceOfServer is like [config.SourceName], for the sources that the servers have published.
func sourceOfServer(ctx context.Context, o api.Operations, name string) (string, error) {
	cluster, err := o.Cluster(ctx)
	if err != nil {
		return "", err
	}
	return config.ChooseSource(cluster.Sources, name)
}

// One commit imports up to so many keys, or bytes of them. Even if JSON escapes every byte, they fit in one request.
const (
	importBatch      = 5000
	importBatchBytes = 160 << 10
)

func importAll(
	cmd *cobra.Command, o api.Operations, source string, keys iter.Seq2[string, error],
) (total api.Imported, err error) {
	var batch []string
	var batchBytes int
	commit := func() error {
		if len(batch) == 0 {
			return nil
		}
		n, err := o.Import(cmd.Context(), api.ImportRequest{Source: source, Keys: batch})
		total.New += n.New
		total.Known += n.Known
		batch, batchBytes = nil, 0
		return err
	}
	report := progress(cmd)
	for key, err := range keys {
		if err != nil {
			return total, err
		}
		key = event.TypedKey(key) // JSON could not carry every id, but it can every key.
		batch = append(batch, key)
		batchBytes += len(key)
		if len(batch) == importBatch || batchBytes >= importBatchBytes {
			if err := commit(); err != nil {
				return total, err
			}
			report("%s so far", units.Count(total.New+total.Known, "key"))
		}
	}
	err = commit()
	return total, err
}
