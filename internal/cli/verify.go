package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) verify() *cobra.Command {
	var rebuild bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Read the whole store for damage, and check its index of keys",
		Long: `Read the whole store for damage, for keys that its index lacks, and for keys that
have two events. A server may run meanwhile. It exits 1 if it finds any.`,
		Args: cobra.NoArgs,
		RunE: a.onStore(func(cmd *cobra.Command, o ops.Ops, _ []string) error {
			if rebuild {
				if err := o.RebuildKeyIndex(cmd.Context()); err != nil {
					return fmt.Errorf("rebuilding the index of keys: %w", err)
				}
				cmd.PrintErrln("Rebuilt the index of keys.")
			}
			show := progress(cmd)
			verdict, err := o.Verify(cmd.Context(), func(events int) {
				if events > 0 {
					show("%s read so far", units.Count(events, "event"))
				}
			})
			return errors.Join(a.printVerdict(cmd, verdict, err == nil), err, errorOf(verdict))
		}),
	}
	cmd.Flags().BoolVar(&rebuild, "rebuild-index", false,
		"first make the index of keys anew, while servers go on working")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printVerdict(cmd *cobra.Command, verdict ops.Verdict, complete bool) error {
	if a.json {
		return printJSON(cmd.OutOrStdout(), verdict)
	}
	t := newTable(cmd.OutOrStdout())
	for _, flaw := range verdict.Flaws {
		t.row(flaw)
	}
	if complete && verdict.FlawsFound == 0 {
		t.row("The store is sound, with " + units.Count(verdict.Events, "event") + ".")
	}
	return t.Flush()
}

// errorOf says what to do about the flaws of a verdict. It is nil if there are none.
func errorOf(verdict ops.Verdict) error {
	if verdict.FlawsFound == 0 {
		return nil
	}
	has := func(kind store.FlawKind) bool {
		return slices.ContainsFunc(verdict.Flaws, func(f store.Flaw) bool { return f.Kind == kind })
	}
	text := "found " + units.Count(verdict.FlawsFound, "flaw")
	if has(store.Unindexed) {
		text += "; hookonce verify --rebuild-index mends the index"
	}
	if has(store.Damaged) {
		text += "; for damage outside the index, restore a backup"
	}
	return errors.New(text)
}
