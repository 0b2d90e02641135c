package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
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
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			if rebuild {
				if err := o.RebuildIndex(cmd.Context()); err != nil {
					return fmt.Errorf("rebuilding the index of keys: %w", err)
				}
				cmd.PrintErrln("Rebuilt the index of keys.")
			}
			show := progress(cmd)
			verdict, err := o.Verify(cmd.Context(), api.VerifyRequest{Progress: func(events int) {
				if events > 0 {
					show("%s read so far", units.Count(events, "event"))
				}
			}})
			return errors.Join(a.printVerdict(cmd, verdict, err == nil), err, errorOf(verdict))
		}),
	}
	cmd.Flags().BoolVar(&rebuild, "rebuild-index", false,
		"first make the index of keys anew, while servers go on working")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printVerdict(cmd *cobra.Command, verdict api.Verdict, complete bool) error {
	if a.json {
		return printJSON(cmd.OutOrStdout(), verdict)
	}
	t := newTable(cmd.OutOrStdout())
	for _, flaw := range verdict.Flaws {
		t.row(describeFlaw(flaw))
	}
	if complete && verdict.FlawsFound == 0 {
		t.row("The store is sound, with " + units.Count(verdict.Events, "event") + ".")
	}
	return t.Flush()
}

func describeFlaw(f api.Flaw) string {
	about := fmt.Sprintf("key %q of source %q", f.Key, f.Source)
	switch {
	case f.Kind == api.Unindexed:
		return "the index lacks " + about + ", so a redelivery would be worked again"
	case f.Kind == api.TwoEvents:
		return about + " has two events, so its work may have been done twice"
	case f.Key != "":
		return about + " is damaged: " + f.Detail
	default:
		return "the store is damaged: " + f.Detail
	}
}

// errorOf says what to do about the flaws of a verdict. It is nil if there are none.
func errorOf(verdict api.Verdict) error {
	if verdict.FlawsFound == 0 {
		return nil
	}
	has := func(kind api.FlawKind) bool {
		return slices.ContainsFunc(verdict.Flaws, func(f api.Flaw) bool { return f.Kind == kind })
	}
	text := "found " + units.Count(verdict.FlawsFound, "flaw")
	if has(api.Unindexed) {
		text += "; hookonce verify --rebuild-index mends the index"
	}
	if has(api.Damaged) {
		text += "; for damage outside the index, restore a backup"
	}
	return errors.New(text)
}
